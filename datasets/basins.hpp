// Generated shallow-water problems: a seeded ocean, and four with exact solutions. Each is centred on the
// origin, between walls, and starts at rest.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "datasets/triangle_mesh.hpp"

namespace warpmark::datasets {

struct Basin {
  std::string_view name;
  /// In metres, as all lengths are.
  PlanePoint extent;
  double deepest;
  /// Zero for one that is run for a number of steps.
  double end_time;
  double manning;
  PlanePoint gauge;
  double (*bed)(PlanePoint at, std::uint64_t seed);
  /// It may lie below the bed. Unless `is_exact`, it is known only at time 0.
  double (*stage)(PlanePoint at, double time, std::uint64_t seed);
  bool is_exact = true;
};

std::span<const Basin> basins();

}  // namespace warpmark::datasets
