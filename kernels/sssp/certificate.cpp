// A breadth-first walk over the tight arcs. Asking only whether each vertex has a tight arc into it would
// accept a cycle of zero weight whose distances are all too low.
#include <fmt/format.h>

#include "kernels/sssp/sssp.hpp"

namespace warpmark::sssp {

template <class Graph, class Weight>
Certificate certify(const Graph& graph, const Weight* distance) {
  if (distance[graph.source] != 0) {
    return {fmt::format("the source's distance is {}", distance[graph.source]), {}};
  }
  std::optional<std::string> fault;
  std::vector<Vertex> predecessor(graph.vertices, kNoVertex);
  std::vector<Vertex> reached{graph.source};
  for (std::size_t visited = 0; visited < reached.size() && !fault; ++visited) {
    const Vertex from = reached[visited];
    const Weight start = distance[from];
    for_each_arc(graph, from, [&](Vertex to, Weight weight) {
      const Weight through = start + weight;
      if (through > distance[to]) [[likely]] {
        return;
      }
      if (through != distance[to]) {
        fault =
            fmt::format("vertex {} has distance {}, but {} by way of {}", to, distance[to], through, from);
      } else if (predecessor[to] == kNoVertex && to != graph.source) {
        predecessor[to] = from;
        reached.push_back(to);
      }
    });
  }
  for (Vertex v = 0; v < graph.vertices && !fault; ++v) {
    if (distance[v] != kNoPath<Weight> && predecessor[v] == kNoVertex && v != graph.source) {
      fault = fmt::format("vertex {} has distance {}, but no path of that length", v, distance[v]);
    }
  }
  return {std::move(fault), std::move(predecessor)};
}

template Certificate certify(const Sparse<std::int32_t>&, const std::int32_t*);
template Certificate certify(const Sparse<double>&, const double*);
template Certificate certify(const Dense<std::int32_t>&, const std::int32_t*);
template Certificate certify(const Dense<double>&, const double*);

}  // namespace warpmark::sssp
