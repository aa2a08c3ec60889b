// Level 2 on the device: a thread for each class, so the time is the latency of one neuron's steps. A block's
// other threads only fetch the input, many steps at once, to keep memory out of that chain.
#include "kernels/runtime/cuda/check.hpp"
#include "kernels/snn/neuron.hpp"

namespace warpmark::snn {
namespace {

constexpr int kBlockClasses = 32;
constexpr int kFetchers = 16;
constexpr int kFetchedSteps = 256;

template <class Neuron>
__global__ void __launch_bounds__(kBlockClasses* kFetchers)
    run_classes(Network network, const std::int32_t* __restrict__ sums, Level2 level2) {
  __shared__ std::int32_t input[kFetchedSteps][kBlockClasses];
  const int index = blockIdx.x * kBlockClasses + threadIdx.x;
  const bool exists = index < network.classes;
  Level2Neuron<Neuron> neuron(network, exists ? index : 0, level2.spikes, level2.voltages);

  for (int first = 0; first < network.steps; first += kFetchedSteps) {
    const int count = exists ? min(kFetchedSteps, network.steps - first) : 0;
#pragma unroll 8
    for (int step = threadIdx.y; step < count; step += kFetchers) {
      const std::size_t at = static_cast<std::size_t>(first + step) * network.classes + index;
      level2.input[at] = input[step][threadIdx.x] = __ldg(sums + sum_index(network, first + step, index));
    }
    __syncthreads();
    if (threadIdx.y == 0) {
      for (int step = 0; step < count; ++step) neuron.step(input[step][threadIdx.x]);
    }
    __syncthreads();
  }
}

}  // namespace

void cuda_level2(const Network& network, const std::int32_t* sums, const Level2& level2, Stream stream) {
  with_neuron<double>(network.model, [&]<class Neuron>(Neuron) {
    run_classes<Neuron>
        <<<divide_up(network.classes, kBlockClasses), dim3(kBlockClasses, kFetchers), 0, stream>>>(
            network, sums, level2);
  });
  gpu::check_launch();
}

}  // namespace warpmark::snn
