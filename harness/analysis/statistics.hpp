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
/// The value that has about `share` of the others below it.
double percentile(std::vector<double> values, double share);

/// The standard deviation of a sample of at least 2.
double deviation(const std::vector<double>& values);

/// How many deviations a variable exceeds with probability `tail`.
double student_score(double tail, double freedom);
/// The inverse of `student_score`.
double student_tail(double score, double freedom);

/// For the median of many samples of any distribution, from order statistics. Needs at least 6.
std::optional<Interval> rank_interval(std::vector<double> samples);

/// The deviation of the logarithms of some times. Needs at least 2.
std::optional<double> scatter_of(const std::vector<double>& seconds);
double median_error(double scatter, std::size_t count);

/// For the median of a few processes' times, taken as log-normal. Needs at least 2.
std::optional<Interval> process_interval(const std::vector<double>& medians);

}  // namespace warpmark
