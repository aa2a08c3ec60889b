#include "harness/analysis/gate.hpp"

#include <algorithm>

#include "harness/analysis/difference.hpp"
#include "tests/harness/simulated_nights.hpp"
#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

using testing::ElementsAre;

const GateRules kRules{std::log(1.02)};

/// Normal noise of 1% around levels, each given as a length and a logarithm.
std::vector<double> series_of(std::initializer_list<std::pair<int, double>> levels, std::uint64_t seed = 0) {
  Noise noise(seed);
  std::vector<double> values;
  for (const auto& [nights, level] : levels) {
    for (int i = 0; i < nights; ++i) values.push_back(level + 0.01 * noise.normal());
  }
  return values;
}

std::vector<std::size_t> steps_in(const std::vector<double>& values) {
  std::vector<std::size_t> steps;
  for (const Level& level : find_levels(values).levels) steps.push_back(level.first);
  return {steps.begin() + 1, steps.end()};
}

TEST(Steps, OneStepDoesNotHideTheNext) {
  EXPECT_THAT(steps_in(series_of({{40, 0}, {30, 1}, {30, 1.06}, {5, 0.5}})), ElementsAre(40, 70, 100));
}

TEST(Steps, OutliersAndFlatOrTinySeriesHaveNone) {
  std::vector<double> values = series_of({{100, 0}});
  values[30] = values[31] = values[70] = 3;
  EXPECT_THAT(steps_in(values), ElementsAre());
  EXPECT_THAT(steps_in(std::vector(50, 1.0)), ElementsAre());
  EXPECT_THAT(steps_in({1}), ElementsAre());
}

TEST(Steps, FindsTheSmallestStepOfAnExactSeries) {
  std::vector values(30, 1.0);
  std::fill(values.begin() + 11, values.end(), 1.00001);
  EXPECT_THAT(steps_in(values), ElementsAre(11));
}

TEST(Gate, StaysRedUntilTheChangeIsRevertedOrAccepted) {
  const std::vector<double> values = series_of({{30, 0}, {60, 0.1}, {5, 0}});
  const auto judged = [&](std::ptrdiff_t nights, std::size_t accepted = 0) {
    return judge_newest({.values = {values.begin(), values.begin() + nights}, .accepted = accepted}, kRules);
  };
  EXPECT_EQ(judged(30).outcome, Outcome::same);
  EXPECT_TRUE(judged(31).is_suspect);
  for (int nights = 33; nights <= 90; ++nights) {
    EXPECT_EQ(judged(nights).outcome, Outcome::slower) << nights;
    EXPECT_EQ(judged(nights).first_bad, 30) << nights;
    EXPECT_NE(judged(nights, 30).outcome, Outcome::slower) << nights;
  }
  for (int nights = 91; nights <= 95; ++nights) EXPECT_NE(judged(nights).outcome, Outcome::slower) << nights;
}

TEST(Gate, HoldsOnToAGainAndCatchesADoublingAtOnce) {
  EXPECT_EQ(judge_newest({series_of({{30, 0}, {1, -0.2}})}, kRules).outcome, Outcome::faster);
  EXPECT_EQ(judge_newest({series_of({{30, 0}, {20, -0.2}, {6, 0}})}, kRules).outcome, Outcome::slower);
  for (const int nights : {1, 3, 30}) {
    EXPECT_EQ(judge_newest({series_of({{nights, 0}, {1, std::log(2)}})}, kRules).outcome, Outcome::slower)
        << nights;
  }
}

TEST(Gate, AConfirmedSlowdownNeverBecomesAShortHistorysLevel) {
  EXPECT_EQ(judge_newest({.values = series_of({{2, 0}, {40, 0.3}}), .slow_since = 2}, kRules).outcome,
            Outcome::slower);
}

TEST(Gate, CatchesDrift) {
  std::vector<double> values = series_of({{140, 0}});
  for (std::size_t i = 40; i < values.size(); ++i) values[i] += 0.0015 * static_cast<double>(i - 40);
  EXPECT_EQ(judge_newest({values}, kRules).outcome, Outcome::slower);
}

TEST(Gate, MeasuringAgainConfirmsClearsOrBlamesTheMachine) {
  const Judgement suspect = judge_newest({series_of({{30, 0}, {1, 0.08}})}, kRules);
  const auto after = [&](std::size_t count, Pass pass) {
    return judge_passes(suspect, std::vector(count, pass), kRules);
  };
  EXPECT_EQ(after(1, {0.005}), Outcome::same);
  EXPECT_EQ(after(1, {0.08}), std::nullopt);
  EXPECT_EQ(after(3, {0.08}), Outcome::slower);
  EXPECT_EQ(after(3, {0.08, 0.07}), Outcome::inconclusive);
}

TEST(Gate, TheFastestSamplesSeeThroughABusyMachine) {
  constexpr double kScatter = 0.14;
  const Judgement suspect =
      judge_fastest({{0, 0, 0.01, 0.02, 0.07, 0.01, 0.05, 0.05, 0.03, 0, 0.25}}, kScatter, kRules);
  ASSERT_TRUE(suspect.is_suspect);
  std::vector<Pass> passes(kMostPasses, {0.2, 0, kScatter});
  passes[3].excess = std::log(1.2);
  EXPECT_EQ(judge_fastest_passes(suspect, std::span(passes).first(3), kRules), std::nullopt);
  EXPECT_EQ(judge_fastest_passes(suspect, passes, kRules), Outcome::slower);
  passes[3].excess = 0.02;
  EXPECT_EQ(judge_fastest_passes(suspect, passes, kRules), Outcome::same);
}

/// Returns whether the case is red on one more night.
bool live_a_night(Track& track, Noise& noise, double size, double step, const GateRules& rules) {
  const auto value = [&](double deviations) {
    return std::log1p(size * deviations) + std::log1p(size * step);
  };
  track.values.push_back(value(noise.next_night()));
  track.process_noise = 1.6 * size;
  const Judgement judged = judge_newest(track, rules);
  std::optional<Outcome> outcome = judged.is_suspect ? std::nullopt : std::optional(Outcome::same);
  for (std::vector<Pass> passes; !outcome; outcome = judge_passes(judged, passes, rules)) {
    passes.push_back({value(noise.again()) - judged.baseline, size * noise.normal()});
  }
  if (outcome == Outcome::same) track.slow_since.reset();
  if (outcome == Outcome::slower && !judged.is_in_levels) track.slow_since = judged.first_bad;
  return outcome == Outcome::slower;
}

/// Of 200 nights, those on which any of 500 unchanged cases is red.
std::ptrdiff_t red_nights(std::uint64_t suite) {
  constexpr std::uint64_t kCases = 500;
  std::array<bool, 200> is_red{};
#pragma omp parallel for schedule(dynamic)
  for (std::uint64_t seed = suite * kCases; seed < (suite + 1) * kCases; ++seed) {
    Noise noise(seed);
    Track track;
    for (bool& night : is_red) {
      if (!live_a_night(track, noise, Noise::size_for(seed), 0, {kRules.least_effect, kCases})) continue;
#pragma omp atomic write
      night = true;
    }
  }
  return std::ranges::count(is_red, true);
}

TEST(Gate, ALargeSuiteCatchesMostEightSigmaStepsTheFirstNight) {
  int caught = 0;
  for (std::uint64_t seed = 0; seed < 240; ++seed) {
    Noise noise(seed);
    Track track;
    for (int night = 0; night <= 40; ++night) {
      const bool is_red =
          live_a_night(track, noise, Noise::size_for(seed), night == 40 ? 8 : 0, {kRules.least_effect, 500});
      caught += is_red && night == 40 ? 1 : 0;
    }
  }
  EXPECT_GT(caught, 180);
}

// It takes minutes. --gtest_also_run_disabled_tests runs it.
TEST(Gate, DISABLED_AnUnchangedSuiteIsRedOnAtMostOneNightInFifty) {
  constexpr std::uint64_t kSuites = 20;
  std::ptrdiff_t red = 0;
  for (std::uint64_t suite = 0; suite < kSuites; ++suite) red += red_nights(1000 + suite);
  fmt::print("{} red nights of {}\n", red, 200 * kSuites);
  EXPECT_LE(50 * red, 200 * kSuites);
}

TEST(Difference, MatchesWelchsTest) {
  // SciPy's ttest_ind_from_stats, with each deviation widened by the root of pi / 2.
  const Difference difference = difference_of({0, 5, 0.02}, {0.05, 8, 0.04}).value_or(Difference{});
  EXPECT_NEAR(difference.p_value(), 0.0367850, 1e-6);
}

TEST(Difference, ControlsFalseDiscoveries) {
  EXPECT_NEAR(discovery_limit({0.9, 0.02, 0.001, 0.04}), 0.025, 1e-15);
  EXPECT_LT(discovery_limit({0.9, 0.03}), 0);
}

TEST(Difference, LookingAgainAndAgainRarelyFindsOneThatIsNotThere) {
  constexpr int kTrials = 1000;
  constexpr std::size_t kPairs = 50;
  int wrong = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    Noise noise(trial);
    std::vector<double> differences;
    for (bool found = false; !found && differences.size() < kPairs; wrong += found ? 1 : 0) {
      differences.push_back(noise.next_night() - noise.next_night());
      const std::optional<double> risk = risk_of_look(differences.size(), 1, differences.size() == kPairs);
      found = risk && paired_difference(differences).p_value() < *risk;
    }
  }
  EXPECT_LE(20 * wrong, kTrials);
}

}  // namespace
}  // namespace warpmark::test
