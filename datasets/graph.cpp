#include "datasets/graph.hpp"

#include <numeric>
#include <utility>

namespace warpmark::datasets {

std::optional<std::int32_t> Graph::position_of(std::int64_t id) const {
  const auto found = std::ranges::lower_bound(ids, id);
  if (found == ids.end() || *found != id) return std::nullopt;
  return static_cast<std::int32_t>(found - ids.begin());
}

double Graph::longest_path_bound() const {
  std::vector<double> heaviest(ids.size());
  for (const Arc& arc : arcs) heaviest[arc.from] = std::max(heaviest[arc.from], arc.weight);
  return std::reduce(heaviest.begin(), heaviest.end());
}

std::size_t Graph::count_reachable(std::int32_t source) const {
  // Each vertex's arcs as a linked list, by position in `arcs`.
  const std::size_t none = arcs.size();
  std::vector<std::size_t> first(ids.size(), none);
  std::vector<std::size_t> next(arcs.size());
  for (std::size_t i = 0; i < arcs.size(); ++i) next[i] = std::exchange(first[arcs[i].from], i);

  std::vector<bool> seen(ids.size());
  std::vector<std::int32_t> reached{source};
  seen[source] = true;
  for (std::size_t visited = 0; visited < reached.size(); ++visited) {
    for (std::size_t i = first[reached[visited]]; i != none; i = next[i]) {
      if (seen[arcs[i].to]) continue;
      seen[arcs[i].to] = true;
      reached.push_back(arcs[i].to);
    }
  }
  return reached.size();
}

}  // namespace warpmark::datasets
