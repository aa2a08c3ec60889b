// Decides whether two runs of one simulation differ by more than rounding.
//
// Shear layers and the viscosity's switch can amplify rounding until it shows in a plot. So a run that misses
// the tolerance still passes if the problem itself moves as far when its start is nudged.
#pragma once

#include <functional>

#include "kernels/hydro/hydro.hpp"

namespace warpmark::hydro {

/// Between two runs, as shares of each field's scale.
struct Distance {
  double largest = 0;
  double mean = 0;
};

/// How far `cpu` ends from its own result when each density in `start` is off by up to 1e-12 of itself.
Distance sensitivity(const Simulation& simulation, const Layout& layout, HostArrays start);

struct Judgement {
  double error = 0;
  std::optional<std::string> fault{};
  /// Values beyond the tolerance that the sensitivity excuses.
  std::size_t excused = 0;
};

/// Calls `find_sensitivity` only if it is needed.
Judgement judge(const Simulation& simulation, const HostArrays& got, const HostArrays& expected,
                double tolerance, const std::function<Distance()>& find_sensitivity);

/// Runs `cpu` and the reference on a coarse sample of the gas in `context`, which has not yet moved.
bool cpu_agrees_on_sample(const Simulation& simulation, Context& context, double tolerance);

}  // namespace warpmark::hydro
