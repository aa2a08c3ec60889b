// Weighted directed graphs: users' files, generated ones, and their adjacency matrices.
#pragma once

#include <algorithm>
#include <array>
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

/// An arc's ends as a file writes them.
using ArcIds = std::array<std::int64_t, 2>;

struct Graph {
  /// Each vertex's id as the file writes it, ascending. Arcs refer to positions in this list.
  std::vector<std::int64_t> ids;
  std::vector<Arc> arcs;
  bool has_integer_weights = true;

  /// Makes vertices of the ids that occur, and turns the arcs' ends into positions. The ids are those in
  /// `wide_ids`, an entry for each arc, or if that is empty those that the arcs hold.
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

/// Doubles hold every whole number below this.
inline constexpr double kExactIntegers = 0x1p53;
inline constexpr std::int64_t kMostVertices = std::int64_t{1} << 28;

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
