// The whole loop in one thread block, for any card and any size. Tentative distances live in the output
// array, where a settled vertex's entry is stored with its bits inverted until the end. That makes it behave
// like `kSettled`.
#include "kernels/dijkstra/bid.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::dijkstra {
namespace {

constexpr unsigned kThreads = 1024;

template <class Weight>
__device__ Weight inverted(Weight distance) {
  return distance_of(~rank_of(distance));
}

/// Relaxes four neighbouring vertices, and offers the nearest.
template <class Weight>
__device__ void relax_quad(Quad<Weight> before, Quad<Weight> arcs, Weight start, unsigned first,
                           Weight* distance, Bid<Weight>& bid) {
#pragma unroll
  for (unsigned i = 0; i < 4; ++i) {
    const Weight after = relax(before.at[i], start, arcs.at[i]);
    if (after < before.at[i]) distance[first + i] = after;
    bid.take_if_less({rank_of(after), first + i});
  }
}

template <class Weight>
__global__ void __launch_bounds__(kThreads) settle_in_block(Graph<Weight> graph, Paths<Weight> paths) {
  __shared__ Bid<Weight> bids[2][kThreads / kWarp];
  const unsigned n = graph.vertices;
  Weight* const distance = paths.distance;
  for (unsigned v = threadIdx.x; v < n; v += kThreads) {
    distance[v] = kNoPath<Weight>;
    paths.order[v] = kNoVertex;
  }
  __syncthreads();

  const unsigned quads = n / 4;
  const auto* distance_quads = reinterpret_cast<const Quad<Weight>*>(distance);
  Bid<Weight> next{0, static_cast<std::uint32_t>(graph.source)};
  for (unsigned round = 0; next.rank < rank_of(kNoPath<Weight>); ++round) {
    const auto* arcs = reinterpret_cast<const Quad<Weight>*>(graph.row(static_cast<Vertex>(next.vertex)));
    const Weight start = distance_of(next.rank);
    if (threadIdx.x == next.vertex / 4 % kThreads) {
      paths.order[round] = static_cast<Vertex>(next.vertex);
      distance[next.vertex] = inverted(start);
    }

    Bid<Weight> bid{~Rank<Weight>{0}, 0};
    unsigned quad = threadIdx.x;
    // Two at a time, so that their loads are in flight together.
    for (; quad + kThreads < quads; quad += 2 * kThreads) {
      const Quad<Weight> later_before = distance_quads[quad + kThreads];
      const Quad<Weight> later_arcs = arcs[quad + kThreads];
      relax_quad(distance_quads[quad], arcs[quad], start, 4 * quad, distance, bid);
      relax_quad(later_before, later_arcs, start, 4 * (quad + kThreads), distance, bid);
    }
    for (; 4 * quad < n; quad += kThreads) {
      Quad<Weight> before;
#pragma unroll
      for (unsigned i = 0; i < 4; ++i)
        before.at[i] = 4 * quad + i < n ? distance[4 * quad + i] : kSettled<Weight>;
      relax_quad(before, arcs[quad], start, 4 * quad, distance, bid);
    }

    bid = warp_best(bid);
    if (threadIdx.x % kWarp == 0) bids[round % 2][threadIdx.x / kWarp] = bid;
    __syncthreads();
    next = warp_best(bids[round % 2][threadIdx.x % kWarp]);
  }

  for (unsigned v = threadIdx.x; v < n; v += kThreads) {
    if (distance[v] != kNoPath<Weight>) distance[v] = inverted(distance[v]);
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
