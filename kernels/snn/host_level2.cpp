// Level 2 on the host, whole or a step at a time.
#include <algorithm>
#include <bit>
#include <vector>

#include "kernels/snn/neuron.hpp"

namespace warpmark::snn {
namespace {

template <class Neuron>
std::vector<Level2Neuron<Neuron>> make_level2(const Network& network, SpikeWord* spikes,
                                              Level2Voltages* voltages) {
  std::vector<Level2Neuron<Neuron>> neurons;
  neurons.reserve(network.classes);
  for (int c = 0; c < network.classes; ++c) neurons.emplace_back(network, c, spikes, voltages);
  return neurons;
}

void sum_weights(const Network& network, std::span<const std::uint32_t> fired, std::int32_t* sums) {
  constexpr std::size_t kLeastForThreads = 1 << 13;
  const auto classes = static_cast<std::size_t>(network.classes);
  std::fill_n(sums, classes, 0);
#pragma omp parallel for schedule(static) \
    reduction(+ : sums[ : classes]) if (fired.size() >= kLeastForThreads)
  for (std::size_t word = 0; word < fired.size(); ++word) {
    for (std::uint32_t rest = fired[word]; rest != 0; rest &= rest - 1) {
      const std::int8_t* weights = network.weights + (32 * word + std::countr_zero(rest)) * classes;
#pragma omp simd
      for (std::size_t c = 0; c < classes; ++c) sums[c] += weights[c];
    }
  }
}

}  // namespace

void run_level2(const Network& network, const std::int32_t* input, SpikeWord* spikes,
                Level2Voltages* voltages) {
  with_neuron<double>(network.model, [&]<class Neuron>(Neuron) {
    auto neurons = make_level2<Neuron>(network, spikes, voltages);
    for (int step = 0; step < network.steps; ++step) {
      for (auto& neuron : neurons) neuron.step(*input++);
    }
  });
}

std::function<void(std::span<const std::uint32_t>)> stepwise_level2(const Network& network,
                                                                    const Level2& level2) {
  return with_neuron<double>(network.model, [&]<class Neuron>(Neuron) {
    return std::function([network, input = level2.input,
                          neurons = make_level2<Neuron>(network, level2.spikes, level2.voltages)](
                             std::span<const std::uint32_t> fired) mutable {
      sum_weights(network, fired, input);
      for (auto& neuron : neurons) neuron.step(*input++);
    });
  });
}

}  // namespace warpmark::snn
