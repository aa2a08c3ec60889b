// Boost Graph's Dijkstra on its compressed rows, as a library for sssp.py.
#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/graph/dijkstra_shortest_paths_no_color_map.hpp>
#include <chrono>
#include <cstdint>
#include <utility>
#include <vector>

namespace {

struct Arc {
  std::int32_t weight;
};

using Graph = boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Arc,
                                                 boost::no_property, std::uint32_t, std::uint32_t>;

}  // namespace

/// `rows` has `from, to, weight` for each arc, sorted by `from`. Returns the seconds that the search takes.
extern "C" double search(const std::int32_t* rows, std::size_t count, std::uint32_t vertices,
                         std::uint32_t source, std::int32_t* distance) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> ends(count);
  std::vector<Arc> arcs(count);
  for (std::size_t i = 0; i < count; ++i) {
    ends[i] = {rows[3 * i], rows[3 * i + 1]};
    arcs[i] = {rows[3 * i + 2]};
  }
  const Graph graph(boost::edges_are_sorted, ends.begin(), ends.end(), arcs.begin(), vertices, count);
  const auto start = std::chrono::steady_clock::now();
  boost::dijkstra_shortest_paths_no_color_map(
      graph, source, boost::weight_map(boost::get(&Arc::weight, graph)).distance_map(distance));
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
