#include <algorithm>
#include <ranges>

#include "kernels/dijkstra/dijkstra.hpp"

namespace warpmark::dijkstra {

template <class Weight>
void find_predecessors(const Graph<Weight>& graph, std::span<const Weight> distance,
                       std::span<const Vertex> order, std::span<Vertex> predecessor) {
  constexpr Vertex kColumns = 2048;
  const auto reached = order.first(std::ranges::find(order, kNoVertex) - order.begin());
  std::ranges::fill(predecessor, kNoVertex);
#pragma omp parallel for schedule(static) if (graph.vertices > kColumns)
  for (Vertex first = 0; first < graph.vertices; first += kColumns) {
    const Vertex last = std::min(graph.vertices, first + kColumns);
    // Latest first, so that the earliest has the last word.
    for (const Vertex from : std::views::reverse(reached)) {
      const Weight* arcs = graph.row(from);
      const Weight start = distance[from];
#pragma omp simd
      for (Vertex v = first; v < last; ++v) {
        const bool tight = (arcs[v] < kNoPath<Weight>)&(start + arcs[v] == distance[v]);
        predecessor[v] = tight ? from : predecessor[v];
      }
    }
  }
  predecessor[graph.source] = kNoVertex;
}

template void find_predecessors(const Graph<std::int32_t>&, std::span<const std::int32_t>,
                                std::span<const Vertex>, std::span<Vertex>);
template void find_predecessors(const Graph<double>&, std::span<const double>, std::span<const Vertex>,
                                std::span<Vertex>);

}  // namespace warpmark::dijkstra
