// How the blocks of a cooperative grid trade bids: through global memory, which works on any card.
#pragma once

#include <cooperative_groups.h>

#include "kernels/dijkstra/bid.cuh"

namespace warpmark::dijkstra {

/// One for each lane of a reading warp.
inline constexpr unsigned kMostGridBlocks = kWarp;

/// Each block has a slot in each of two halves, used in turn. Every word of a slot carries the round that it
/// belongs to, so a reader needs no flag and no fence.
template <class Weight>
class GridMailbox {
 public:
  __device__ explicit GridMailbox(std::uint64_t* words) : words_(words) {
    if (blockIdx.x == 0) {
      for (unsigned i = threadIdx.x; i < kMailboxWords; i += blockDim.x) words[i] = 0;
    }
  }

  __device__ static void meet() { cooperative_groups::this_grid().sync(); }

  __device__ void expect(unsigned /*round*/) const {}

  __device__ void send(unsigned round, Bid<Weight> bid) const {
    __shared__ Bid<Weight> warp_bids[2][kMostThreads / kWarp];
    if (blockDim.x > kWarp) {
      if (threadIdx.x % kWarp == 0) warp_bids[round % 2][threadIdx.x / kWarp] = bid;
      __syncthreads();
      if (threadIdx.x >= kWarp) return;
      bid = warp_best(warp_bids[round % 2][min(threadIdx.x, blockDim.x / kWarp - 1)]);
    }
    if (threadIdx.x >= kWords) return;
    const auto piece = static_cast<std::uint32_t>(std::uint64_t{bid.rank} >> 32 * threadIdx.x);
    slot(round, blockIdx.x)[threadIdx.x] = std::uint64_t{piece} << 32 | bid.vertex << 8 | tag(round);
  }

  /// Waits for every block's bid, and returns the one that this lane reads.
  __device__ Bid<Weight> receive(unsigned round) const {
    const volatile std::uint64_t* mine = slot(round, min(threadIdx.x % kWarp, gridDim.x - 1));
    while (true) {
      const std::uint64_t low = mine[0];
      const std::uint64_t high = kWords == 2 ? mine[1] : low;
      if (!__all_sync(kWholeWarp, (low & 0xff) == tag(round) && (high & 0xff) == tag(round))) continue;
      return {static_cast<Rank<Weight>>(high >> 32 << 32 | low >> 32), static_cast<std::uint32_t>(low) >> 8};
    }
  }

 private:
  static constexpr unsigned kWords = sizeof(Weight) / 4;
  static_assert(2 * kMostGridBlocks * kWords <= kMailboxWords);

  __device__ static unsigned tag(unsigned round) { return (round + 1) & 0xff; }

  __device__ volatile std::uint64_t* slot(unsigned round, unsigned block) const {
    return words_ + (round % 2 * kMostGridBlocks + block) * kWords;
  }

  std::uint64_t* words_;
};

}  // namespace warpmark::dijkstra
