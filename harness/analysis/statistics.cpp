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

std::optional<Interval> rank_interval(std::vector<double> samples) {
  const boost::math::binomial below_median(static_cast<double>(samples.size()), 0.5);
  if (cdf(below_median, 0) > kTail) return std::nullopt;
  // Boost rounds this quantile down, which keeps the coverage at 95% or more.
  const auto outside = static_cast<std::size_t>(quantile(below_median, kTail));
  std::ranges::sort(samples);
  return Interval{samples[outside], samples[samples.size() - 1 - outside]};
}

std::optional<Interval> process_interval(const std::vector<double>& medians) {
  if (medians.size() < 2) return std::nullopt;
  std::vector<double> logarithms(medians.size());
  std::ranges::transform(medians, logarithms.begin(), [](double value) { return std::log(value); });
  const auto count = static_cast<double>(medians.size());
  // A median's variance is at most pi / 2 times a mean's.
  const double error =
      std::sqrt(std::numbers::pi / 2 * boost::math::statistics::sample_variance(logarithms) / count);
  const double factor = std::exp(error * quantile(boost::math::students_t(count - 1), 1 - kTail));
  const double middle = median(medians);
  return Interval{middle / factor, middle * factor};
}

}  // namespace warpmark
