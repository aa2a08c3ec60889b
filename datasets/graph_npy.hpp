// Graphs in NumPy's .npy files: adjacency matrices and edge lists.
#pragma once

#include <variant>

#include "datasets/graph.hpp"
#include "datasets/npy.hpp"

namespace warpmark::datasets {

/// An adjacency matrix that stays in its file, because a list of its arcs would take far more memory.
class MatrixFile {
 public:
  /// Checks every entry. With `undirected`, every arc is mirrored.
  MatrixFile(const std::filesystem::path& path, NpyFile file, bool undirected);

  [[nodiscard]] std::size_t count_arcs() const { return undirected_ ? 2 * arcs_ : arcs_; }
  [[nodiscard]] double longest_path_bound() const;
  [[nodiscard]] std::size_t count_reachable(std::int32_t source) const;
  [[nodiscard]] Graph list_arcs() const;

  /// Writes a row for each vertex, `stride` apart. `Weight` is `std::int32_t` or `double`.
  template <class Weight>
  void fill_matrix(std::span<Weight> matrix, std::size_t stride, Weight no_arc) const;

  /// From 0 up.
  std::vector<std::int64_t> ids;
  bool has_integer_weights = true;

 private:
  /// Calls `visit(from, row)` for each row, from several threads at once.
  void for_each_row(auto&& visit) const;

  NpyFile file_;
  bool undirected_;
  std::size_t arcs_ = 0;
  double heaviest_ = 0;
};

/// Only a graph that `is_dense` can be a `MatrixFile`. Both types have the same members for what they share.
using GraphFile = std::variant<Graph, MatrixFile>;

/// Reads .npy, or else what `read_graph` reads.
GraphFile open_graph_file(const std::filesystem::path& path, bool undirected);

}  // namespace warpmark::datasets
