// A block held by a team of neighbouring lanes, each with a column four pixels wide in registers.
#pragma once

#include "kernels/motion/motion.hpp"

namespace warpmark::motion {

inline constexpr unsigned kWholeWarp = 0xffffffffU;

/// `sum` plus the SAD of four pixels, in one instruction.
__device__ inline unsigned add_sad(unsigned sum, unsigned a, unsigned b) {
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

__device__ inline unsigned load_word(const std::uint8_t* pixels) {
  return __ldg(reinterpret_cast<const unsigned*>(pixels));
}

/// The sum over each run of `Lanes` lanes. The whole warp must take part.
template <int Lanes>
__device__ unsigned sum_over_lanes(unsigned value) {
#pragma unroll
  for (int step = 1; step < Lanes; step *= 2) value += __shfl_xor_sync(kWholeWarp, value, step);
  return value;
}

template <int Size>
struct Team {
  static constexpr int kLanes = Size / 4;
  static constexpr unsigned kThreads = 128;

  static unsigned grid(const Clip& clip) {
    return static_cast<unsigned>(divide_up<std::size_t>(clip.blocks() * kLanes, kThreads));
  }

  /// Threads past the end repeat the last block, so that warps stay whole.
  __device__ explicit Team(const Clip& clip) {
    const std::size_t wanted = (std::size_t{blockIdx.x} * kThreads + threadIdx.x) / kLanes;
    index = min(wanted, clip.blocks() - 1);
    x = static_cast<int>(threadIdx.x % kLanes) * 4;
    leads = x == 0 && wanted == index;
    block = clip.block(index);
    const int width = clip.geometry.width();
    zero_sad = 0;
#pragma unroll
    for (int y = 0; y < Size; ++y) {
      column[y] = load_word(block.current + (y * width + x));
      zero_sad = add_sad(zero_sad, column[y], load_word(block.previous + (y * width + x)));
    }
    zero_sad = sum_over_lanes<kLanes>(zero_sad);
  }

  std::size_t index;
  Block block;
  /// This lane's first pixel within the block.
  int x;
  /// Whether this lane writes the block's match.
  bool leads;
  unsigned column[Size];
  unsigned zero_sad;
};

}  // namespace warpmark::motion
