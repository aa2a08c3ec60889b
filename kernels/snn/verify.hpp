// Checks a run in stages. A few float32 spike trains in 10,000 differ from double precision, and one that
// does changes everything after it, so each stage is judged on what the run itself gave that stage.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/snn/snn.hpp"

namespace warpmark::snn {

/// What a run left behind.
struct Activity {
  std::span<const SpikeWord> spikes;
  std::span<const float> voltages;
  std::span<const std::int32_t> level2_input{};
  std::span<const SpikeWord> level2_spikes{};
  std::span<const Level2Voltages> level2_voltages{};
};

using Fault = std::optional<std::string>;

/// Names a neuron whose voltage has left `limit` behind, as it does under too long a time step.
Fault find_runaway(const Activity& got, double limit);

struct SampleVerdict {
  /// The difference in last voltage that 99% of the sample stay within.
  double voltage_error = 0;
  Fault fault;
};

/// Stage 1: the trains and voltages of the neurons in `sample`, against those of `reference_neuron`.
/// Float32's error in the time of a spike keeps growing, so past `exact_steps` only the number of spikes is
/// compared.
SampleVerdict compare_sample(const Network& network, std::span<const int> sample, int exact_steps,
                             const Activity& got, const Activity& expected, double voltage_tolerance);

/// Stage 2: level 2's input is exactly the sums over the run's own spikes.
Fault check_sums(const Network& network, const Activity& got);

/// Stage 3: level 2 is replayed from the run's own input.
Fault check_level2(const Network& network, const Activity& got, double voltage_tolerance);

}  // namespace warpmark::snn
