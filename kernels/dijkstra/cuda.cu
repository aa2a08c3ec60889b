// The whole loop in one thread block cluster. A round is a chain of latencies, so each link is made short:
//
// - Tentative distances stay in registers, spread over eight multiprocessors.
// - Each warp sends its bid straight into every block's shared memory, and each warp picks the winner for
//   itself. There is no block-wide or cluster-wide barrier in the loop.
// - The rows of vertices that are about to settle are prefetched into L2, which takes DRAM out of the chain.
#include <cooperative_groups.h>

#include "kernels/dijkstra/bid.cuh"
#include "kernels/runtime/cuda/check.hpp"

#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
#define WARPMARK_HAS_CLUSTER_STORES 1
#else
#define WARPMARK_HAS_CLUSTER_STORES 0
#endif

namespace warpmark::dijkstra {
namespace {

constexpr unsigned kBlocks = 8;
constexpr unsigned kMostThreads = 1024;
constexpr unsigned kQuads = 2;
constexpr unsigned kVerticesPerWarp = kWarp * kQuads * 4;
constexpr unsigned kMostWarps = kBlocks * kMostThreads / kWarp;

#if __CUDA_ARCH__ >= 900 && WARPMARK_HAS_CLUSTER_STORES

__device__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

__device__ unsigned address_in_block(const void* pointer, unsigned block) {
  unsigned address = 0;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(block));
  return address;
}

/// Every block holds one, with a slot for each warp of the cluster. It has two halves, used in turn: a warp
/// can be one round ahead of another, but never two.
template <class Weight>
struct Mailbox {
  Bid<Weight> bids[2][kMostWarps];
  std::uint64_t arrival[2];

  __device__ void initialise() {
    for (std::uint64_t& barrier : arrival) {
      asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(shared_address(&barrier)) : "memory");
    }
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }

  __device__ void expect(unsigned round, unsigned warps) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(&arrival[round % 2])),
        "r"(warps * static_cast<unsigned>(sizeof(Bid<Weight>)))
        : "memory");
  }

  __device__ void send(unsigned round, unsigned block, unsigned warp, Bid<Weight> bid) {
    const unsigned slot = address_in_block(&bids[round % 2][warp], block);
    const unsigned barrier = address_in_block(&arrival[round % 2], block);
    if constexpr (sizeof(Weight) == 4) {
      asm volatile(
          "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b32 [%0], {%1, %2}, [%3];" ::"r"(slot),
          "r"(bid.rank), "r"(bid.vertex), "r"(barrier)
          : "memory");
    } else {
      asm volatile(
          "st.async.shared::cluster.mbarrier::complete_tx::bytes.v2.b64 [%0], {%1, %2}, [%3];" ::"r"(slot),
          "l"(bid.rank), "l"(std::uint64_t{bid.vertex}), "r"(barrier)
          : "memory");
    }
  }

  __device__ void await(unsigned round) {
    for (unsigned done = 0; done == 0;) {
      asm volatile(
          "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
          : "=r"(done)
          : "r"(shared_address(&arrival[round % 2])), "r"(round / 2 % 2)
          : "memory");
    }
  }
};

template <class Weight>
__device__ void prefetch_row(const Graph<Weight>& graph, unsigned vertex) {
  const auto bytes = static_cast<unsigned>(row_stride(graph.vertices) * sizeof(Weight));
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(graph.row(static_cast<Vertex>(vertex))),
               "r"(bytes));
}

template <class Weight>
__device__ void settle_all(const Graph<Weight>& graph, const Paths<Weight>& paths) {
  constexpr unsigned kItems = kQuads * 4;
  __shared__ Mailbox<Weight> mailbox;
  const unsigned n = graph.vertices;
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned lane = threadIdx.x % kWarp;
  const unsigned warp = thread / kWarp;
  const unsigned warps = kBlocks * blockDim.x / kWarp;
  const unsigned first = warp * kVerticesPerWarp + lane * 4;
  const auto vertex_of = [=](unsigned item) { return first + item / 4 * kWarp * 4 + item % 4; };

  Weight tentative[kItems];
#pragma unroll
  for (unsigned item = 0; item < kItems; ++item) {
    const bool exists = vertex_of(item) < n;
    tentative[item] = exists ? kNoPath<Weight> : kSettled<Weight>;
    if (exists) paths.distance[vertex_of(item)] = kNoPath<Weight>;
    if (exists) paths.order[vertex_of(item)] = kNoVertex;
  }
  if (threadIdx.x == 0) mailbox.initialise();
  cooperative_groups::this_cluster().sync();

  Candidate<Weight> next{0, graph.source};
  Bid<Weight> heard{0, 0};
  unsigned prefetched = 0;
  for (unsigned round = 0; next.exists(); ++round) {
    Quad<Weight> arcs[kQuads];
#pragma unroll
    for (unsigned quad = 0; quad < kQuads; ++quad) {
      // A thread past the end reads the last quad; its vertices count as settled, so the values do not
      // matter.
      const unsigned column = min(vertex_of(4 * quad), (n - 1) / 4 * 4);
      arcs[quad] = *reinterpret_cast<const Quad<Weight>*>(graph.row(next.vertex) + column);
    }

    // Work that fits into the wait for the row.
    if (threadIdx.x == 0) mailbox.expect(round, warps);
    if (thread == kWarp) paths.order[round] = next.vertex;
    if (thread == 2 * kWarp) paths.distance[next.vertex] = next.distance;
    const Rank<Weight> horizon = ~warp_min(heard.candidate().exists() ? ~heard.rank : ~Rank<Weight>{0});
    unsigned due = 0;
#pragma unroll
    for (unsigned item = 0; item < kItems; ++item) {
      if (vertex_of(item) == static_cast<unsigned>(next.vertex)) tentative[item] = kSettled<Weight>;
      if (rank_of(tentative[item]) <= horizon) due |= 1U << item;
    }

    Bid<Weight> bid{~Rank<Weight>{0}, 0};
#pragma unroll
    for (unsigned item = 0; item < kItems; ++item) {
      tentative[item] = relax(tentative[item], next.distance, arcs[item / 4].at[item % 4]);
      bid.take_if_less({rank_of(tentative[item]), vertex_of(item)});
    }
    bid = warp_best(bid);
    if (lane < kBlocks) mailbox.send(round, lane, warp, bid);

    // A vertex no farther than the worst of the warps' bids will settle soon.
    if (const unsigned fresh = due & ~prefetched; fresh != 0) {
      const unsigned item = __ffs(static_cast<int>(fresh)) - 1;
      prefetched |= 1U << item;
      prefetch_row(graph, vertex_of(item));
    }

    mailbox.await(round);
    heard = mailbox.bids[round % 2][min(lane, warps - 1)];
    for (unsigned slot = lane + kWarp; slot < warps; slot += kWarp)
      heard.take_if_less(mailbox.bids[round % 2][slot]);
    next = warp_best(heard).candidate();
  }
  // No block may leave while another can still write to it.
  cooperative_groups::this_cluster().sync();
}

#endif

template <class Weight>
__global__ void __launch_bounds__(kMostThreads)
    settle_in_cluster([[maybe_unused]] Graph<Weight> graph, [[maybe_unused]] Paths<Weight> paths) {
#if __CUDA_ARCH__ >= 900 && WARPMARK_HAS_CLUSTER_STORES
  settle_all(graph, paths);
#endif
}

/// The kernel is empty unless the code that this card runs was compiled for sm_90 or later.
template <class Weight>
bool can_use_cluster() {
  cudaFuncAttributes attributes{};
  gpu::check(cudaFuncGetAttributes(&attributes, settle_in_cluster<Weight>), "querying a kernel");
  return WARPMARK_HAS_CLUSTER_STORES && attributes.ptxVersion >= 90;
}

}  // namespace

template <class Weight>
void cuda(const Graph<Weight>& graph, const Paths<Weight>& paths, Stream stream) {
  const unsigned warps = divide_up<unsigned>(graph.vertices, kVerticesPerWarp);
  if (warps > kMostWarps || !can_use_cluster<Weight>()) return cuda_one_block(graph, paths, stream);

  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {kBlocks, 1, 1};
  const cudaLaunchConfig_t launch{kBlocks, divide_up(warps, kBlocks) * kWarp, 0, stream, &cluster, 1};
  gpu::check(cudaLaunchKernelEx(&launch, settle_in_cluster<Weight>, graph, paths), "launching a kernel");
}

template void cuda(const Graph<std::int32_t>&, const Paths<std::int32_t>&, Stream);
template void cuda(const Graph<double>&, const Paths<double>&, Stream);

}  // namespace warpmark::dijkstra
