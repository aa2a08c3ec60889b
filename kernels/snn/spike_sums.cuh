// Sums a tile of neurons' weights over their spikes on the tensor cores, as an exact product of 8-bit integer
// matrices: weights (classes x neurons) times spikes (neurons x steps). In a word of steps most neurons are
// silent, so the others are listed first and only they take part.
#pragma once

#include <cub/warp/warp_scan.cuh>

#include "kernels/snn/single.cuh"

namespace warpmark::snn {

/// The shape of one matrix instruction.
inline constexpr int kMmaClasses = 16;
inline constexpr int kMmaSteps = 8;
inline constexpr int kMmaNeurons = 32;
inline constexpr int kBands = kGroupClasses / kMmaClasses;
inline constexpr int kProducts = kStepsPerWord / kMmaSteps;

/// Adds 16 x 32 signed bytes times 32 x 8 unsigned bytes to `sums`.
__device__ __forceinline__ void multiply_add(uint4 a, uint2 b, int (&sums)[4]) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.u8.s32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3])
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
#else
  const auto quarter = [](unsigned rows, unsigned columns, int& even, int& odd) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+r"(even), "+r"(odd)
        : "r"(rows), "r"(columns));
  };
  quarter(a.x, b.x, sums[0], sums[1]);
  quarter(a.y, b.x, sums[2], sums[3]);
  quarter(a.z, b.y, sums[0], sums[1]);
  quarter(a.w, b.y, sums[2], sums[3]);
#endif
}

/// Each lane points at 16 classes of one neuron, in shared memory. Lane (row, quad) gets classes 2 row and
/// 2 row + 1 of the neurons of lanes 2 quad and 2 quad + 1, and of the lanes 8, 16 and 24 further on.
__device__ __forceinline__ uint4 gather_weights(const uint4* classes) {
  uint4 pairs;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(pairs.x), "=r"(pairs.y), "=r"(pairs.z), "=r"(pairs.w)
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(classes)))
               : "memory");
  return {__byte_perm(pairs.x, pairs.y, 0x6420), __byte_perm(pairs.x, pairs.y, 0x7531),
          __byte_perm(pairs.z, pairs.w, 0x6420), __byte_perm(pairs.z, pairs.w, 0x7531)};
}

/// A block's shared memory: the weights of its neurons for one group of classes, and a word of their spikes
/// for each warp.
template <int kNeurons, int kWarps>
class SpikeTile {
 public:
  __device__ __forceinline__ SpikeWord& word(int warp, int neuron) { return words_[warp][neuron]; }

  /// For the whole block. Neurons and classes that do not exist get zeros.
  __device__ __forceinline__ void load_weights(const Network& network, int first_neuron, int first_class) {
    const std::int8_t* weights =
        network.weights + static_cast<std::size_t>(first_neuron) * network.classes + first_class;
    const bool aligned = (reinterpret_cast<std::uintptr_t>(weights) | network.classes) % sizeof(uint4) == 0;
#pragma unroll 4
    for (int i = threadIdx.x; i < kNeurons * kBands; i += kWarps * kWarpSize) {
      const int neuron = i / kBands;
      const int band = i % kBands;
      const int count =
          first_neuron + neuron < network.neurons ? network.classes - first_class - band * kMmaClasses : 0;
      const std::int8_t* source = weights + neuron * network.classes + band * kMmaClasses;
      uint4 sixteen{};
      if (aligned) {
        if (count > 0) sixteen = __ldg(reinterpret_cast<const uint4*>(source));
      } else {
#pragma unroll
        for (int c = 0; c < kMmaClasses; ++c)
          reinterpret_cast<std::int8_t*>(&sixteen)[c] = c < count ? __ldg(source + c) : 0;
      }
      weights_[neuron][band] = sixteen;
    }
  }

  /// For a whole warp: adds the sums of its word to the group's next 32 rows of `sums`.
  __device__ __forceinline__ void add_sums(int warp, std::int32_t* sums) {
    const int count = list_active(warp);
    if (count == 0) return;
    const int lane = threadIdx.x % kWarpSize;
    const int row = lane / 4;
    const int quad = lane % 4;
    // Column `row` of product `p` is step 4 row + p. A spike stays at its place in its byte, which saves
    // shifting it and scales its column by a power of two.
    const unsigned pick_byte = row / 2 * 0x11 + 0x40;
    const unsigned first_bits = 0x01010101U << row % 2 * 4;

    int scaled[kBands][kProducts][4] = {};
    for (int first = 0; first < count; first += kMmaNeurons) {
      const bool listed = first + lane < count;
      const int neuron = listed ? active_[warp][first + lane] : 0;
      const SpikeWord spikes = listed ? words_[warp][neuron] : 0;
      const auto bytes_of_two = [&](int from) {
        return __byte_perm(__shfl_sync(~0U, spikes, from + 2 * quad),
                           __shfl_sync(~0U, spikes, from + 2 * quad + 1), pick_byte);
      };
      const unsigned low = __byte_perm(bytes_of_two(0), bytes_of_two(8), 0x5410);
      const unsigned high = __byte_perm(bytes_of_two(16), bytes_of_two(24), 0x5410);
#pragma unroll
      for (int band = 0; band < kBands; ++band) {
        const uint4 weights = gather_weights(&weights_[neuron][band]);
#pragma unroll
        for (int p = 0; p < kProducts; ++p) {
          multiply_add(weights, {low & first_bits << p, high & first_bits << p}, scaled[band][p]);
        }
      }
    }

    std::int32_t* own_sums = sums + 8 * quad * kGroupClasses + row;
#pragma unroll
    for (int bit = 0; bit < 8; ++bit) {
      const auto sum_of = [&](int eighth) { return scaled[eighth / 2][bit % 4][eighth % 2 * 2 + bit / 4]; };
      if ((sum_of(0) | sum_of(1) | sum_of(2) | sum_of(3) | sum_of(4) | sum_of(5)) == 0) continue;
#pragma unroll
      for (int eighth = 0; eighth < kGroupClasses / 8; ++eighth) {
        atomicAdd(own_sums + (bit * kGroupClasses + 8 * eighth), sum_of(eighth) >> bit);
      }
    }
  }

 private:
  /// Lists the neurons that spike in a warp's word, and returns how many there are.
  __device__ __forceinline__ int list_active(int warp) {
    constexpr int kRead = 4 * kWarpSize;
    static_assert(kNeurons % kRead == 0 && kNeurons <= 32 * kWarpSize,
                  "a lane's neurons are bits of one word");
    const int lane = threadIdx.x % kWarpSize;
    unsigned own = 0;
#pragma unroll
    for (int i = 0; i < kNeurons / kRead; ++i) {
      const uint4 four = *reinterpret_cast<const uint4*>(&words_[warp][i * kRead + 4 * lane]);
      if (four.x != 0) own |= 1U << 4 * i;
      if (four.y != 0) own |= 2U << 4 * i;
      if (four.z != 0) own |= 4U << 4 * i;
      if (four.w != 0) own |= 8U << 4 * i;
    }
    int end = 0;
    cub::WarpScan<int>(scans_[warp]).InclusiveSum(__popc(own), end);
    for (std::uint16_t* next = &active_[warp][end]; own != 0;) {
      const unsigned bit = 31 - __clz(own);
      own ^= 1U << bit;
      *--next = bit / 4 * (kRead - 4) + bit + 4 * lane;
    }
    __syncwarp();
    return __shfl_sync(~0U, end, kWarpSize - 1);
  }

  uint4 weights_[kNeurons][kBands];
  SpikeWord words_[kWarps][kNeurons];
  std::uint16_t active_[kWarps][kNeurons];
  cub::WarpScan<int>::TempStorage scans_[kWarps];
};

}  // namespace warpmark::snn
