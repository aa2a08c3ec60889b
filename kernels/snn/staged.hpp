// The network in stages that `warpmark debug` can compare: each step of level 1, the sums, and level 2.
#pragma once

#include "kernels/runtime/context.hpp"
#include "kernels/snn/snn.hpp"

namespace warpmark::snn {

/// The arrays behind `Level1` and `Level2`.
struct Results {
  Array<SpikeWord> spikes;
  Array<float> voltages;
  Array<std::int32_t> level2_input;
  Array<SpikeWord> level2_spikes;
  Array<Level2Voltages> level2_voltages;

  Level1 level1(Context& context) const { return {context[spikes].data(), context[voltages].data()}; }
  Level2 level2(Context& context) const {
    return {context[level2_input].data(), context[level2_spikes].data(), context[level2_voltages].data()};
  }
};

std::size_t partial_sums_length(const Network& network);

// `states` holds `kMostVariables` for each neuron.

/// Under any programming model.
void portable(const Network& network, const Results& results, Array<float> states,
              Array<std::int32_t> partial_sums, Context& context);
/// The reference's arithmetic, a step at a time.
void staged_reference(const Network& network, const Results& results, Array<double> states, Context& context);

}  // namespace warpmark::snn
