#include "harness/analysis/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/binomial.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <cmath>
#include <numbers>

namespace warpmark {
namespace {

constexpr double kTail = 0.025;

}  // namespace

double median(std::vector<double> values) { return boost::math::statistics::median(values); }

double percentile(std::vector<double> values, double share) {
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, place);
  return *place;
}

double deviation(const std::vector<double>& values) {
  return std::sqrt(boost::math::statistics::sample_variance(values));
}

double student_score(double tail, double freedom) {
  return quantile(complement(boost::math::students_t(freedom), tail));
}

double student_tail(double score, double freedom) {
  return cdf(complement(boost::math::students_t(freedom), score));
}

std::optional<Interval> rank_interval(std::vector<double> samples) {
  const boost::math::binomial below_median(static_cast<double>(samples.size()), 0.5);
  if (cdf(below_median, 0) > kTail) return std::nullopt;
  // Boost rounds this quantile down, which keeps the coverage at 95% or more.
  const auto outside = static_cast<std::size_t>(quantile(below_median, kTail));
  std::ranges::sort(samples);
  return Interval{samples[outside], samples[samples.size() - 1 - outside]};
}

std::optional<double> scatter_of(const std::vector<double>& seconds) {
  if (seconds.size() < 2) return std::nullopt;
  std::vector<double> logarithms(seconds.size());
  std::ranges::transform(seconds, logarithms.begin(), [](double value) { return std::log(value); });
  return deviation(logarithms);
}

double median_error(double scatter, std::size_t count) {
  // A median's variance is at most pi / 2 times a mean's.
  return scatter * std::sqrt((count > 1 ? std::numbers::pi / 2 : 1) / static_cast<double>(count));
}

std::optional<Interval> process_interval(const std::vector<double>& medians) {
  const std::optional<double> scatter = scatter_of(medians);
  if (!scatter) return std::nullopt;
  const auto count = static_cast<double>(medians.size());
  const double factor = std::exp(median_error(*scatter, medians.size()) * student_score(kTail, count - 1));
  const double middle = median(medians);
  return Interval{middle / factor, middle * factor};
}

}  // namespace warpmark
