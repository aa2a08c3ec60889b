// The passes of `solver.hpp` on the host. Each thread takes a contiguous share of the rows, a cache-sized
// block at a time: it evaluates the terms, applies the weights if there are any, and adds the block's
// products with a register-tiled kernel that also prefetches the next block.
#include <omp.h>

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/linreg/host_team.hpp"
#include "kernels/linreg/solver.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linreg/cpu.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmark::linreg::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

constexpr int kLine = 8;
using Tag = hn::CappedTag<double, kLine>;
constexpr int kLanes = hn::MaxLanes(Tag());
/// A tile is this many rows of vectors, which fills 24 of 32 registers or 12 of 16.
constexpr int kTileRows = kLanes == kLine ? 8 : 4;
constexpr int kTileVectors = 3;

/// Rows are whole cache lines, and an odd number of them, so that a column spreads over the cache's sets.
/// There are spare rows for tiles that overhang.
struct Matrix {
  Matrix(int rows, int columns)
      : stride((divide_up(columns, kLine) | 1) * kLine),
        length(rows > 0 ? (rows + kTileRows) * stride : 0),
        cells(hwy::AllocateAligned<double>(length + 1)) {
    std::fill_n(cells.get(), length, 0.0);
  }

  double* operator[](int row) const { return cells.get() + row * stride; }

  std::ptrdiff_t stride;
  std::ptrdiff_t length;
  hwy::AlignedFreeUniquePtr<double[]> cells;
};

/// The part of the table that will be needed next.
struct Upcoming {
  const double* next;
  const double* end;

  HWY_INLINE void prefetch_line() {
    if (next >= end) return;
    hwy::Prefetch(next);
    next += kLine;
  }
};

/// c[r][i] gets the sum over k of p(k, r) q[k][i]. For the products, p(k, r) is p[k][r] and the sum is added
/// to c; for applying weights, it is p[r][k] and replaces c.
struct Tile {
  const double* p;
  const double* q;
  double* c;
  std::ptrdiff_t stride;
  int depth;
};

template <bool kWeighs, int kRows, int kVectors>
HWY_NOINLINE void multiply(Tile tile, Upcoming& upcoming) {
  const Tag tag;
  hn::Vec<Tag> sums[kRows][kVectors];
  for (auto& row : sums) std::fill_n(row, kVectors, hn::Zero(tag));
  Upcoming ahead = upcoming;
  for (int k = 0; k < tile.depth; ++k, tile.q += tile.stride, tile.p += kWeighs ? 1 : tile.stride) {
    ahead.prefetch_line();
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) {
      const auto factor = hn::Set(tag, tile.p[kWeighs ? r * tile.stride : r]);
#pragma GCC unroll 8
      for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = hn::MulAdd(factor, hn::Load(tag, tile.q + v * kLanes), sums[r][v]);
      }
    }
  }
  upcoming = ahead;
#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) {
      double* to = tile.c + r * tile.stride + v * kLanes;
      hn::Store(kWeighs ? sums[r][v] : hn::Add(sums[r][v], hn::Load(tag, to)), tag, to);
    }
  }
}

template <bool kWeighs, int kRows>
void multiply(const Tile& tile, int vectors, Upcoming& upcoming) {
  if (vectors == 1) return multiply<kWeighs, kRows, 1>(tile, upcoming);
  if (vectors == 2) return multiply<kWeighs, kRows, 2>(tile, upcoming);
  multiply<kWeighs, kRows, kTileVectors>(tile, upcoming);
}

void add_products(const Matrix& z, int rows, int order, const Matrix& sums, Upcoming& upcoming) {
  for (int i = 0; i < order; i += kTileVectors * kLanes) {
    for (int j = i; j < order; j += kTileRows) {
      const int height = std::min(kTileRows, order - j);
      const int vectors = divide_up(j + height - i, kLanes);
      const Tile tile{z[0] + j, z[0] + i, sums[j] + i, z.stride, rows};
      if (height <= kTileRows / 2) {
        multiply<false, kTileRows / 2>(tile, vectors, upcoming);
      } else {
        multiply<false, kTileRows>(tile, vectors, upcoming);
      }
    }
  }
}

/// `transposed` holds the weights as columns.
void apply_weights(const Matrix& a, int rows, int order, const Matrix& transposed, const Matrix& z,
                   Upcoming& upcoming) {
  for (int j = 0; j < order; j += kTileVectors * kLanes) {
    const int depth = std::min(order, j + kTileVectors * kLanes);
    for (int row = 0; row < rows; row += kTileRows) {
      multiply<true, kTileRows>({a[row], transposed[0] + j, z[row] + j, a.stride, depth},
                                divide_up(depth - j, kLanes), upcoming);
    }
  }
}

/// A line or a low polynomial through two columns would leave most of a tile empty, so here each lane takes a
/// row. Returns how many rows it has added, which is all but the last few.
template <int kOrder>
int add_curve_products(const double* cells, int rows, const Term* terms, const Matrix& sums) {
  const Tag tag;
  const Term first = terms[0];
  const Term power = terms[kOrder - 2];
  const Term target = terms[kOrder - 1];
  const auto affine = [tag](auto x, double scale, double offset) {
    return hn::MulAdd(x, hn::Set(tag, scale), hn::Set(tag, offset));
  };
  hn::Vec<Tag> products[kOrder][kOrder];
  for (auto& row : products) std::fill_n(row, kOrder, hn::Zero(tag));
  int row = 0;
  for (; row + kLanes <= rows; row += kLanes) {
    hn::Vec<Tag> x;
    hn::Vec<Tag> y;
    hn::LoadInterleaved2(tag, cells + 2 * row, x, y);
    if (target.column == 0) std::swap(x, y);
    hn::Vec<Tag> z[kOrder];
    z[0] = affine(x, first.scale, first.lead);
    for (int j = 1; j < kOrder - 1; ++j) z[j] = hn::Mul(z[j - 1], affine(x, power.scale, power.offset));
    z[kOrder - 1] = affine(y, target.scale, target.lead);
#pragma GCC unroll 8
    for (int j = 0; j < kOrder; ++j) {
#pragma GCC unroll 8
      for (int i = 0; i <= j; ++i) products[j][i] = hn::MulAdd(z[j], z[i], products[j][i]);
    }
  }
#pragma GCC unroll 8
  for (int j = 0; j < kOrder; ++j) {
#pragma GCC unroll 8
    for (int i = 0; i <= j; ++i) sums[j][i] += hn::GetLane(hn::SumOfLanes(tag, products[j][i]));
  }
  return row;
}

/// Turns rows of cells into rows of terms.
class Evaluator {
 public:
  Evaluator(const Model& model, const Term* terms) : columns_(model.columns), terms_(terms) {
    for (int j = 0; j < model.terms(); ++j) {
      scales_.push_back(terms[j].scale);
      leads_.push_back(terms[j].lead);
      if (terms[j].power == 0) continue;
      if (model.degree > 1 || runs_.empty() || terms[j].column != terms[j - 1].column + 1)
        runs_.push_back({j});
      ++runs_.back().count;
    }
  }

  /// The intercept's term is left as it is.
  void evaluate(const double* cells, int rows, const Matrix& a) const {
    for (const Run& run : runs_) {
      if (run.count >= std::max(kLanes, 2)) {
        along_rows(run, cells, rows, a);
      } else {
        for (int j = run.first; j < run.first + run.count; ++j) down_column(j, cells, rows, a);
      }
    }
  }

 private:
  /// Terms that come from neighbouring columns.
  struct Run {
    int first = 0;
    int count = 0;
  };

  void along_rows(Run run, const double* cells, int rows, const Matrix& a) const {
    const Tag tag;
    for (int next = 0; next < run.count; next += kLanes) {
      // The last vector overlaps the one before, so that it stays inside the run.
      const int j = run.first + std::min(next, run.count - kLanes);
      const auto scale = hn::LoadU(tag, &scales_[j]);
      const auto lead = hn::LoadU(tag, &leads_[j]);
      const double* from = cells + terms_[j].column;
      double* to = a[0] + j;
      const std::ptrdiff_t stride = a.stride;
      const std::ptrdiff_t columns = columns_;
      for (int row = 0; row < rows; ++row) {
        hn::StoreU(hn::MulAdd(hn::LoadU(tag, from + row * columns), scale, lead), tag, to + row * stride);
      }
    }
  }

  void down_column(int j, const double* cells, int rows, const Matrix& a) const {
    const Term term = terms_[j];
    const double* from = cells + term.column;
    for (int row = 0; row < rows; ++row, from += columns_) {
      a[row][j] = term.power == 1 ? *from * term.scale + term.lead
                                  : a[row][j - 1] * (*from * term.scale + term.offset);
    }
  }

  int columns_;
  const Term* terms_;
  std::vector<double> scales_;
  std::vector<double> leads_;
  std::vector<Run> runs_;
};

/// Adds the products of `share`'s rows to `total`. `transposed` is null in the first pass.
void add_share(const Table& share, const Term* terms, const Matrix* transposed, const Matrix& total) {
  // Summing in stages keeps the rounding error from growing with the number of rows.
  constexpr int kBlocksInStage = 256;
  constexpr int kFirstLevelTerms = 56;
  const int order = share.terms();
  // A wide block does not fit the first-level cache anyway, and a deeper one visits the sums less often.
  const int block_rows = order <= kLine ? 256 : order <= kFirstLevelTerms ? 64 : 128;
  constexpr std::array kCurves{add_curve_products<2>, add_curve_products<3>, add_curve_products<4>,
                               add_curve_products<5>};
  const bool is_curve = share.columns == 2 && order - 2 < std::ssize(kCurves) && transposed == nullptr;
  const Evaluator evaluator(share, terms);
  const Matrix a(block_rows, order);
  const Matrix z(transposed != nullptr ? block_rows : 0, order);
  const bool has_stages = share.rows > std::int64_t{kBlocksInStage} * block_rows;
  const Matrix stage(has_stages ? order : 0, order);
  for (int row = 0; share.intercept && row < block_rows; ++row) a[row][0] = 1;

  for (std::int64_t first = 0, block = 1; first < share.rows; first += block_rows, ++block) {
    const int rows = static_cast<int>(std::min<std::int64_t>(block_rows, share.rows - first));
    const double* cells = share.cells + first * share.columns;
    Upcoming upcoming{cells + std::ptrdiff_t{rows} * share.columns,
                      share.cells + std::min(share.rows, first + 2 * block_rows) * share.columns};
    const Matrix& sums = has_stages ? stage : total;
    const int done = is_curve ? kCurves[order - 2](cells, rows, terms, sums) : 0;
    if (const int rest = rows - done; rest > 0) {
      evaluator.evaluate(cells + done * share.columns, rest, a);
      if (transposed != nullptr) apply_weights(a, rest, order, *transposed, z, upcoming);
      add_products(transposed != nullptr ? z : a, rest, order, sums, upcoming);
    }
    if (block % kBlocksInStage == 0 || first + rows == share.rows) {
      for (std::ptrdiff_t i = 0; i < stage.length; ++i) total[0][i] += std::exchange(stage[0][i], 0.0);
    }
  }
}

void run_pass(const Table& table, const Solver& solver, int pass) {
  constexpr std::int64_t kLeastTermsForThread = 1 << 15;
  const int order = table.terms();
  const Matrix transposed(pass > 0 ? order : 0, order);
  for (int j = 0; pass > 0 && j < order; ++j) {
    for (int i = 0; i <= j; ++i) transposed[i][j] = solver.weights[j][i];
  }
  // A thread's sums must stay small beside its rows.
  const auto shares = static_cast<int>(
      std::clamp<std::int64_t>(std::min(table.rows * order / kLeastTermsForThread, table.rows / (2 * order)),
                               1, omp_get_max_threads()));
  const Triangle products = solver.products(pass);
  std::vector<std::optional<Matrix>> totals(shares);
#pragma omp parallel if (shares > 1)
  {
#pragma omp for schedule(static)
    for (int part = 0; part < shares; ++part) {
      const std::int64_t first = table.rows * part / shares;
      Table share = table;
      share.rows = table.rows * (part + 1) / shares - first;
      share.cells += first * table.columns;
      add_share(share, solver.terms, pass > 0 ? &transposed : nullptr, totals[part].emplace(order, order));
    }
#pragma omp for schedule(static, kLine) nowait
    for (int j = 0; j < order; ++j) {
      std::fill_n(products[j], j + 1, 0.0);
      for (const auto& total : totals) {
        if (!total) continue;
        const double* const row = (*total)[j];
        for (int i = 0; i <= j; ++i) products[j][i] += row[i];
      }
    }
  }
}

}  // namespace
}  // namespace warpmark::linreg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::linreg {

HWY_EXPORT(run_pass);

void cpu(const Table& table, const Fit& fit) {
  constexpr int kLeastTermsForThreads = 256;
  std::vector<double> memory(Solver::length(table.terms()));
  const Solver solver(table, memory.data());
  for (int j = 0; j < table.terms(); ++j) solver.terms[j] = choose_term(table, j);
  for (int pass = 0;; ++pass) {
    HWY_DYNAMIC_DISPATCH(run_pass)(table, solver, pass);
    if (solver.advance(HostTeam{table.terms() >= kLeastTermsForThreads}, pass, fit)) return;
  }
}

}  // namespace warpmark::linreg
#endif
