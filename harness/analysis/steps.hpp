// Finds where a series moves to a new level, among outliers, skew and noise that lasts several nights. Values
// are logarithms of times, oldest first.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace warpmark {

using Values = std::span<const double>;

/// A level must last this long.
inline constexpr std::size_t kShortestLevel = 4;

struct Level {
  std::size_t first = 0;
  std::size_t end = 0;
  /// The median.
  double value = 0;

  [[nodiscard]] std::size_t size() const { return end - first; }
};

struct Levels {
  /// They cover the series, in order.
  std::vector<Level> levels;
  /// What the changes from one night to the next imply for a night's deviation. Drift does not widen it.
  double night_to_night = 0;
  /// The deviation of a night from its level. Steps and outliers do not widen it.
  double noise = 0;
  /// Between one night's deviation and the next's; never negative.
  double correlation = 0;

  /// How much the correlation widens the error of a mean over many nights.
  [[nodiscard]] double long_run_factor() const { return std::sqrt((1 + correlation) / (1 - correlation)); }
};

/// `values` must not be empty.
Levels find_levels(Values values);

}  // namespace warpmark
