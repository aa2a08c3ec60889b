#include <algorithm>

#include "kernels/snn/neuron.hpp"

namespace warpmark::snn {

void reference_neuron(const Network& network, int neuron, const Level1& level1) {
  with_neuron<double>(network.model, [&]<class Neuron>(Neuron state) {
    const typename Neuron::Step dt(network.dt);
    for (int step = 0; step < network.steps; ++step) reference_step(network, state, dt, neuron, step, level1);
  });
}

void reference_sums(const Network& network, const Level1& level1, std::int32_t* input) {
  const auto neurons = static_cast<std::size_t>(network.neurons);
  const auto classes = static_cast<std::size_t>(network.classes);
  std::fill_n(input, network.inputs(), 0);
  for (int step = 0; step < network.steps; ++step) {
    for (std::size_t neuron = 0; neuron < neurons; ++neuron) {
      if ((level1.spikes[step / kStepsPerWord * neurons + neuron] >> step % kStepsPerWord & 1) == 0) continue;
      for (std::size_t c = 0; c < classes; ++c) {
        input[step * classes + c] += network.weights[neuron * classes + c];
      }
    }
  }
}

void reference(const Network& network, const Level1& level1, const Level2& level2) {
  for (int neuron = 0; neuron < network.neurons; ++neuron) reference_neuron(network, neuron, level1);
  reference_sums(network, level1, level2.input);
  run_level2(network, level2.input, level2.spikes, level2.voltages);
}

}  // namespace warpmark::snn
