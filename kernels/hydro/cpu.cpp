// Shares the tiles of a pass among the threads, and compiles the pipeline for each instruction set.
#include <omp.h>

#include <algorithm>
#include <array>
#include <memory>

#include "kernels/hydro/pipeline.hpp"

// These would add only to the program's size.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/hydro/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/hydro/cpu_team.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmark::hydro::HWY_NAMESPACE {
namespace {

/// Flattening is what compiles the stages for this instruction set.
template <PassKind kKind>
[[gnu::flatten, gnu::noinline]] double run_stages(const Pass& pass, const Tile& tile) {
  using Stages = Pipeline<ThreadTeam, kKind>;
  const auto stages = std::make_unique<Stages>();
  const HydroSpacing spacing = pass.spacing;
  const double dt = pass.clock->dt;
  ThreadTeam::Rates rates{};
  const int first_row = Stages::first_row(tile);
  ThreadTeam team(pass, tile, first_row, first_row + Stages::kNodeRowsAhead, rates);
  for (int row = first_row; row < Stages::end_row(tile); ++row) stages->run(team, row, spacing, dt);
  return std::ranges::max(rates);
}

double run_tile(const Pass& pass, const Tile& tile) {
  if (pass.kind == PassKind::survey) return run_stages<PassKind::survey>(pass, tile);
  if (pass.kind == PassKind::x_then_y) return run_stages<PassKind::x_then_y>(pass, tile);
  return run_stages<PassKind::y_then_x>(pass, tile);
}

}  // namespace
}  // namespace warpmark::hydro::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::hydro {
namespace {

Tiling best_tiling(const Grid& grid, int threads) {
  // Starting a row's loops costs about as much as this many lanes.
  constexpr int kRowOverhead = 16;
  const auto cost = [&](const Tiling& tiling) {
    return tiling.rows_in_turn(grid, threads) *
           (ThreadTeam::lanes_for(divide_up(grid.nx + 1, tiling.strips)) + kRowOverhead);
  };
  const int fewest = divide_up(grid.nx + 1, ThreadTeam::kMostLanes - kMargins);
  Tiling best = best_bands(grid, fewest, threads);
  for (int strips = fewest + 1; strips < std::min(fewest + threads, grid.nx); ++strips) {
    const Tiling next = best_bands(grid, strips, threads);
    if (cost(next) < cost(best)) best = next;
  }
  return best;
}

}  // namespace

HWY_EXPORT(run_tile);

void cpu_pass(const Pass& pass) {
  if (pass.clock->is_over != 0) return;
  const Tiling tiling = best_tiling(pass.grid, omp_get_max_threads());
  double squared_rate = 0;
#pragma omp parallel for schedule(static) reduction(max : squared_rate)
  for (int index = 0; index < tiling.tiles(); ++index) {
    squared_rate =
        std::max(squared_rate, HWY_DYNAMIC_DISPATCH(run_tile)(pass, tiling.tile(pass.grid, index)));
  }
  pass.update_clock(squared_rate);
}

}  // namespace warpmark::hydro
#endif
