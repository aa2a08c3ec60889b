#include "harness/analysis/difference.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

namespace warpmark {
namespace {

/// No timer is better than this, whatever a few equal readings suggest.
constexpr double kLeastError = 1e-5;

}  // namespace

Interval Difference::interval(double risk) const {
  const double reach = error * student_score(risk / 2, freedom);
  return {value - reach, value + reach};
}

double Difference::p_value() const { return 2 * student_tail(std::abs(value) / error, freedom); }

Difference error_among(std::vector<double> changes) {
  constexpr Difference kWidest{0, 0.12 * std::numbers::sqrt2, 1000};
  constexpr std::size_t kFewest = 10;
  if (changes.size() < kFewest) return kWidest;
  for (double& change : changes) change = std::abs(change);
  // Few degrees of freedom allow for cases that are noisier than the rest.
  const Difference seen{0, std::max(0.005, percentile(changes, 0.8) / 1.2816), 5};
  return seen.error < kWidest.error / 2 ? seen : kWidest;
}

std::optional<Difference> difference_of(const Estimate& before, const Estimate& after) {
  const double value = after.value - before.value;
  if (!before.process_noise && !after.process_noise) return std::nullopt;
  const auto variance = [](const Estimate& side, const Estimate& other) {
    const double noise = std::max(kLeastError, side.process_noise.value_or(other.process_noise.value_or(0)));
    return std::pow(median_error(noise, side.processes), 2);
  };
  const double first = variance(before, after);
  const double second = variance(after, before);
  const auto freedom = [](const Estimate& side) { return static_cast<double>(side.processes - 1); };
  const double sum = first + second;
  return Difference{value, std::sqrt(sum),
                    before.process_noise && after.process_noise
                        ? sum * sum / (first * first / freedom(before) + second * second / freedom(after))
                        : std::max(freedom(before), freedom(after))};
}

Difference paired_difference(std::vector<double> differences) {
  std::ranges::sort(differences);
  const auto count = std::ssize(differences);
  const std::ptrdiff_t cut = count / 7;
  const auto kept = static_cast<double>(count - 2 * cut);
  const double value = std::reduce(differences.begin() + cut, differences.end() - cut) / kept;
  // Yuen's error, from the values with their tails pulled in.
  std::fill_n(differences.begin(), cut, differences[cut]);
  std::fill_n(differences.rbegin(), cut, differences[count - 1 - cut]);
  const double error =
      deviation(differences) * std::sqrt(static_cast<double>(count - 1) / (kept * (kept - 1)));
  return {value, std::max(error, kLeastError), kept - 1};
}

double discovery_limit(std::vector<double> p_values) {
  constexpr double kFalseShare = 0.05;
  std::ranges::sort(p_values);
  for (std::size_t rank = p_values.size(); rank > 0; --rank) {
    const double limit = kFalseShare * static_cast<double>(rank) / static_cast<double>(p_values.size());
    if (p_values[rank - 1] <= limit) return limit;
  }
  return -1;
}

Outcome outcome_of(double value, const Interval& interval, bool is_discovery, double least_effect) {
  if (is_discovery && std::abs(value) >= least_effect) return value > 0 ? Outcome::slower : Outcome::faster;
  return interval.low > -least_effect && interval.high < least_effect ? Outcome::same : Outcome::inconclusive;
}

std::optional<double> risk_of_look(std::size_t pairs, std::size_t figures, bool is_last) {
  constexpr double kRisk = 0.04;
  constexpr std::array<std::size_t, 10> kLooks{4, 6, 9, 14, 21, 35, 63, 126, 294, 700};
  if (pairs < 2 || (!is_last && !std::ranges::binary_search(kLooks, pairs))) return std::nullopt;
  return kRisk / 2 / static_cast<double>(figures * (is_last ? 1 : kLooks.size()));
}

}  // namespace warpmark
