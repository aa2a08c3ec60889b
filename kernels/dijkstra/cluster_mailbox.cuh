// How the warps of a thread block cluster trade bids: asynchronous stores into each other's shared memory.
#pragma once

#include <cooperative_groups.h>

#include "kernels/dijkstra/bid.cuh"

// These stores need sm_90 and CUDA 12.1.
#define WARPMARK_HAS_CLUSTER_STORES (__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201)
#define WARPMARK_COMPILING_CLUSTERS (WARPMARK_HAS_CLUSTER_STORES && __CUDA_ARCH__ >= 900)

namespace warpmark::dijkstra {

inline constexpr unsigned kClusterBlocks = 8;

#if WARPMARK_COMPILING_CLUSTERS

/// Every block holds one, with a slot for each warp of the cluster. It has two halves, used in turn: a warp
/// can be one round ahead of another, but never two.
template <class Weight>
class ClusterMailbox {
 public:
  struct Half {
    Bid<Weight> bids[kClusterBlocks * kMostThreads / kWarp];
    std::uint64_t arrival;
  };

  /// A lane below `kClusterBlocks` is the one that writes to the block of its number.
  __device__ explicit ClusterMailbox(Half* halves)
      : halves_(halves),
        warps_(kClusterBlocks * blockDim.x / kWarp),
        lane_(threadIdx.x % kWarp),
        arrival_(keep(shared_address(&halves->arrival))),
        remote_arrival_(keep(address_in_block(&halves->arrival, lane_ % kClusterBlocks))),
        remote_slot_(keep(address_in_block(&halves->bids[(blockIdx.x * blockDim.x + threadIdx.x) / kWarp],
                                           lane_ % kClusterBlocks))) {
    if (threadIdx.x < 2) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(arrival_ + half_of(threadIdx.x))
                   : "memory");
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
  }

  __device__ static void meet() { cooperative_groups::this_cluster().sync(); }

  __device__ void expect(unsigned round) const {
    if (threadIdx.x != 0) return;
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(arrival_ + half_of(round)),
                 "r"(warps_ * static_cast<unsigned>(sizeof(Bid<Weight>)))
                 : "memory");
  }

  __device__ void send(unsigned round, Bid<Weight> bid) const {
    if (lane_ >= kClusterBlocks) return;
    const unsigned slot = remote_slot_ + half_of(round);
    const unsigned arrival = remote_arrival_ + half_of(round);
    if constexpr (sizeof(Weight) == 4) {
      asm volatile(
          "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [%0], {%1, %2}, [%3];" ::"r"(slot),
          "r"(bid.rank), "r"(bid.vertex), "r"(arrival)
          : "memory");
    } else {
      asm volatile(
          "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 [%0], {%1, %2}, [%3];" ::"r"(slot),
          "l"(bid.rank), "l"(std::uint64_t{bid.vertex}), "r"(arrival)
          : "memory");
    }
  }

  /// Waits for every warp's bid, and returns the best of this lane's share.
  __device__ Bid<Weight> receive(unsigned round) const {
    const Bid<Weight>* bids = halves_[round % 2].bids;
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done bra "
        "again; }" ::"r"(arrival_ + half_of(round)),
        "r"(round / 2 % 2)
        : "memory");
    Bid<Weight> best = bids[min(lane_, warps_ - 1)];
#pragma unroll 1
    for (unsigned first = kWarp; first < warps_; first += kWarp)
      best.take_if_less(bids[min(first + lane_, warps_ - 1)]);
    return best;
  }

 private:
  __device__ static unsigned half_of(unsigned round) { return round % 2 * sizeof(Half); }

  __device__ static unsigned shared_address(const void* pointer) {
    return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
  }

  __device__ static unsigned address_in_block(const void* pointer, unsigned block) {
    unsigned address = 0;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(block));
    return address;
  }

  const Half* halves_;
  unsigned warps_;
  unsigned lane_;
  unsigned arrival_;
  unsigned remote_arrival_;
  unsigned remote_slot_;
};

#endif

}  // namespace warpmark::dijkstra
