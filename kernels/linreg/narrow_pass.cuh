// A pass over a table of up to 64 terms, at the speed of memory.
//
// Each warp streams chunks of rows through its own ring in shared memory, with no barrier between warps, and
// keeps the whole triangle of products in registers. With up to 8 terms a lane takes a row; with more, the
// tensor cores take four. Their result for Z' = W A' has the layout that they need as the operands of Z'Z, so
// the weighted rows never leave the registers.
#pragma once

#include <cuda_pipeline.h>

#include "kernels/linreg/job.cuh"
#include "kernels/linreg/tensor.cuh"

namespace warpmark::linreg::narrow {

inline constexpr int kWarps = 8;
inline constexpr int kThreads = kWarps * kWarp;
inline constexpr int kStages = 4;
/// The products of more would spill out of the registers.
inline constexpr int kMostTerms = 64;

/// Shared memory holds the terms, the weights and the rings. Terms and weights are padded with zeros.
struct Plan {
  Plan(const Model& model, int shared_length)
      : padded(round_up(model.terms(), kTile)),
        weights_at(padded * static_cast<int>(sizeof(Term) / sizeof(double))),
        rings_at(weights_at + padded * (padded + kDepth)) {
    constexpr int kBestChunkLength = 800;
    const int step = padded == kTile ? kWarp : kTile;
    const int room = (shared_length - rings_at) / (kWarps * kStages) / model.columns / step;
    chunk_rows = step * std::min(room, std::max(1, kBestChunkLength / model.columns / step));
    // Chunks of 16 rows start on cache lines.
    if (chunk_rows > 2 * kTile) chunk_rows -= chunk_rows % (2 * kTile);
    length = std::max(rings_at + kWarps * kStages * chunk_rows * model.columns,
                      static_cast<int>(Solver::busy_length(padded)));
  }

  [[nodiscard]] bool is_possible() const { return padded <= kMostTerms && chunk_rows > 0; }

  int padded;
  int weights_at;
  int rings_at;
  int chunk_rows;
  int length;
};

struct Pass {
  const Job& job;
  const Plan& plan;
  double* shared;
  bool weighted;

  [[nodiscard]] __device__ Term* terms() const { return reinterpret_cast<Term*>(shared); }
  [[nodiscard]] __device__ double* weights() const { return shared + plan.weights_at; }

  /// Calls `consume(cells, rows)` for each of this warp's chunks.
  __device__ __forceinline__ void for_each_chunk(const auto& consume) const {
    const Table& table = job.table;
    const int warp = static_cast<int>(threadIdx.x / kWarp);
    const int lane = static_cast<int>(threadIdx.x % kWarp);
    const int length = plan.chunk_rows * table.columns;
    double* ring = shared + plan.rings_at + warp * kStages * length;
    const std::int64_t stride = std::int64_t{plan.chunk_rows} * kWarps * gridDim.x;
    const auto rows_from = [&](std::int64_t row) {
      return static_cast<int>(max(std::int64_t{0}, min(std::int64_t{plan.chunk_rows}, table.rows - row)));
    };
    const auto request = [&](std::int64_t row, int stage) {
      const int count = rows_from(row) * table.columns;
      const double* from = table.cells + row * table.columns;
      double* to = ring + stage * length;
      for (int i = 2 * lane; i + 1 < count; i += 2 * kWarp) __pipeline_memcpy_async(to + i, from + i, 16);
      if (count % 2 == 1 && lane == 0) __pipeline_memcpy_async(to + count - 1, from + count - 1, 8);
      __pipeline_commit();
    };

    std::int64_t row = std::int64_t{plan.chunk_rows} * (blockIdx.x * kWarps + warp);
#pragma unroll 1
    for (int stage = 0; stage < kStages - 1; ++stage) request(row + stage * stride, stage);
    for (int stage = 0; row < table.rows; row += stride, stage = (stage + 1) % kStages) {
      __pipeline_wait_prior(kStages - 2);
      __syncwarp();
      request(row + (kStages - 1) * stride, (stage + kStages - 1) % kStages);
      consume(ring + stage * length, rows_from(row));
    }
  }

  /// Adds up the warps in a fixed order. `visit(add)` calls `add(j, i, product)` for what this lane holds.
  __device__ __forceinline__ void store(const auto& visit) const {
    const int order = job.table.terms();
    for (int warp = 0; warp < kWarps; ++warp) {
      __syncthreads();
      if (threadIdx.x / kWarp != warp) continue;
      visit([&](int j, int i, double product) {
        double& sum = shared[j * plan.padded + i];
        sum = warp == 0 ? product : sum + product;
      });
    }
    __syncthreads();
    for (int j = threadIdx.x / kWarp; j < order; j += kWarps) {
      for (int i = threadIdx.x % kWarp; i <= j; i += kWarp) {
        job.partial(blockIdx.x)[j][i] = shared[j * plan.padded + i];
      }
    }
  }

  template <int kTerms>
  __device__ void by_lanes() const {
    double sums[kTerms][kTerms] = {};
    Term held[kTerms];
    for (int j = 0; j < kTerms; ++j) held[j] = terms()[j];
    for_each_chunk([&](const double* cells, int rows) {
      for (int row = threadIdx.x % kWarp; row < rows; row += kWarp) {
        double z[kTerms];
#pragma unroll
        for (int j = 0; j < kTerms; ++j) {
          const Term& term = held[j];
          z[j] = cells[row * job.table.columns + term.column] * term.scale +
                 (term.power > 1 ? term.offset : term.lead);
          if (j > 0 && term.power > 1) z[j] *= z[j - 1];
        }
        if (weighted) {
#pragma unroll
          for (int j = kTerms - 1; j > 0; --j) {
#pragma unroll
            for (int i = 0; i < j; ++i) z[j] += weights()[j * (kTile + kDepth) + i] * z[i];
          }
        }
#pragma unroll
        for (int j = 0; j < kTerms; ++j) {
#pragma unroll
          for (int i = 0; i <= j; ++i) sums[j][i] += z[j] * z[i];
        }
      }
    });
    // Every lane gets each total, and a different one stores it.
    double totals[2] = {};
#pragma unroll
    for (int j = 0; j < kTerms; ++j) {
#pragma unroll
      for (int i = 0; i <= j; ++i) {
        const double total = GridTeam::sum(sums[j][i]);
        if (lane_g() == j && lane_t() == i / 2) totals[i % 2] = total;
      }
    }
    store([&](const auto& add) {
      add(lane_g(), 2 * lane_t(), totals[0]);
      add(lane_g(), 2 * lane_t() + 1, totals[1]);
    });
  }

  template <int kTiles>
  __device__ void by_tiles() const {
    double2 sums[kTiles][kTiles] = {};
    // Takes four rows, of which this lane has row t and the terms g, 8 + g and so on.
    const auto add_products = [&](const double(&z)[kTiles]) {
#pragma unroll
      for (int j = 0; j < kTiles; ++j) {
#pragma unroll
        for (int i = 0; i < j; i += 2) multiply_add(sums[j][i], sums[j][i + 1], z[i], z[i + 1], z[j]);
        if (j % 2 == 0) multiply_add(sums[j][j], z[j], z[j]);
      }
    };
    if (weighted || job.table.degree > 1) {
      for_each_chunk([&](const double* cells, int rows) {
#pragma unroll 1
        for (int first = 0; first < rows; first += kTile) {
          double z[2][kTiles];
          if (weighted) {
            weigh_rows(z, cells + first * job.table.columns, rows - first);
          } else {
            read_rows(z, cells + first * job.table.columns, rows - first);
          }
          add_products(z[0]);
          add_products(z[1]);
        }
      });
    } else {
      Term held[kTiles];
      for (int j = 0; j < kTiles; ++j) held[j] = terms()[j * kTile + lane_g()];
      for_each_chunk([&](const double* cells, int rows) {
#pragma unroll 1
        for (int first = 0; first < rows; first += kTile) {
#pragma unroll
          for (int half = 0; half < 2; ++half) {
            const int row = first + 2 * lane_t() + half;
            double z[kTiles];
#pragma unroll
            for (int j = 0; j < kTiles; ++j) {
              const double value =
                  cells[row * job.table.columns + held[j].column] * held[j].scale + held[j].lead;
              z[j] = row < rows ? value : 0;
            }
            add_products(z);
          }
        }
      });
    }
    store([&](const auto& add) {
#pragma unroll
      for (int j = 0; j < kTiles; ++j) {
#pragma unroll
        for (int i = 0; i <= j; ++i) {
          add(j * kTile + 2 * lane_t(), i * kTile + lane_g(), sums[j][i].x);
          add(j * kTile + 2 * lane_t() + 1, i * kTile + lane_g(), sums[j][i].y);
        }
      }
    });
  }

  /// Of eight rows, gives this lane rows 2t and 2t + 1, or zeros where they are past the end.
  template <int kTiles>
  __device__ __forceinline__ void read_rows(double (&z)[2][kTiles], const double* cells, int rows) const {
    const Term* mine = terms() + lane_g();
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const int row = 2 * lane_t() + half;
#pragma unroll
      for (int j = 0; j < kTiles; ++j) z[half][j] = cells[row * job.table.columns + mine[j * kTile].column];
      evaluate(z[half], job.table.degree, mine, kTile);
#pragma unroll
      for (int j = 0; j < kTiles; ++j) z[half][j] = row < rows ? z[half][j] : 0;
    }
  }

  /// The same, with the weights applied.
  template <int kTiles>
  __device__ __forceinline__ void weigh_rows(double (&z)[2][kTiles], const double* cells, int rows) const {
    constexpr int kStride = kTiles * kTile + kDepth;
    const double* row = cells + lane_g() * job.table.columns;
    const Term* mine = terms() + lane_t();
    double values[2 * kTiles];
#pragma unroll
    for (int n = 0; n < 2 * kTiles; ++n) values[n] = row[mine[n * kDepth].column];
    evaluate(values, job.table.degree, mine, kDepth);
    double2 sums[kTiles] = {};
#pragma unroll
    for (int n = 0; n < 2 * kTiles; ++n) {
      const auto weight = [&](int j) {
        return weights()[(j * kTile + lane_g()) * kStride + n * kDepth + lane_t()];
      };
      // Earlier terms take nothing from these.
#pragma unroll
      for (int j = n / 4 * 2; j + 1 < kTiles; j += 2) {
        multiply_add(sums[j], sums[j + 1], weight(j), weight(j + 1), values[n]);
      }
      if (kTiles % 2 == 1) multiply_add(sums[kTiles - 1], weight(kTiles - 1), values[n]);
    }
#pragma unroll
    for (int j = 0; j < kTiles; ++j) {
      z[0][j] = 2 * lane_t() < rows ? sums[j].x : 0;
      z[1][j] = 2 * lane_t() + 1 < rows ? sums[j].y : 0;
    }
  }

  /// Leaves each block's products in its own partial square.
  __device__ void run() const {
    const Solver solver = job.solver();
    const int order = job.table.terms();
    if (const int j = threadIdx.x; j < plan.padded) terms()[j] = j < order ? solver.terms[j] : Term{};
    for (int j = threadIdx.x / kWarp; weighted && j < plan.padded; j += kWarps) {
      for (int i = threadIdx.x % kWarp; i < plan.padded; i += kWarp) {
        weights()[j * (plan.padded + kDepth) + i] = i <= j && j < order ? solver.weights[j][i] : 0;
      }
    }
    __syncthreads();
    switch (plan.padded / kTile) {
      case 1:
        return order <= kTile / 2 ? by_lanes<kTile / 2>() : by_lanes<kTile>();
      case 2:
        return by_tiles<2>();
      case 3:
        return by_tiles<3>();
      case 4:
        return by_tiles<4>();
      case 5:
        return by_tiles<5>();
      case 6:
        return by_tiles<6>();
      case 7:
        return by_tiles<7>();
      default:
        return by_tiles<kMostTerms / kTile>();
    }
  }
};

}  // namespace warpmark::linreg::narrow
