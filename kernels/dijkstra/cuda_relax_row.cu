// The device's half of a round trip: one thread for each vertex.
#include "kernels/dijkstra/dijkstra.hpp"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::dijkstra {
namespace {

constexpr int kThreads = 256;

template <class Weight>
__global__ void relax_row(Graph<Weight> graph, Candidate<Weight> settled, Weight* distance) {
  const auto v = static_cast<Vertex>(blockIdx.x * kThreads + threadIdx.x);
  if (v >= graph.vertices) return;
  const Weight arc = graph.row(settled.vertex)[v];
  if (settled.vertex == graph.source) {
    distance[v] = v == graph.source ? 0 : arc;
    return;
  }
  // Few distances change in a round, and under zero-copy each store crosses the link.
  const Weight before = distance[v];
  const Weight after = relax(before, settled.distance, arc);
  if (after != before) distance[v] = after;
}

}  // namespace

template <class Weight>
void cuda_relax_row(const Graph<Weight>& graph, Candidate<Weight> settled, Weight* distance, Stream stream) {
  relax_row<<<divide_up(graph.vertices, kThreads), kThreads, 0, stream>>>(graph, settled, distance);
  gpu::check_launch();
}

template void cuda_relax_row(const Graph<std::int32_t>&, Candidate<std::int32_t>, std::int32_t*, Stream);
template void cuda_relax_row(const Graph<double>&, Candidate<double>, double*, Stream);

}  // namespace warpmark::dijkstra
