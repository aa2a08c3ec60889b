// Level 1 and the sums for level 2 in one kernel, which reads each input once and writes each output once.
//
// A block takes a tile of neurons through every step, with their state in registers and their spikes gathered
// as bits. Whenever the tile has a word of spikes for each warp, each warp multiplies one by the tile's
// weights and adds the result to the sums. Instruction issue is the limit, and for Morris-Lecar the special
// function unit as well.
#include "kernels/runtime/cuda/check.hpp"
#include "kernels/snn/single.cuh"
#include "kernels/snn/spike_sums.cuh"

namespace warpmark::snn {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kBlocksPerSm = 2;

template <int kNeuronsPerThread>
using Tile = SpikeTile<kThreads * kNeuronsPerThread, kWarps>;

/// As many steps as keep the loop within the instruction cache.
template <class Neuron, int kNeuronsPerThread>
constexpr int kUnrolledSteps =
    std::is_same_v<Neuron, NeuronOf<Single, Model::izhikevich>>
        ? kStepsPerWord
        : (std::is_same_v<Neuron, NeuronOf<Single, Model::hodgkin_huxley>> ? 16 : 32) / kNeuronsPerThread;

/// One thread's neurons, which step together so that each hides the others' latency.
template <class Neuron, int kNeuronsPerThread>
struct Bundle {
  using Step = typename Neuron::Step;
  /// Takes `count` steps, at most a word's, and leaves their spikes in `words`.
  __device__ __forceinline__ void run(int count, const Step& dt, SpikeWord (&words)[kNeuronsPerThread]) {
    constexpr int kUnrolled = kUnrolledSteps<Neuron, kNeuronsPerThread>;
    bool was_above[kNeuronsPerThread];
#pragma unroll
    for (int i = 0; i < kNeuronsPerThread; ++i) {
      was_above[i] = neurons[i].v() >= Neuron::kThreshold;
      words[i] = 0;
    }
    int done = 0;
#pragma unroll 1
    for (; done + kUnrolled <= count; done += kUnrolled) mark_above<kUnrolled>(done, dt, words);
#pragma unroll 1
    for (; done < count; ++done) mark_above<1>(done, dt, words);
    if constexpr (!Neuron::kResets) {
#pragma unroll
      for (int i = 0; i < kNeuronsPerThread; ++i) words[i] &= ~(words[i] << 1 | was_above[i]);
    }
  }

  /// Sets a bit, from `first` on, for each of `kSteps` steps that reaches the threshold.
  template <int kSteps>
  __device__ __forceinline__ void mark_above(int first, const Step& dt,
                                             SpikeWord (&words)[kNeuronsPerThread]) {
    SpikeWord above[kNeuronsPerThread] = {};
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
#pragma unroll
      for (int i = 0; i < kNeuronsPerThread; ++i) {
        if (neurons[i].advance(currents[i], dt) >= Neuron::kThreshold) above[i] |= SpikeWord{1} << step;
      }
    }
#pragma unroll
    for (int i = 0; i < kNeuronsPerThread; ++i) words[i] |= above[i] << first;
  }

  Neuron neurons[kNeuronsPerThread];
  float currents[kNeuronsPerThread];
};

template <class Neuron, int kNeuronsPerThread>
__global__ void __launch_bounds__(kThreads, kBlocksPerSm)
    run_tiles(Network network, typename Neuron::Step dt, Level1 level1, std::int32_t* sums) {
  constexpr int kTileNeurons = kThreads * kNeuronsPerThread;
  extern __shared__ uint4 shared[];
  auto& tile = *reinterpret_cast<Tile<kNeuronsPerThread>*>(shared);
  const int warp = threadIdx.x / kWarpSize;
  const int first_neuron = blockIdx.x * kTileNeurons + threadIdx.x;
  // Neurons past the last are run too, but have no weights and no output.
  const auto exists = [&](int i) { return first_neuron + i * kThreads < network.neurons; };

  Bundle<Neuron, kNeuronsPerThread> bundle;
#pragma unroll
  for (int i = 0; i < kNeuronsPerThread; ++i) {
    bundle.currents[i] = exists(i) ? network.currents[first_neuron + i * kThreads] : 0;
  }

  for (int first_word = 0; first_word < network.words(); first_word += kWarps) {
    const int fresh_words = min(kWarps, network.words() - first_word);
#pragma unroll 1
    for (int w = 0; w < fresh_words; ++w) {
      SpikeWord words[kNeuronsPerThread];
      bundle.run(min(kStepsPerWord, network.steps - (first_word + w) * kStepsPerWord), dt, words);
      SpikeWord* spikes =
          level1.spikes + static_cast<std::size_t>(first_word + w) * network.neurons + first_neuron;
#pragma unroll
      for (int i = 0; i < kNeuronsPerThread; ++i) {
        tile.word(w, threadIdx.x + i * kThreads) = words[i];
        if (exists(i)) __stcs(spikes + i * kThreads, words[i]);
      }
    }

    for (int first_class = 0; first_class < network.classes; first_class += kGroupClasses) {
      if (first_word == 0 || network.classes > kGroupClasses)
        tile.load_weights(network, blockIdx.x * kTileNeurons, first_class);
      __syncthreads();
      if (warp < fresh_words) {
        tile.add_sums(warp, sums + sum_index(network, (first_word + warp) * kStepsPerWord, first_class));
      }
      __syncthreads();
    }
  }

#pragma unroll
  for (int i = 0; i < kNeuronsPerThread; ++i) {
    if (exists(i))
      level1.voltages[first_neuron + i * kThreads] = (bundle.neurons[i].v() + Neuron::kOrigin).value;
  }
}

template <class Neuron, int kNeuronsPerThread>
void launch(const Network& network, const Level1& level1, std::int32_t* sums, Stream stream) {
  constexpr int kSharedBytes = sizeof(Tile<kNeuronsPerThread>);
  const auto kernel = run_tiles<Neuron, kNeuronsPerThread>;
  gpu::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kSharedBytes),
             "raising a kernel's shared memory");
  kernel<<<divide_up(network.neurons, kThreads * kNeuronsPerThread), kThreads, kSharedBytes, stream>>>(
      network, typename Neuron::Step(network.dt), level1, sums);
  gpu::check_launch();
}

/// Large tiles add to the sums half as often, and pay once they fill the card a few times over.
bool large_tiles_pay(const Network& network) {
  const auto shared_bytes =
      static_cast<std::size_t>(gpu::device_attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor));
  const int resident_blocks = kBlocksPerSm * gpu::device_attribute(cudaDevAttrMultiProcessorCount);
  return shared_bytes > kBlocksPerSm * sizeof(Tile<4>) &&
         network.neurons > 4 * resident_blocks * 4 * kThreads;
}

}  // namespace

void cuda(const Network& network, const Level1& level1, const Level2& level2, std::int32_t* sums,
          Stream stream) {
  gpu::check(cudaMemsetAsync(sums, 0, sums_length(network) * sizeof(*sums), stream), "clearing the sums");
  with_neuron<Single>(network.model, [&]<class Neuron>(Neuron) {
    (large_tiles_pay(network) ? launch<Neuron, 4> : launch<Neuron, 2>)(network, level1, sums, stream);
  });
  cuda_level2(network, sums, level2, stream);
}

}  // namespace warpmark::snn
