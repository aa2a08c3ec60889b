// The whole loop in one kernel. A round is a chain of latencies, so each link is made short:
//
// - Tentative distances stay in registers, spread over several multiprocessors.
// - Bids go to a mailbox that every warp reads, and each warp picks the winner for itself, so the loop has no
//   barrier across blocks. The mailbox is the cluster's shared memory where the card has that.
// - The rows of vertices that are about to settle are prefetched into L2, which takes DRAM out of the chain.
#include <algorithm>

#include "kernels/dijkstra/cluster_mailbox.cuh"
#include "kernels/dijkstra/grid_mailbox.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::dijkstra {
namespace {

constexpr unsigned kQuads = 2;
constexpr unsigned kVerticesPerWarp = kWarp * kQuads * 4;
static_assert(kMostGpuVertices == kMostGridBlocks * kMostThreads / kWarp * kVerticesPerWarp);

/// Four neighbouring weights, loaded as one.
template <class Weight>
struct alignas(16) Quad {
  Weight at[4];
};

/// Starts the rows of the lanes that are `wanted` on their way to L2. The whole warp must call it.
__device__ void prefetch_rows(bool wanted, const char* row, unsigned bytes) {
#if __CUDA_ARCH__ >= 900
  if (wanted) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(row), "r"(bytes));
  __syncwarp();
#else
  constexpr unsigned kLine = 128;
  for (unsigned lanes = __ballot_sync(kWholeWarp, wanted); lanes != 0; lanes &= lanes - 1) {
    const auto start =
        __shfl_sync(kWholeWarp, reinterpret_cast<std::uintptr_t>(row), __ffs(static_cast<int>(lanes)) - 1);
    for (unsigned offset = threadIdx.x % kWarp * kLine; offset < bytes; offset += kWarp * kLine) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(start + offset));
    }
  }
#endif
}

template <class Weight, class Mailbox>
__device__ void settle_all(const Graph<Weight>& graph, const Paths<Weight>& paths, const Mailbox& mailbox) {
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

  // A small graph has too few warps for their bids to look ahead, but all of it fits in L2.
  const bool prefetches_all = std::size_t{n} * row_bytes <= kFitsInL2;
  for (unsigned vertex = thread; prefetches_all && vertex - lane < n; vertex += gridDim.x * blockDim.x) {
    prefetch_rows(vertex < n, in_row(graph.matrix, vertex), row_bytes);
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
  mailbox.meet();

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
    if (due &= unfetched; __any_sync(kWholeWarp, due != 0)) {
      unfetched &= ~(due & -due);
      prefetch_rows(due != 0, in_row(graph.matrix, vertex_of(__ffs(static_cast<int>(due)) - 1)), row_bytes);
    }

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
}

template <class Weight>
__global__ void __launch_bounds__(kMostThreads)
    settle_in_cluster([[maybe_unused]] Graph<Weight> graph, [[maybe_unused]] Paths<Weight> paths) {
#if WARPMARK_COMPILING_CLUSTERS
  __shared__ typename ClusterMailbox<Weight>::Half halves[2];
  settle_all(graph, paths, ClusterMailbox<Weight>(halves));
  // No block may leave while another can still write to it.
  ClusterMailbox<Weight>::meet();
#endif
}

template <class Weight>
__global__ void __launch_bounds__(kMostThreads)
    settle_in_grid(Graph<Weight> graph, Paths<Weight> paths, std::uint64_t* mailbox) {
  settle_all(graph, paths, GridMailbox<Weight>(mailbox));
}

/// The kernel is empty unless the code that this card runs was compiled for sm_90 or later.
template <class Weight>
bool can_use_cluster() {
  cudaFuncAttributes attributes{};
  gpu::check(cudaFuncGetAttributes(&attributes, settle_in_cluster<Weight>), "querying a kernel");
  return WARPMARK_HAS_CLUSTER_STORES && attributes.ptxVersion >= 90;
}

unsigned warps_for(Vertex vertices) { return divide_up<unsigned>(vertices, kVerticesPerWarp); }

}  // namespace

template <class Weight>
void cuda_without_clusters(const Graph<Weight>& graph, const Paths<Weight>& paths, std::uint64_t* mailbox,
                           Stream stream) {
  if (graph.vertices > kMostGpuVertices)
    throw std::length_error("the graph has too many vertices for one kernel");
  const unsigned warps = warps_for(graph.vertices);
  // Blocks contend for the mailbox's cache lines, so there are more than a cluster's only if there must be.
  const unsigned warps_per_block = std::min(divide_up(warps, kClusterBlocks), kMostThreads / kWarp);
  cudaLaunchAttribute together{};
  together.id = cudaLaunchAttributeCooperative;
  together.val.cooperative = 1;
  const cudaLaunchConfig_t launch{
      divide_up(warps, warps_per_block), warps_per_block * kWarp, 0, stream, &together, 1};
  gpu::check(cudaLaunchKernelEx(&launch, settle_in_grid<Weight>, graph, paths, mailbox),
             "launching a kernel");
}

template <class Weight>
void cuda(const Graph<Weight>& graph, const Paths<Weight>& paths, std::uint64_t* mailbox, Stream stream) {
  const unsigned threads = divide_up(warps_for(graph.vertices), kClusterBlocks) * kWarp;
  if (threads > kMostThreads || !can_use_cluster<Weight>())
    return cuda_without_clusters(graph, paths, mailbox, stream);

  cudaLaunchAttribute cluster{};
  cluster.id = cudaLaunchAttributeClusterDimension;
  cluster.val.clusterDim = {kClusterBlocks, 1, 1};
  const cudaLaunchConfig_t launch{kClusterBlocks, threads, 0, stream, &cluster, 1};
  gpu::check(cudaLaunchKernelEx(&launch, settle_in_cluster<Weight>, graph, paths), "launching a kernel");
}

template void cuda(const Graph<std::int32_t>&, const Paths<std::int32_t>&, std::uint64_t*, Stream);
template void cuda(const Graph<double>&, const Paths<double>&, std::uint64_t*, Stream);
template void cuda_without_clusters(const Graph<std::int32_t>&, const Paths<std::int32_t>&, std::uint64_t*,
                                    Stream);
template void cuda_without_clusters(const Graph<double>&, const Paths<double>&, std::uint64_t*, Stream);

}  // namespace warpmark::dijkstra
