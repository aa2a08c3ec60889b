// The whole loop in one thread block, for any card and any size. Tentative distances live in the output
// array, where a settled vertex's entry is stored with its bits inverted until the end.
#include "kernels/dijkstra/bid.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::dijkstra {
namespace {

constexpr unsigned kThreads = 1024;

template <class Weight>
__global__ void __launch_bounds__(kThreads) settle_in_block(Graph<Weight> graph, Paths<Weight> paths) {
  __shared__ Bid<Weight> bids[2][kThreads / kWarp];
  const unsigned n = graph.vertices;
  const Rank<Weight> no_path = rank_of(kNoPath<Weight>);
  auto* ranks = reinterpret_cast<Rank<Weight>*>(paths.distance);
  for (unsigned v = threadIdx.x; v < n; v += kThreads) {
    ranks[v] = no_path;
    paths.order[v] = kNoVertex;
  }
  __syncthreads();

  Candidate<Weight> next{0, graph.source};
  for (unsigned round = 0; next.exists(); ++round) {
    if (threadIdx.x == 0) paths.order[round] = next.vertex;
    if (threadIdx.x == next.vertex % kThreads) ranks[next.vertex] = ~rank_of(next.distance);
    const Weight* row = graph.row(next.vertex);
    Bid<Weight> bid{no_path, 0};
    // All of a batch's loads come before its stores, so that they are in flight together.
    constexpr unsigned kBatch = 8;
    for (unsigned first = threadIdx.x; first < n; first += kBatch * kThreads) {
      Weight arcs[kBatch];
      Rank<Weight> before[kBatch];
#pragma unroll
      for (unsigned i = 0; i < kBatch; ++i) {
        const unsigned v = first + i * kThreads;
        arcs[i] = v < n ? row[v] : kNoPath<Weight>;
        before[i] = v < n ? ranks[v] : no_path;
      }
#pragma unroll
      for (unsigned i = 0; i < kBatch; ++i) {
        const Rank<Weight> after = rank_of(relax(distance_of(before[i]), next.distance, arcs[i]));
        if (before[i] > no_path) continue;
        if (after != before[i]) ranks[first + i * kThreads] = after;
        bid.take_if_less({after, first + i * kThreads});
      }
    }
    bid = warp_best(bid);
    if (threadIdx.x % kWarp == 0) bids[round % 2][threadIdx.x / kWarp] = bid;
    __syncthreads();
    next = warp_best(bids[round % 2][threadIdx.x % kWarp]).candidate();
  }

  for (unsigned v = threadIdx.x; v < n; v += kThreads) {
    if (ranks[v] > no_path) ranks[v] = ~ranks[v];
  }
}

}  // namespace

template <class Weight>
void cuda_one_block(const Graph<Weight>& graph, const Paths<Weight>& paths, Stream stream) {
  settle_in_block<<<1, kThreads, 0, stream>>>(graph, paths);
  gpu::check_launch();
}

template void cuda_one_block(const Graph<std::int32_t>&, const Paths<std::int32_t>&, Stream);
template void cuda_one_block(const Graph<double>&, const Paths<double>&, Stream);

}  // namespace warpmark::dijkstra
