// The whole loop in one thread block cluster. A round is a chain of latencies, so each link is made short:
//
// - Tentative distances stay in registers, spread over eight multiprocessors.
// - Each warp sends its bid straight into every block's shared memory, and each warp picks the winner for
//   itself. There is no block-wide or cluster-wide barrier in the loop.
// - The rows of vertices that are about to settle are prefetched into L2, which takes DRAM out of the chain.
#include <cooperative_groups.h>

#include "kernels/dijkstra/mailbox.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::dijkstra {
namespace {

constexpr unsigned kQuads = 2;
constexpr unsigned kVerticesPerWarp = kWarp * kQuads * 4;

#if WARPMARK_COMPILING_MAILBOX

template <class Weight>
__device__ void settle_all(const Graph<Weight>& graph, const Paths<Weight>& paths) {
  constexpr unsigned kItems = kQuads * 4;
  constexpr std::size_t kFitsInL2 = std::size_t{16} << 20;
  const unsigned n = graph.vertices;
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned lane = threadIdx.x % kWarp;
  const unsigned warp = thread / kWarp;
  const unsigned first = warp * kVerticesPerWarp + lane * 4;
  const auto vertex_of = [=](unsigned item) { return first + item / 4 * kWarp * 4 + item % 4; };
  const unsigned row_bytes = keep(static_cast<unsigned>(row_stride(graph.vertices) * sizeof(Weight)));
  const auto in_row = [=](const Weight* column, unsigned vertex) {
    return reinterpret_cast<const char*>(column) + std::uint64_t{vertex} * row_bytes;
  };
  const auto prefetch_row = [&](unsigned vertex) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(in_row(graph.matrix, vertex)),
                 "r"(row_bytes));
  };

  // A small graph has too few warps for their bids to look ahead, but all of it fits in L2.
  const bool prefetches_all = std::size_t{n} * row_bytes <= kFitsInL2;
  if (prefetches_all && lane == 0) {
    for (unsigned vertex = warp; vertex < n; vertex += kBlocks * blockDim.x / kWarp) prefetch_row(vertex);
  }
  unsigned unfetched = prefetches_all ? 0 : ~0U;

  Weight tentative[kItems];
#pragma unroll
  for (unsigned item = 0; item < kItems; ++item) {
    const bool exists = vertex_of(item) < n;
    tentative[item] = exists ? kNoPath<Weight> : kSettled<Weight>;
    if (exists) paths.distance[vertex_of(item)] = kNoPath<Weight>;
    if (exists) paths.order[vertex_of(item)] = kNoVertex;
  }
  // A thread past the end reads the last quad; its vertices count as settled, so the values do not matter.
  const Weight* columns[kQuads];
#pragma unroll
  for (unsigned quad = 0; quad < kQuads; ++quad)
    columns[quad] = graph.matrix + keep(min(vertex_of(4 * quad), (n - 1) / 4 * 4));
  __shared__ typename Mailbox<Weight>::Half halves[2];
  const Mailbox<Weight> mailbox(halves, warp, kBlocks * blockDim.x / kWarp, lane);
  cooperative_groups::this_cluster().sync();

  Bid<Weight> next{0, static_cast<std::uint32_t>(graph.source)};
  Bid<Weight> heard = next;
  Quad<Weight> arcs[kQuads];
  const auto load_row = [&] {
#pragma unroll
    for (unsigned quad = 0; quad < kQuads; ++quad) {
      arcs[quad] = *reinterpret_cast<const Quad<Weight>*>(in_row(columns[quad], min(next.vertex, n - 1)));
    }
  };
  // Issued at the end of the round before, since the compiler would otherwise start the loads late.
  load_row();
#pragma unroll 1
  for (unsigned round = 0; next.rank < rank_of(kNoPath<Weight>); ++round) {
    // Work that fits into the wait for the row. A vertex no farther than the worst bid will settle soon.
    mailbox.expect(round);
    const Rank<Weight> horizon =
        ~warp_min(heard.rank < rank_of(kNoPath<Weight>) ? ~heard.rank : ~Rank<Weight>{0});
    unsigned due = 0;
#pragma unroll
    for (unsigned item = 0; item < kItems; ++item) {
      if (vertex_of(item) == next.vertex) tentative[item] = kSettled<Weight>;
      if (rank_of(tentative[item]) <= horizon) due |= 1U << item;
    }
    if (due &= unfetched; due != 0) {
      const unsigned item = __ffs(static_cast<int>(due)) - 1;
      unfetched &= ~(1U << item);
      prefetch_row(vertex_of(item));
    }
    __syncwarp();

    Bid<Weight> bids[kItems];
#pragma unroll
    for (unsigned item = 0; item < kItems; ++item) {
      tentative[item] = relax(tentative[item], distance_of(next.rank), arcs[item / 4].at[item % 4]);
      bids[item] = {rank_of(tentative[item]), vertex_of(item)};
    }
#pragma unroll
    for (unsigned step = 1; step < kItems; step *= 2) {
#pragma unroll
      for (unsigned item = 0; item < kItems; item += 2 * step) bids[item].take_if_less(bids[item + step]);
    }
    mailbox.send(round, warp_best(bids[0]));

    if (thread == 0) {
      paths.order[round] = static_cast<Vertex>(next.vertex);
      paths.distance[next.vertex] = distance_of(next.rank);
    }

    heard = mailbox.receive(round);
    next = warp_best(heard);
    load_row();
  }
  // No block may leave while another can still write to it.
  cooperative_groups::this_cluster().sync();
}

#endif

template <class Weight>
__global__ void __launch_bounds__(kMostThreads)
    settle_in_cluster([[maybe_unused]] Graph<Weight> graph, [[maybe_unused]] Paths<Weight> paths) {
#if WARPMARK_COMPILING_MAILBOX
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
