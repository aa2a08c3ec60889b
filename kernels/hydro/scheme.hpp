// The grid of a hydro problem, and the clock that chooses its time steps and ends it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "kernels/hydro/physics.h"
#include "kernels/runtime/portability.hpp"

namespace warpmark::hydro {

/// Every field has the same shape: node (i, j) is the south-west corner of cell (i, j), and faces (i, j) are
/// its west and south sides. There is room for two more layers beyond each wall.
struct Grid {
  static constexpr int kGhosts = 2;

  int nx = 0;
  int ny = 0;
  double dx = 0;
  double dy = 0;
  double xmin = 0;
  double ymin = 0;

  [[nodiscard]] WARPMARK_SHARED Index pitch() const { return round_up(nx + 1 + 2 * kGhosts, 8); }
  [[nodiscard]] WARPMARK_SHARED Index at(int i, int j) const { return (j + kGhosts) * pitch() + i + kGhosts; }
  [[nodiscard]] std::size_t size() const { return pitch() * (ny + 1 + 2 * kGhosts); }

  [[nodiscard]] HydroSpacing spacing() const {
    const double reach = 0.7 * std::min(dx, dy);
    return {0.5 / dx, 0.5 / dy, 1 / (dx * dx), 1 / (dy * dy), dy / dx, 1 / (reach * reach)};
  }
};

inline constexpr int kMostSteps = std::numeric_limits<int>::max();

/// The defaults are CloverLeaf's.
struct Limits {
  double initial_timestep = 0.1;
  double max_timestep = 1;
  double timestep_rise = 1.5;
  double end_time = 10;
  int end_step = kMostSteps;
};

inline constexpr double kLeastTimestep = 1e-7;

/// All doubles, so that it can lie in an array of them.
struct Clock {
  double dt = 0;
  double steps = 0;
  double time = 0;
  double is_over = 0;

  /// Chooses the next step from the longest that the cells allow. One that has collapsed ends the run.
  WARPMARK_SHARED void choose_step(const Limits& limits, double allowed) {
    if (is_over != 0) return;
    dt = hydro_min(hydro_min(limits.timestep_rise * dt, limits.max_timestep), allowed);
    if (has_collapsed()) is_over = 1;
  }

  WARPMARK_SHARED void count_step(const Limits& limits) {
    steps += 1;
    time += dt;
    if (time + 1e-16 > limits.end_time || steps >= limits.end_step) is_over = 1;
  }

  [[nodiscard]] WARPMARK_SHARED bool has_collapsed() const { return !(dt >= kLeastTimestep); }
};

WARPMARK_SHARED double allowed_step(double squared_rate) { return 1 / sqrt(squared_rate); }

}  // namespace warpmark::hydro
