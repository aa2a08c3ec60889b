// Choosing the next vertex on the device.
#pragma once

#include "kernels/dijkstra/dijkstra.hpp"

namespace warpmark::dijkstra {

inline constexpr unsigned kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xffffffffU;
inline constexpr unsigned kMostThreads = 1024;

/// Makes the compiler keep a value in a register. Left alone, it recomputes addresses inside the round.
__device__ inline unsigned keep(unsigned value) {
  asm volatile("" : "+r"(value));
  return value;
}

__device__ inline std::uint32_t rank_of(std::int32_t distance) {
  return static_cast<std::uint32_t>(distance);
}
__device__ inline std::uint64_t rank_of(double distance) {
  return static_cast<std::uint64_t>(__double_as_longlong(distance));
}
__device__ inline std::int32_t distance_of(std::uint32_t rank) { return static_cast<std::int32_t>(rank); }
__device__ inline double distance_of(std::uint64_t rank) {
  return __longlong_as_double(static_cast<long long>(rank));
}

/// A candidate in the form that compares as unsigned integers. The least rank wins, then the least vertex.
template <class Weight>
struct alignas(2 * sizeof(Weight)) Bid {
  Rank<Weight> rank;
  std::uint32_t vertex;

  /// Bids must be offered in ascending order of vertex.
  __device__ void take_if_less(const Bid& later) {
    if (later.rank < rank) *this = later;
  }
};

__device__ inline std::uint32_t warp_min(std::uint32_t value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kWholeWarp, value);
#else
  for (unsigned step = kWarp / 2; step > 0; step /= 2)
    value = min(value, __shfl_xor_sync(kWholeWarp, value, step));
  return value;
#endif
}

__device__ inline std::uint64_t warp_min(std::uint64_t value) {
  const auto high = static_cast<std::uint32_t>(value >> 32);
  const std::uint32_t least_high = warp_min(high);
  const std::uint32_t least_low = warp_min(high == least_high ? static_cast<std::uint32_t>(value) : ~0U);
  return std::uint64_t{least_high} << 32 | least_low;
}

template <class Weight>
__device__ Bid<Weight> warp_best(Bid<Weight> bid) {
  const Rank<Weight> least = warp_min(bid.rank);
  return {least, warp_min(bid.rank == least ? bid.vertex : ~0U)};
}

}  // namespace warpmark::dijkstra
