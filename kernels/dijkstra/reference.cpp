#include <algorithm>
#include <vector>

#include "kernels/dijkstra/dijkstra.hpp"

namespace warpmark::dijkstra {

template <class Weight>
void reference(const Graph<Weight>& graph, const Paths<Weight>& paths) {
  const Vertex n = graph.vertices;
  std::vector<bool> settled(n);
  std::fill_n(paths.distance, n, kNoPath<Weight>);
  std::fill_n(paths.order, n, kNoVertex);
  paths.distance[graph.source] = 0;

  for (Vertex round = 0; round < n; ++round) {
    Candidate<Weight> nearest;
    for (Vertex v = 0; v < n; ++v) {
      if (!settled[v] && paths.distance[v] < nearest.distance) nearest = {paths.distance[v], v};
    }
    if (nearest.vertex == kNoVertex) break;
    settled[nearest.vertex] = true;
    paths.order[round] = nearest.vertex;

    const Weight* arcs = graph.row(nearest.vertex);
    for (Vertex v = 0; v < n; ++v) {
      if (settled[v] || arcs[v] == kNoPath<Weight>) continue;
      paths.distance[v] = relax(paths.distance[v], nearest.distance, arcs[v]);
    }
  }
}

template void reference(const Graph<std::int32_t>&, const Paths<std::int32_t>&);
template void reference(const Graph<double>&, const Paths<double>&);

}  // namespace warpmark::dijkstra
