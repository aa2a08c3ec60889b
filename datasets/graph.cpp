#include "datasets/graph.hpp"

#include <limits>
#include <numeric>
#include <utility>

namespace warpmark::datasets {

void Graph::number_vertices(std::span<const ArcIds> wide_ids) {
  const auto ids_of = [&](std::size_t i) {
    return wide_ids.empty() ? ArcIds{arcs[i].from, arcs[i].to} : wide_ids[i];
  };
  std::int64_t lowest = std::numeric_limits<std::int64_t>::max();
  std::int64_t highest = std::numeric_limits<std::int64_t>::min();
#pragma omp parallel for schedule(static) reduction(min : lowest) reduction(max : highest)
  for (std::size_t i = 0; i < arcs.size(); ++i) {
    const auto [from, to] = ids_of(i);
    lowest = std::min({lowest, from, to});
    highest = std::max({highest, from, to});
  }
  const auto offset = [base = static_cast<std::uint64_t>(lowest)](std::int64_t id) { return id - base; };
  // Ids are usually dense enough for a table, which is much faster than sorting.
  std::vector<std::int32_t> table(offset(highest) < 4 * arcs.size() ? offset(highest) + 1 : 0);
  if (table.empty()) {
    for (std::size_t i = 0; i < arcs.size(); ++i) std::ranges::copy(ids_of(i), std::back_inserter(ids));
    std::ranges::sort(ids);
    ids.erase(std::ranges::unique(ids).begin(), ids.end());
    ids.shrink_to_fit();
  } else {
    for (std::size_t i = 0; i < arcs.size(); ++i) {
      for (const std::int64_t id : ids_of(i)) table[offset(id)] = 1;
    }
    for (std::size_t i = 0; i < table.size(); ++i) {
      if (table[i] == 0) continue;
      table[i] = static_cast<std::int32_t>(ids.size());
      ids.push_back(lowest + static_cast<std::int64_t>(i));
    }
  }
  const auto position = [&](std::int64_t id) {
    return table.empty() ? position_of(id).value_or(0) : table[offset(id)];
  };
#pragma omp parallel for schedule(static)
  for (std::size_t i = 0; i < arcs.size(); ++i) {
    const auto [from, to] = ids_of(i);
    arcs[i].from = position(from);
    arcs[i].to = position(to);
  }
}

void Graph::mirror_arcs() {
  const std::size_t written = arcs.size();
  arcs.reserve(2 * written);
  for (std::size_t i = 0; i < written; ++i) {
    if (const Arc arc = arcs[i]; arc.from != arc.to) arcs.push_back({arc.to, arc.from, arc.weight});
  }
}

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
