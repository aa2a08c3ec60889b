#include "harness/measure/stopping_rules.hpp"

#include <numeric>

#include "harness/analysis/statistics.hpp"

namespace warpmark {

bool has_enough_samples(const std::vector<double>& samples, double elapsed, double budget_seconds) {
  constexpr std::size_t kFewest = 3;
  // Testing only now and then keeps the rule cheap, and gives a lucky streak fewer chances to end the
  // sampling.
  constexpr std::size_t kTestEvery = 10;
  constexpr std::size_t kMost = 300;
  constexpr double kPrecision = 0.005;
  if (samples.empty()) return false;
  if (elapsed >= budget_seconds) {
    return samples.size() >= kFewest || std::reduce(samples.begin(), samples.end()) >= budget_seconds;
  }
  if (samples.size() % kTestEvery != 0) return false;
  const std::optional<Interval> interval = rank_interval(samples);
  return samples.size() >= kMost || (interval && interval->spread() <= kPrecision);
}

bool has_enough_processes(const std::vector<double>& medians, double elapsed, const Budget& budget) {
  constexpr double kPrecision = 0.02;
  if (std::ssize(medians) < budget.least_rounds) return false;
  if (std::ssize(medians) >= budget.most_rounds || elapsed >= budget.case_seconds) return true;
  const std::optional<Interval> interval = process_interval(medians);
  return interval && interval->spread() <= kPrecision;
}

}  // namespace warpmark
