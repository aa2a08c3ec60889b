#include "harness/analysis/statistics.hpp"

#include <numeric>
#include <random>

#include "harness/measure/stopping_rules.hpp"
#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

TEST(Statistics, RankIntervalMatchesTheSignTestTable) {
  const auto ends = [](std::size_t count) {
    std::vector<double> ranks(count);
    std::iota(ranks.rbegin(), ranks.rend(), 1);
    const Interval interval = rank_interval(ranks).value_or(Interval{});
    return std::pair{interval.low, interval.high};
  };
  EXPECT_EQ(ends(5), std::pair(0.0, 0.0));
  EXPECT_EQ(ends(6), std::pair(1.0, 6.0));
  EXPECT_EQ(ends(10), std::pair(2.0, 9.0));
  EXPECT_EQ(ends(100), std::pair(40.0, 61.0));
}

TEST(Statistics, ProcessIntervalCoversTheTrueMedian) {
  constexpr int kTrials = 4000;
  std::mt19937 random(1);
  std::lognormal_distribution<double> time(0, 0.05);
  for (const int processes : {2, 3, 7}) {
    int covered = 0;
    for (int trial = 0; trial < kTrials; ++trial) {
      std::vector<double> medians(processes);
      for (double& value : medians) value = time(random);
      const Interval interval = process_interval(medians).value_or(Interval{});
      covered += interval.low <= 1 && interval.high >= 1 ? 1 : 0;
    }
    EXPECT_NEAR(covered, 0.96 * kTrials, 0.02 * kTrials) << processes;
  }
  EXPECT_FALSE(process_interval({1.0}));
}

TEST(StoppingRules, SamplingEndsEarlyOnlyWhenTheMedianIsKnown) {
  const std::vector<double> steady(10, 1e-3);
  std::vector<double> noisy = steady;
  for (std::size_t i = 0; i < noisy.size(); i += 2) noisy[i] *= 1.2;
  EXPECT_TRUE(has_enough_samples(steady, 0.01, 1));
  EXPECT_FALSE(has_enough_samples({1e-3, 1e-3, 1e-3}, 0.01, 1));
  EXPECT_FALSE(has_enough_samples(noisy, 0.01, 1));
  EXPECT_TRUE(has_enough_samples(noisy, 1.0, 1));
}

TEST(StoppingRules, OneSampleIsEnoughOnlyIfItFillsTheBudgetItself) {
  EXPECT_TRUE(has_enough_samples({2.0}, 2.0, 1));
  EXPECT_FALSE(has_enough_samples({0.01}, 2.0, 1));
  EXPECT_FALSE(has_enough_samples({}, 2.0, 1));
}

TEST(StoppingRules, RoundsGoOnWhileProcessesDisagree) {
  const Budget budget{.least_rounds = 3, .most_rounds = 5, .case_seconds = 1};
  EXPECT_FALSE(has_enough_processes({1, 1}, 9, budget));
  EXPECT_TRUE(has_enough_processes({1, 1.001, 0.999}, 0, budget));
  EXPECT_FALSE(has_enough_processes({1, 1.1, 0.9}, 0, budget));
  EXPECT_TRUE(has_enough_processes({1, 1.1, 0.9}, 1, budget));
  EXPECT_TRUE(has_enough_processes({1, 1.1, 0.9, 1.2, 0.8}, 0, budget));
}

}  // namespace
}  // namespace warpmark::test
