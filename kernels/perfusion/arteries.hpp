// Finds AIFs in the scan itself. In a region, the arteries are the three voxels with the largest peak over
// first moment, among those with a positive area and a peak at or above the region's 90th percentile.
#pragma once

#include <cstring>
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

/// The index along an axis of a voxel's cube, not counting cubes that fall between voxels.
WARPMARK_SHARED std::size_t cube_along(const Grid& grid, int axis, std::size_t index) {
  return std::min(index,
                  static_cast<std::size_t>(static_cast<double>(index) * grid.spacing[axis] / kCubeSide));
}

WARPMARK_SHARED std::size_t cubes_along(const Grid& grid, int axis) {
  return cube_along(grid, axis, grid.extent[axis] - 1) + 1;
}

inline std::size_t count_cubes(const Grid& grid) {
  return cubes_along(grid, 0) * cubes_along(grid, 1) * cubes_along(grid, 2);
}

struct Region {
  /// Region 0 is the whole grid, and the cubes follow.
  WARPMARK_SHARED Region(const Grid& grid, std::size_t index) : extent(grid.extent) {
    std::size_t rest = index - 1;
    for (int axis = 0; axis < 3 && index > 0; ++axis) {
      const std::size_t cube = rest % cubes_along(grid, axis);
      rest /= cubes_along(grid, axis);
      const auto start_of = [&](std::size_t wanted) {
        auto start = static_cast<std::size_t>(static_cast<double>(wanted) * kCubeSide / grid.spacing[axis]);
        while (cube_along(grid, axis, start) < wanted) ++start;
        while (start > 0 && cube_along(grid, axis, start - 1) >= wanted) --start;
        return std::min(start, grid.extent[axis]);
      };
      first[axis] = start_of(cube);
      extent[axis] = start_of(cube + 1) - first[axis];
    }
  }

  /// The grid's index of a voxel that is counted from the region's corner.
  [[nodiscard]] WARPMARK_SHARED std::size_t voxel(const Grid& grid, std::size_t x, std::size_t y,
                                                  std::size_t z) const {
    return ((first[2] + z) * grid.extent[1] + first[1] + y) * grid.extent[0] + first[0] + x;
  }

  std::array<std::size_t, 3> first{};
  std::array<std::size_t, 3> extent;
};

/// How many of `unmasked` peaks may exceed one that is at or above their 90th percentile.
WARPMARK_SHARED std::size_t allowed_above(std::size_t unmasked) { return (unmasked - 1) / 10; }

/// Orders voxels by score, and the lowest first among equals. Zero is no voxel.
using Rank = std::uint64_t;
inline constexpr std::size_t kMostRankedVoxels = std::size_t{1} << 31;

WARPMARK_SHARED Rank rank_of(std::size_t voxel, float score) {
  std::uint32_t bits = 0;
  memcpy(&bits, &score, sizeof bits);
  return score > 0 ? Rank{bits} << 32 | (kMostRankedVoxels - voxel) : 0;
}

inline std::size_t voxel_of(Rank rank) { return kMostRankedVoxels - static_cast<std::uint32_t>(rank); }

/// A region's arteries, best first.
using Picks = std::array<Rank, 3>;

void reference_traits(const Scan& scan, Traits* traits);
void cpu_traits(const Scan& scan, Traits* traits);

/// Each fills `traits`, and the picks of as many regions as there is room for.
void reference_picks(const Scan& scan, Traits* traits, std::span<Picks> picks);
void cpu_picks(const Scan& scan, Traits* traits, std::span<Picks> picks);

/// Writes the global AIF to the first row of `curves`. Each cube that has an artery gets a site and a further
/// row, and the rest are zeroed. Returns false if there is no artery.
[[nodiscard]] bool average_arteries(const Scan& scan, bool smooth, std::span<const Picks> picks,
                                    std::span<float> curves, std::span<Site> sites);

/// One curve in double precision, a sample at a time.
struct Curve {
  Curve(const Conversion& conversion, std::span<const float> samples);

  void smooth();
  /// By the trapezoidal rule.
  [[nodiscard]] double area() const;
  [[nodiscard]] double absolute_sum() const;
  /// Whether the area is clearly positive, as an AIF's must be.
  [[nodiscard]] bool has_bolus() const;

  Status status;
  std::vector<double> values;
};

Status status_of(const Conversion& conversion, std::span<const float> samples);

}  // namespace warpmark::perfusion
