#include "datasets/graph_npy.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/portability.hpp"

namespace warpmark::datasets {
namespace {

constexpr double kNoArc = std::numeric_limits<double>::infinity();

/// NaN is not. A stored integer must not have been rounded on its way to a double.
bool is_weight(double value, const NpyFile& file) {
  return value >= 0 && value < (file.kind() == 'f' ? kNoArc : kExactIntegers);
}

[[noreturn]] void refuse_weight(const std::filesystem::path& path, std::size_t row, std::size_t column,
                                double weight, std::string_view advice) {
  throw InputError("{}: element [{}, {}] is {}; {}", path.string(), row, column, weight,
                   weight < 0              ? "a negative weight, and shortest paths need weights of 0 or more"
                   : std::isfinite(weight) ? "whole weights must be below 2^53"
                                           : advice);
}

/// Calls `visit(first_row, values)` for a megabyte or so of rows at a time.
template <class T>
void for_each_block(const NpyFile& file, auto&& visit) {
  constexpr std::size_t kValues = std::size_t{1} << 17;
  const std::size_t rows = file.shape()[0];
  const std::size_t width = file.shape()[1];
  const std::size_t step = divide_up(kValues, width);
  std::vector<T> values;
  for (std::size_t first = 0; first < rows; first += step) {
    values.resize(std::min(step, rows - first) * width);
    file.read(std::span(values), first);
    visit(first, std::span<const T>(values));
  }
}

/// `T` is `double` for a file of floats, and otherwise `std::int64_t`, which keeps large ids exact.
template <class T>
Graph read_edge_list(const std::filesystem::path& path, const NpyFile& file, bool undirected) {
  const std::size_t width = file.shape()[1];
  Graph graph;
  std::vector<ArcIds> wide_ids;
  graph.arcs.reserve(file.shape()[0] * (undirected ? 2 : 1));
  for_each_block<T>(file, [&](std::size_t row, std::span<const T> values) {
    for (; !values.empty(); values = values.subspan(width), ++row) {
      const auto id = [&](std::size_t column) {
        if (std::is_floating_point_v<T> && !is_exact_integer(static_cast<double>(values[column]))) {
          throw InputError("{}: element [{}, {}] is {}, but a vertex id is a whole number below 2^53",
                           path.string(), row, column, values[column]);
        }
        return static_cast<std::int64_t>(values[column]);
      };
      const double weight = width == 3 ? static_cast<double>(values[2]) : 1;
      if (!is_weight(weight, file)) refuse_weight(path, row, 2, weight, "a weight must be a finite number");
      graph.add_arc({id(0), id(1)}, std::abs(weight), wide_ids);
    }
  });
  graph.number_vertices(wide_ids);
  if (std::ssize(graph.ids) > kMostVertices) {
    throw InputError("{}: the graph has {} vertices; the limit is {}", path.string(), graph.ids.size(),
                     kMostVertices);
  }
  if (undirected) graph.mirror_arcs();
  return graph;
}

/// A matrix has 0 or inf on its diagonal, as a rule, and no inf or fraction can stand for a vertex.
bool could_be_edge_list(const NpyFile& square) {
  const std::size_t side = square.shape()[0];
  if (side != 2 && side != 3) return false;
  std::vector<double> values(square.size());
  square.read(std::span(values));
  bool has_loops = false;
  for (std::size_t row = 0; row < side; ++row) {
    if (!is_exact_integer(values[row * side]) || !is_exact_integer(values[row * side + 1])) return false;
    has_loops = has_loops || values[row * side + row] != 0;
  }
  return has_loops && std::ranges::count(values, kNoArc) == 0;
}

}  // namespace

void MatrixFile::for_each_row(auto&& visit) const {
  // Enough to read a file in Fortran order by whole cache lines.
  constexpr std::size_t kRows = 16;
  const std::size_t side = ids.size();
#pragma omp parallel
  {
    std::vector<double> block(kRows * side);
#pragma omp for schedule(static)
    for (std::size_t first = 0; first < side; first += kRows) {
      const std::size_t rows = std::min(kRows, side - first);
      file_.read(std::span(block).first(rows * side), first);
      for (std::size_t i = 0; i < rows; ++i)
        visit(first + i, std::span<const double>(&block[i * side], side));
    }
  }
}

MatrixFile::MatrixFile(const std::filesystem::path& path, NpyFile file, bool undirected)
    : ids(file.shape()[0]), file_(std::move(file)), undirected_(undirected) {
  const std::size_t side = ids.size();
  std::iota(ids.begin(), ids.end(), 0);
  std::size_t zeros = 0;
  std::pair<std::size_t, double> first_bad{file_.size(), 0};
  for_each_row([&](std::size_t from, std::span<const double> row) {
    std::size_t arcs = 0;
    std::size_t weights = 0;
    std::size_t nothings = 0;
    std::size_t fractions = 0;
    double heaviest = 0;
    for (const double entry : row) {
      arcs += static_cast<std::size_t>(entry != kNoArc);
      if (!is_weight(entry, file_)) continue;
      ++weights;
      nothings += static_cast<std::size_t>(entry == 0);
      fractions += static_cast<std::size_t>(!is_exact_integer(entry));
      heaviest = std::max(heaviest, entry);
    }
#pragma omp critical
    {
      arcs_ += arcs;
      zeros += nothings - static_cast<std::size_t>(row[from] == 0);
      has_integer_weights = has_integer_weights && fractions == 0;
      heaviest_ = std::max(heaviest_, heaviest);
      if (weights != arcs) {
        const auto bad =
            std::ranges::find_if(row, [&](double x) { return x != kNoArc && !is_weight(x, file_); });
        first_bad = std::min(first_bad, {from * side + (bad - row.begin()), *bad});
      }
    }
  });
  if (const auto [place, value] = first_bad; place != file_.size()) {
    refuse_weight(path, place / side, place % side, value, "write inf where there is no arc");
  }
  // SciPy and NetworkX write 0 for no arc. Taken for arcs, those would make almost every distance 0.
  if (arcs_ == file_.size() && 10 * zeros > file_.size()) {
    throw InputError(
        "{}: the matrix has {} zeros off its diagonal and no inf, but a zero is an arc of weight 0; write "
        "inf "
        "where there is no arc, or on the diagonal if the zeros are meant as arcs",
        path.string(), zeros);
  }
}

double MatrixFile::longest_path_bound() const {
  const bool is_complete = arcs_ == file_.size();
  return heaviest_ * (is_complete ? 2 : static_cast<double>(ids.size()));
}

std::size_t MatrixFile::count_reachable(std::int32_t source) const {
  const std::size_t side = ids.size();
  std::vector<std::vector<bool>> joined(side, std::vector<bool>(side));
  for_each_row([&](std::size_t from, std::span<const double> row) {
    for (std::size_t to = 0; to < side; ++to) joined[from][to] = row[to] != kNoArc;
  });
  std::vector<std::size_t> unseen(side);
  std::iota(unseen.begin(), unseen.end(), 0);
  std::erase(unseen, source);
  std::vector<std::size_t> reached{static_cast<std::size_t>(source)};
  for (std::size_t visited = 0; visited < reached.size(); ++visited) {
    std::erase_if(unseen, [&, from = reached[visited]](std::size_t to) {
      const bool found = joined[from][to] || (undirected_ && joined[to][from]);
      if (found) reached.push_back(to);
      return found;
    });
  }
  return reached.size();
}

Graph MatrixFile::list_arcs() const {
  Graph graph{.ids = ids, .arcs = {}, .has_integer_weights = has_integer_weights};
  graph.arcs.reserve(count_arcs());
  for_each_block<double>(file_, [&](std::size_t first, std::span<const double> values) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == kNoArc) continue;
      graph.arcs.push_back({static_cast<std::int32_t>(first + i / ids.size()),
                            static_cast<std::int32_t>(i % ids.size()), std::abs(values[i])});
    }
  });
  if (undirected_) graph.mirror_arcs();
  return graph;
}

template <class Weight>
void MatrixFile::fill_matrix(std::span<Weight> matrix, std::size_t stride, Weight no_arc) const {
  constexpr std::size_t kTile = 16;
  const std::size_t side = ids.size();
  for_each_row([&](std::size_t from, std::span<const double> row) {
    Weight* out = &matrix[from * stride];
    for (std::size_t to = 0; to < side; ++to) {
      out[to] = static_cast<Weight>(std::min<double>(std::abs(row[to]), no_arc));
    }
    std::fill(out + side, out + stride, no_arc);
  });
  if (!undirected_) return;
#pragma omp parallel for schedule(dynamic)
  for (std::size_t first = 0; first < side; first += kTile) {
    for (std::size_t to = first; to < side; ++to) {
      for (std::size_t from = first; from < std::min(first + kTile, to); ++from) {
        Weight& back = matrix[to * stride + from];
        back = matrix[from * stride + to] = std::min(matrix[from * stride + to], back);
      }
    }
  }
}

template void MatrixFile::fill_matrix(std::span<std::int32_t>, std::size_t, std::int32_t) const;
template void MatrixFile::fill_matrix(std::span<double>, std::size_t, double) const;

GraphFile open_graph_file(const std::filesystem::path& path, bool undirected) {
  if (!is_npy(path)) return read_graph(path, undirected);
  NpyFile file(path);
  const Shape shape = file.shape();
  if (shape.size() == 2 && shape[0] == shape[1]) {
    if (could_be_edge_list(file)) {
      throw InputError(
          "{}: an array of {} could be a matrix or an edge list; give a matrix a diagonal of 0 or inf, or "
          "repeat a row of an edge list",
          path.string(), shape_text(shape));
    }
    MatrixFile matrix(path, std::move(file), undirected);
    if (is_dense(shape[0], matrix.count_arcs())) return matrix;
    return matrix.list_arcs();
  }
  if (shape.size() != 2 || (shape[1] != 2 && shape[1] != 3)) {
    throw InputError("{}: the array is {}, but a graph is a square matrix, or rows of `from to [weight]`",
                     path.string(), shape_text(shape));
  }
  return file.kind() == 'f' ? read_edge_list<double>(path, file, undirected)
                            : read_edge_list<std::int64_t>(path, file, undirected);
}

}  // namespace warpmark::datasets
