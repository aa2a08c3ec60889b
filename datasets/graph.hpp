// Weighted directed graphs: users' files, generated ones, and their adjacency matrices.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "datasets/random.hpp"

namespace warpmark::datasets {

/// Doubles hold every whole number below this.
inline constexpr double kExactIntegers = 0x1p53;
inline constexpr std::int64_t kMostVertices = std::int64_t{1} << 28;

inline bool is_exact_integer(double value) {
  return std::abs(value) < kExactIntegers && value == static_cast<double>(static_cast<std::int64_t>(value));
}

struct Arc {
  std::int32_t from;
  std::int32_t to;
  double weight;
};

/// An arc's ends as a file writes them.
using ArcIds = std::array<std::int64_t, 2>;

struct Graph {
  /// Each vertex's id as the file writes it, ascending. Arcs refer to positions in this list.
  std::vector<std::int64_t> ids;
  std::vector<Arc> arcs;
  bool has_integer_weights = true;

  /// Adds an arc whose ends are still ids. `wide_ids` stays empty while all ids fit an `Arc`, and from then
  /// on has an entry for every arc.
  void add_arc(const ArcIds& ends, double weight, std::vector<ArcIds>& wide_ids) {
    if (!wide_ids.empty() || !std::in_range<std::int32_t>(ends[0]) || !std::in_range<std::int32_t>(ends[1])) {
      for (const Arc& arc : std::span(arcs).subspan(wide_ids.size())) wide_ids.push_back({arc.from, arc.to});
      wide_ids.push_back(ends);
    }
    arcs.push_back({static_cast<std::int32_t>(ends[0]), static_cast<std::int32_t>(ends[1]), weight});
    if (!is_exact_integer(weight)) has_integer_weights = false;
  }
  /// Makes vertices of the ids that `add_arc` was given, and turns the arcs' ends into positions.
  void number_vertices(std::span<const ArcIds> wide_ids);
  /// Adds the reverse of every arc that is not a loop.
  void mirror_arcs();

  [[nodiscard]] std::optional<std::int32_t> position_of(std::int64_t id) const;
  [[nodiscard]] std::size_t count_arcs() const { return arcs.size(); }
  /// No shortest path, extended by one more arc, is longer than this.
  [[nodiscard]] double longest_path_bound() const;
  /// Includes the source.
  [[nodiscard]] std::size_t count_reachable(std::int32_t source) const;

  /// Writes a row for each vertex, `stride` apart. Of parallel arcs the lightest counts.
  template <class Weight>
  void fill_matrix(std::span<Weight> matrix, std::size_t stride, Weight no_arc) const {
#pragma omp parallel for schedule(static)
    for (std::size_t row = 0; row < ids.size(); ++row) std::fill_n(&matrix[row * stride], stride, no_arc);
    for (const Arc& arc : arcs) {
      Weight& entry = matrix[arc.from * stride + arc.to];
      entry = std::min(entry, static_cast<Weight>(arc.weight));
    }
  }
};

/// Whether a matrix is the better way to hold a graph.
inline bool is_dense(std::size_t vertices, std::size_t arcs) { return 4 * arcs >= vertices * vertices; }

/// Reads DIMACS, Matrix Market, or an edge list (SNAP, GAP, CSV), told apart by content. With `undirected`,
/// every arc is mirrored; otherwise only where the file says so.
Graph read_graph(const std::filesystem::path& path, bool undirected);

/// A complete graph with whole weights, uniform from 1 to `heaviest`.
template <class Weight>
void generate_matrix(std::uint64_t seed, int heaviest, std::span<Weight> matrix, std::size_t stride,
                     Weight no_arc) {
  const RandomField weights(seed, 0);
  const std::size_t vertices = matrix.size() / stride;
#pragma omp parallel for schedule(static)
  for (std::size_t row = 0; row < vertices; ++row) {
    for (std::size_t column = 0; column < stride; ++column) {
      matrix[row * stride + column] =
          column < vertices ? weights.between(row * vertices + column, 1, heaviest) : no_arc;
    }
  }
}

}  // namespace warpmark::datasets
