// Weighted directed graphs: users' files, generated ones, and their adjacency matrices.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <vector>

#include "datasets/random.hpp"

namespace warpmark::datasets {

struct Arc {
  std::int32_t from;
  std::int32_t to;
  double weight;
};

struct Graph {
  /// Each vertex's id as the file writes it, ascending. Arcs refer to positions in this list.
  std::vector<std::int64_t> ids;
  std::vector<Arc> arcs;
  bool has_integer_weights = true;

  [[nodiscard]] std::optional<std::int32_t> position_of(std::int64_t id) const;
  /// No shortest path, extended by one more arc, is longer than this.
  [[nodiscard]] double longest_path_bound() const;
  /// Includes the source.
  [[nodiscard]] std::size_t count_reachable(std::int32_t source) const;
};

/// Doubles hold every whole number below this.
inline constexpr double kExactIntegers = 0x1p53;
inline constexpr std::int64_t kMostVertices = std::int64_t{1} << 24;

/// Reads DIMACS, Matrix Market, or an edge list (SNAP, GAP, CSV), told apart by content. With `undirected`,
/// every arc is mirrored; otherwise only where the file says so.
Graph read_graph(const std::filesystem::path& path, bool undirected);

/// Writes a row for each vertex, `stride` apart. Of parallel arcs the lightest counts.
template <class Weight>
void fill_matrix(const Graph& graph, std::span<Weight> matrix, std::size_t stride, Weight no_arc) {
#pragma omp parallel for schedule(static)
  for (std::size_t row = 0; row < graph.ids.size(); ++row) std::fill_n(&matrix[row * stride], stride, no_arc);
  for (const Arc& arc : graph.arcs) {
    Weight& entry = matrix[arc.from * stride + arc.to];
    entry = std::min(entry, static_cast<Weight>(arc.weight));
  }
}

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
