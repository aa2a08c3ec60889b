#include <algorithm>
#include <functional>
#include <queue>
#include <utility>

#include "kernels/sssp/sssp.hpp"

namespace warpmark::sssp {

template <class Graph, class Weight>
void reference(const Graph& graph, Weight* distance) {
  using Entry = std::pair<Weight, Vertex>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> open;
  std::fill_n(distance, graph.vertices, kNoPath<Weight>);
  distance[graph.source] = 0;
  open.emplace(0, graph.source);
  while (!open.empty()) {
    const Weight start = open.top().first;
    const Vertex from = open.top().second;
    open.pop();
    if (start > distance[from]) continue;
    for_each_arc(graph, from, [&](Vertex to, Weight weight) {
      if (start + weight >= distance[to]) return;
      distance[to] = start + weight;
      open.emplace(distance[to], to);
    });
  }
}

template void reference(const Sparse<std::int32_t>&, std::int32_t*);
template void reference(const Sparse<double>&, double*);
template void reference(const Dense<std::int32_t>&, std::int32_t*);
template void reference(const Dense<double>&, double*);

}  // namespace warpmark::sssp
