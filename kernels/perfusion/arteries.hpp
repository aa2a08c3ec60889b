// Finds AIFs in the scan itself. In a region, the arteries are the three voxels with the largest peak over
// first moment, among those with a positive area and a peak at or above the region's 90th percentile.
#pragma once

#include <span>
#include <vector>

#include "kernels/perfusion/perfusion.hpp"

namespace warpmark::perfusion {

/// Every variant computes these in double precision and rounds them, so that all choose the same voxels.
struct Traits {
  /// Minus infinity for a masked voxel.
  float peak;
  /// Zero for a voxel that cannot be an artery.
  float score;
};

/// `positive` is the sum of max(c, 0), and `moment` that of n max(c, 0) over the frames n.
WARPMARK_SHARED Traits traits_of(Status status, double peak, double sum, double positive, double moment) {
  // Whole-number signals can sum to exactly zero, which rounding must not make positive.
  constexpr double kLeastArea = 1e-9;
  if (status != Status::valid) return {-HUGE_VALF, 0};
  const bool eligible = sum > kLeastArea * positive && moment > kLeastArea * positive;
  return {static_cast<float>(peak), eligible ? static_cast<float>(peak * positive / moment) : 0};
}

void reference_traits(const Scan& scan, Traits* traits);
void cpu_traits(const Scan& scan, Traits* traits);

/// How many cubes tile the grid.
double count_cubes(const Grid& grid);

/// Writes the global AIF to the first row of `curves`. If `sites` has room for every cube, each cube that has
/// an artery gets a site and a further row, and the rest are zeroed. Returns false if no artery is found.
[[nodiscard]] bool choose_arteries(const Scan& scan, bool smooth, std::span<const Traits> traits,
                                   std::span<float> curves, std::span<Site> sites);

/// One curve in double precision, a sample at a time.
struct Curve {
  Curve(const Conversion& conversion, std::span<const float> samples);

  void smooth();
  /// By the trapezoidal rule.
  [[nodiscard]] double area() const;
  [[nodiscard]] double absolute_sum() const;

  Status status;
  std::vector<double> values;
};

Status status_of(const Conversion& conversion, std::span<const float> samples);

}  // namespace warpmark::perfusion
