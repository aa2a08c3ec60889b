// A pass over a table of any width, as tiled matrix products on the tensor cores.
//
// Terms are grouped into units of 32, and units into panels. A block takes one pair of panels and a share of
// the rows, and each of its warps one pair of units. Powers and weights are applied beforehand, to a batch of
// rows that is written out: the weights by the same tiled product.
#pragma once

#include "kernels/linreg/job.cuh"
#include "kernels/linreg/tensor.cuh"

namespace warpmark::linreg::wide {

inline constexpr int kWarps = 16;
inline constexpr int kThreads = kWarps * kWarp;
inline constexpr int kUnit = 32;
inline constexpr int kUnitTiles = kUnit / kTile;
/// The warps cover a square of four units, or a triangle of five.
inline constexpr int kPanelUnits = 4;
inline constexpr int kPanel = kPanelUnits * kUnit;

// Operands reach shared memory a slab at a time. Each warp brings one strip of it: 8 values of the summed
// index, for one unit. The padding keeps the tensor cores' loads apart in the banks.
inline constexpr int kStripDepth = 8;
inline constexpr int kStripStride = kUnit + kDepth;
inline constexpr int kStripLength = kStripDepth * kStripStride;
inline constexpr int kSlabLength = kWarps * kStripLength;

using Carried = double[kStripDepth];

__device__ inline int warp_index() { return static_cast<int>(threadIdx.x / kWarp); }

/// Position `index` of a lower triangle that is counted row by row, as (row, column).
__device__ inline int2 in_triangle(int index) {
  int row = 0;
  while (index > row) index -= ++row;
  return {row, index};
}

/// One warp's 32 x 32 part of P'Q. A slab has layers of `units` strips, of which P is `p` and Q is `q`.
struct Product {
  int units;
  int p;
  int q;
  /// How many of Q's columns of tiles are wanted.
  int wanted;
  /// If so, only the upper triangle is wanted.
  bool is_symmetric = false;
  /// This warp takes every `crews`th layer, from `crew` on.
  int crew = 0;
  int crews = 1;
  double2 sums[kUnitTiles][kUnitTiles] = {};

  /// `fetch(values)` starts the loads for the next slab, which arrive while this one is multiplied, and
  /// `place(values, strip)` stores them.
  __device__ __forceinline__ void accumulate(const Job& job, int slabs, const auto& fetch,
                                             const auto& place) {
    extern __shared__ double shared[];
    const int second = job.shared_length >= 2 * kSlabLength ? kSlabLength : 0;
    const int layers = wanted > 0 ? kWarps / units : 0;
    Carried values = {};
    fetch(values);
    for (int slab = 0; slabs > 0; --slabs, slab ^= second) {
      place(values, shared + slab + warp_index() * kStripLength);
      fetch(values);
      __syncthreads();
      const double* layer = shared + slab + crew * units * kStripLength + lane_t() * kStripStride + lane_g();
#pragma unroll 1
      for (int n = crew; n < layers; n += crews, layer += crews * units * kStripLength) {
        multiply(layer + p * kStripLength, layer + q * kStripLength);
      }
      if (second == 0) __syncthreads();
    }
    __syncthreads();
  }

  __device__ __forceinline__ void multiply(const double* left, const double* right) {
#pragma unroll
    for (int k = 0; k < kStripLength; k += kDepth * kStripStride) {
      double a[kUnitTiles];
      double b[kUnitTiles];
#pragma unroll
      for (int i = 0; i < kUnitTiles; ++i) {
        a[i] = left[k + i * kTile];
        b[i] = right[k + i * kTile];
      }
#pragma unroll
      for (int j = 0; j < kUnitTiles; ++j) {
        if (j > 0 && j >= wanted) break;
#pragma unroll
        for (int i = 0; i < kUnitTiles; i += 2) {
          if (i <= j || !is_symmetric) multiply_add(sums[i][j], sums[i + 1][j], a[i], a[i + 1], b[j]);
        }
      }
    }
  }

  /// Calls `take(row, column, value)` for what this lane holds.
  __device__ __forceinline__ void visit(const auto& take) const {
    if (wanted <= 0) return;
#pragma unroll
    for (int i = 0; i < kUnitTiles; ++i) {
#pragma unroll
      for (int j = 0; j < kUnitTiles; ++j) {
        take(i * kTile + lane_g(), j * kTile + 2 * lane_t(), sums[i][j].x);
        take(i * kTile + lane_g(), j * kTile + 2 * lane_t() + 1, sums[i][j].y);
      }
    }
  }
};

/// Rows of the table, of which every term is a first power, or rows that were written out as terms.
struct Rows {
  const double* cells;
  int count;
  int columns;
  /// Null for written rows.
  const Term* terms;

  [[nodiscard]] __device__ Rows part(int first, int most) const {
    return {cells + first * columns, min(most, count - first), columns, terms};
  }
  [[nodiscard]] __device__ Term term(int index, int order) const {
    return index >= order ? Term{} : terms != nullptr ? terms[index] : Term{.scale = 1, .column = index};
  }
};

struct Pass {
  const Job& job;
  bool weighted;

  [[nodiscard]] __device__ int units() const { return divide_up(job.table.terms(), kUnit); }
  [[nodiscard]] __device__ int panels() const {
    return units() <= kPanelUnits + 1 ? 1 : divide_up(units(), kPanelUnits);
  }
  [[nodiscard]] __device__ int first_unit(int panel) const { return panel * units() / panels(); }
  [[nodiscard]] __device__ int pairs() const { return panels() * (panels() + 1) / 2; }

  /// The pairs of a panel with itself, which cost least, come last.
  [[nodiscard]] __device__ int2 pair_at(int index) const {
    const int diagonal = index - (pairs() - panels());
    const int2 below = in_triangle(index);
    return diagonal < 0 ? int2{below.x + 1, below.y} : int2{diagonal, diagonal};
  }

  /// A triangle of three units would keep only six warps busy, so two crews each sum half of its rows.
  [[nodiscard]] __device__ int crews() const { return units() <= 3 && job.at.partials > 1 ? 2 : 1; }

  /// How many shares the rows are split into, each with partial squares of its own. Pairs differ in cost, so
  /// a block takes several.
  [[nodiscard]] __device__ int shares() const {
    constexpr int kTasksForBlock = 3;
    const int tasks = static_cast<int>(gridDim.x) * (pairs() == 1 ? 1 : kTasksForBlock);
    return min(job.at.partials / crews(), max(1, tasks / pairs()));
  }

  /// Applies the weights of up to 128 terms, from `first_term` on, to up to 128 rows.
  __device__ void weigh(const Rows& rows, int first_term, double* out) const {
    constexpr int kUnits = 2 * kPanelUnits;
    constexpr int kSlabDepth = kWarps / kUnits * kStripDepth;
    constexpr int kLineStep = kUnit / kStripDepth;
    const int order = job.table.terms();
    const int warp = warp_index();
    // Half of the strips are rows, and half are weights. Both have the summed index along their lines.
    const bool brings_rows = warp % kUnits < kPanelUnits;
    const int k = lane_g() / kLineStep * kDepth + lane_t();
    const int line = warp % kPanelUnits * kUnit + lane_g() % kLineStep;
    const Rows source =
        brings_rows ? rows : Rows{job.solver().weights[first_term], order - first_term, order, nullptr};
    const int lines = source.count - line;
    int index = warp / kUnits * kStripDepth + k;
    Term term;

    const int unit = warp / kPanelUnits;
    Product product{kUnits, warp % kPanelUnits, kPanelUnits + unit,
                    divide_up(order - first_term - unit * kUnit, kTile)};
    product.accumulate(
        job, divide_up(min(order, first_term + kPanel), kSlabDepth),
        [&](Carried& values) {
          term = source.term(index, order);
          const double* from = source.cells + line * source.columns + term.column;
          // Only the lower triangle of the weights exists.
          const int least = brings_rows ? 0 : index - first_term - line;
#pragma unroll
          for (int v = 0; v < kStripDepth; ++v, from += kLineStep * source.columns) {
            values[v] = v * kLineStep >= least && v * kLineStep < lines ? *from : 0;
          }
          index += kSlabDepth;
        },
        [&](const Carried& values, double* strip) {
#pragma unroll
          for (int v = 0; v < kStripDepth; ++v) {
            strip[k * kStripStride + lane_g() % kLineStep + v * kLineStep] =
                values[v] * term.scale + term.lead;
          }
        });
    product.visit([&](int row, int column, double value) {
      const int r = product.p * kUnit + row;
      const int j = first_term + unit * kUnit + column;
      if (r < rows.count && j < order) out[r * order + j] = value;
    });
  }

  /// Adds the products of one pair of panels to the share's partial square, or starts it.
  __device__ void add_products(const Rows& rows, int2 pair, int share, bool is_first) const {
    const int order = job.table.terms();
    const int warp = warp_index();
    const int lane = static_cast<int>(threadIdx.x % kWarp);
    const int first_j = first_unit(pair.x);
    const int first_i = first_unit(pair.y);
    const int units_j = first_unit(pair.x + 1) - first_j;
    const int units_i = first_unit(pair.y + 1) - first_i;
    const bool is_diagonal = pair.x == pair.y;
    const int units = is_diagonal ? units_j : units_j + units_i;
    const int2 unit = is_diagonal ? in_triangle(warp / crews()) : int2{warp / units_i, warp % units_i};

    // A lane brings one term. Warps that are left over after the last whole layer bring nothing.
    const int strip = warp % units;
    const int index = (strip < units_j ? first_j + strip : first_i + strip - units_j) * kUnit + lane;
    const Term term = rows.term(index, order);
    const int depth = kWarps / units * kStripDepth;
    const int first_row = warp / units * kStripDepth;
    const double* from = rows.cells + first_row * rows.columns + term.column;
    int left = (index < order && first_row < depth ? rows.count - first_row : 0) + depth;

    Product product{units,
                    units - units_i + unit.y,
                    unit.x,
                    unit.x < units_j ? divide_up(order - (first_j + unit.x) * kUnit, kTile) : 0,
                    is_diagonal && unit.x == unit.y,
                    warp % crews(),
                    crews()};
    product.accumulate(
        job, divide_up(rows.count, depth),
        [&](Carried& values) {
          left -= depth;
#pragma unroll
          for (int v = 0; v < kStripDepth; ++v) {
            if (v < left) values[v] = from[v * rows.columns];
          }
          from += depth * rows.columns;
        },
        [&](const Carried& values, double* strip) {
#pragma unroll
          for (int v = 0; v < kStripDepth; ++v) {
            strip[v * kStripStride + lane] = v < left ? values[v] * term.scale + term.lead : 0;
          }
        });
    const Triangle partial = job.partial(share * crews() + product.crew);
    product.visit([&](int row, int column, double value) {
      const int j = (first_j + unit.x) * kUnit + column;
      const int i = (first_i + unit.y) * kUnit + row;
      if (i <= j && j < order) partial[j][i] = is_first ? value : partial[j][i] + value;
    });
  }

  __device__ void run() const {
    const Table& table = job.table;
    const int order = table.terms();
    for (std::int64_t first = 0; first < table.rows; first += job.at.batch_rows) {
      const int count = static_cast<int>(min(job.at.batch_rows, table.rows - first));
      Rows rows{table.cells + first * table.columns, count, table.columns, job.solver().terms};
      if (table.degree > 1) {
        write_terms(job, rows.cells, count);
        rows = {job.batch(0), count, order, nullptr};
        cg::this_grid().sync();
      }
      if (weighted) {
        const int bands = divide_up(count, kPanel);
        for (int task = blockIdx.x; task < bands * divide_up(order, kPanel); task += gridDim.x) {
          const int row = task % bands * kPanel;
          weigh(rows.part(row, kPanel), task / bands * kPanel, job.batch(1) + row * order);
        }
        rows = {job.batch(1), count, order, nullptr};
        cg::this_grid().sync();
      }
      const int share_rows = divide_up(count, shares());
      for (int task = blockIdx.x; task < pairs() * shares(); task += gridDim.x) {
        const int share = task % shares();
        add_products(rows.part(min(count, share * share_rows), share_rows), pair_at(task / shares()), share,
                     first == 0);
      }
      if (rows.terms == nullptr) cg::this_grid().sync();
    }
  }
};

}  // namespace warpmark::linreg::wide
