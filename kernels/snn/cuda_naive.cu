// Level 1 with a launch for each step and a thread for each neuron, the first two rungs of the ladder. The
// state goes through device memory in every step, so its bandwidth is the limit.
#include "kernels/runtime/cuda/check.hpp"
#include "kernels/snn/single.cuh"

namespace warpmark::snn {
namespace {

constexpr int kThreads = 256;

/// Aligned so that a state moves in one access.
template <class Neuron>
struct alignas(sizeof(Neuron)) Stored {
  static_assert(sizeof(Neuron) <= kMostVariables * sizeof(float));
  Neuron neuron;
};

/// Hands a warp's spikes to the host.
struct KeepBits {
  __device__ void operator()(const Network& /*network*/, int neuron, unsigned spiked) const {
    if (neuron % kWarpSize == 0) fired[neuron / kWarpSize] = spiked;
  }
  std::uint32_t* fired;
};

/// Adds the weights of a warp's spikes to the step's sums, with a lane for each class.
struct AddWeights {
  __device__ void operator()(const Network& network, int neuron, unsigned spiked) const {
    if (spiked == 0) return;
    const int lane = neuron % kWarpSize;
    const std::int8_t* weights = network.weights + static_cast<std::size_t>(neuron - lane) * network.classes;
    for (int c = lane; c < network.classes; c += kWarpSize) {
      int sum = 0;
      for (unsigned rest = spiked; rest != 0; rest &= rest - 1)
        sum += weights[(__ffs(rest) - 1) * network.classes + c];
      atomicAdd(sums + sum_index(network, step, c), sum);
    }
  }
  std::int32_t* sums;
  int step;
};

template <class Neuron, class Sink>
__global__ void __launch_bounds__(kThreads) take_step(Network network, typename Neuron::Step dt, int step,
                                                      Level1 level1, Stored<Neuron>* states, Sink sink) {
  const int index = blockIdx.x * kThreads + threadIdx.x;
  if (index - index % kWarpSize >= network.neurons) return;
  bool spiked = false;
  if (index < network.neurons) {
    Stored<Neuron> state = step == 0 ? Stored<Neuron>{} : states[index];
    Single peak = 0;
    spiked = fires<Neuron, Single>(state.neuron, network.currents[index], dt, peak);
    states[index] = state;

    SpikeWord& word = level1.spikes[static_cast<std::size_t>(step / kStepsPerWord) * network.neurons + index];
    if (step % kStepsPerWord == 0) {
      word = spiked;
    } else if (spiked) {
      word |= SpikeWord{1} << step % kStepsPerWord;
    }
    if (step + 1 == network.steps) level1.voltages[index] = (state.neuron.v() + Neuron::kOrigin).value;
  }
  sink(network, index, __ballot_sync(~0U, spiked));
}

template <class Sink>
void launch_step(const Network& network, int step, const Level1& level1, float* states, Sink sink,
                 Stream stream) {
  with_neuron<Single>(network.model, [&]<class Neuron>(Neuron) {
    take_step<<<divide_up(network.neurons, kThreads), kThreads, 0, stream>>>(
        network, typename Neuron::Step(network.dt), step, level1, reinterpret_cast<Stored<Neuron>*>(states),
        sink);
  });
  gpu::check_launch();
}

}  // namespace

void cuda_level1_step(const Network& network, int step, const Level1& level1, float* states,
                      std::uint32_t* fired, Stream stream) {
  launch_step(network, step, level1, states, KeepBits{fired}, stream);
}

void cuda_naive(const Network& network, const Level1& level1, const Level2& level2, float* states,
                std::int32_t* sums, Stream stream) {
  gpu::check(cudaMemsetAsync(sums, 0, sums_length(network) * sizeof(*sums), stream), "clearing the sums");
  for (int step = 0; step < network.steps; ++step) {
    launch_step(network, step, level1, states, AddWeights{sums, step}, stream);
  }
  cuda_level2(network, sums, level2, stream);
}

}  // namespace warpmark::snn
