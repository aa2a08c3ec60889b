#include <algorithm>

#include "kernels/snn/neuron.hpp"

namespace warpmark::snn {

void reference_neuron(const Network& network, int neuron, const Level1& level1) {
  with_neuron<double>(network.model, [&]<class Neuron>(Neuron state) {
    const auto word_of = [&](std::size_t step) -> SpikeWord& {
      return level1.spikes[step / kStepsPerWord * network.neurons + neuron];
    };
    const typename Neuron::Step dt(network.dt);
    for (int step = 0; step < network.steps; ++step) {
      if (step % kStepsPerWord == 0) word_of(step) = 0;
      double peak = 0;
      if (fires<Neuron, double>(state, network.currents[neuron], dt, peak)) {
        word_of(step) |= SpikeWord{1} << step % kStepsPerWord;
      }
    }
    level1.voltages[neuron] = static_cast<float>(state.v + Neuron::kOrigin);
  });
}

void reference(const Network& network, const Level1& level1, const Level2& level2) {
  const auto neurons = static_cast<std::size_t>(network.neurons);
  const auto classes = static_cast<std::size_t>(network.classes);
  for (int neuron = 0; neuron < network.neurons; ++neuron) reference_neuron(network, neuron, level1);

  std::fill_n(level2.input, network.inputs(), 0);
  for (int step = 0; step < network.steps; ++step) {
    for (std::size_t neuron = 0; neuron < neurons; ++neuron) {
      if ((level1.spikes[step / kStepsPerWord * neurons + neuron] >> step % kStepsPerWord & 1) == 0) continue;
      for (std::size_t c = 0; c < classes; ++c) {
        level2.input[step * classes + c] += network.weights[neuron * classes + c];
      }
    }
  }
  run_level2(network, level2.input, level2.spikes, level2.voltages);
}

}  // namespace warpmark::snn
