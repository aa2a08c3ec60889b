#pragma once

#include <optional>
#include <vector>

namespace warpmark {

/// A 95% confidence interval.
struct Interval {
  double low = 0;
  double high = 0;

  /// Half the width, relative to the middle.
  [[nodiscard]] double spread() const { return (high - low) / (high + low); }
};

/// `values` must not be empty.
double median(std::vector<double> values);

/// For the median of many samples of any distribution, from order statistics. Needs at least 6.
std::optional<Interval> rank_interval(std::vector<double> samples);

/// For the median of a few processes' times, taken as log-normal. Needs at least 2.
std::optional<Interval> process_interval(const std::vector<double>& medians);

}  // namespace warpmark
