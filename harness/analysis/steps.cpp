// Cuts the series generously by optimal partitioning, drops the weakest cut until all stand a test, and then
// places each again by the likelihood of the series' own noise. The thresholds come from simulated series.
#include "harness/analysis/steps.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <tuple>
#include <utility>

#include "harness/analysis/statistics.hpp"

namespace warpmark {
namespace {

/// In deviations. A value further than this from its level counts as an outlier.
constexpr double kOutlier = 3;

/// A deviation from the 80th percentile of sizes, which unlike the median sees a second mode.
double robust_deviation(const std::vector<double>& sizes) {
  constexpr double kNormalPercentile = 1.2816;
  return sizes.empty() ? 0 : percentile(sizes, 0.8) / kNormalPercentile;
}

double night_to_night_noise(Values values) {
  std::vector<double> changes;
  for (std::size_t i = 1; i < values.size(); ++i) changes.push_back(std::abs(values[i] - values[i - 1]));
  const double typical = robust_deviation(changes) / std::numbers::sqrt2;
  if (typical > 0) return typical;
  // A coarse timer repeats its readings, so that only the few changes show the noise.
  const double squares = std::inner_product(changes.begin(), changes.end(), changes.begin(), 0.0);
  return std::max(std::sqrt(squares / static_cast<double>(2 * values.size())), 1e-12);
}

Values part(Values values, const Level& level) { return values.subspan(level.first, level.size()); }

Level level_of(Values values, std::size_t first, std::size_t end) {
  return {first, end,
          median({values.begin() + static_cast<std::ptrdiff_t>(first),
                  values.begin() + static_cast<std::ptrdiff_t>(end)})};
}

/// A grid of the levels that the series dwells near, fine enough for its noise.
std::vector<double> candidate_levels(Values values, double noise) {
  constexpr std::size_t kMost = 200;
  std::vector<double> dwelt;
  for (std::size_t i = 2; i < values.size(); ++i) {
    const auto [low, high] = std::minmax(values[i - 2], values[i - 1]);
    dwelt.push_back(std::clamp(values[i], low, high));
  }
  std::ranges::sort(dwelt);
  for (int doublings = 0; doublings == 0 || dwelt.size() > kMost; ++doublings) {
    const double spacing = std::ldexp(noise / 5, doublings);
    std::size_t kept = 1;
    for (const double value : dwelt) {
      if (value >= dwelt[kept - 1] + spacing) dwelt[kept++] = value;
    }
    dwelt.resize(kept);
  }
  return dwelt;
}

/// Minimises squared deviations, capped at an outlier's, plus a price for each level.
std::vector<Level> partition(Values values, double noise) {
  const std::size_t count = values.size();
  if (count < 2 * kShortestLevel) return {level_of(values, 0, count)};
  const double price = 2 * std::log(static_cast<double>(count));
  constexpr double kNever = std::numeric_limits<double>::infinity();
  struct Candidate {
    double value;
    /// Of the best partition so far that ends on this level, and where that level starts.
    double cost = kNever;
    std::size_t first = 0;
    std::array<double, kShortestLevel> losses{};
  };
  std::vector<Candidate> candidates;
  for (const double value : candidate_levels(values, noise)) candidates.push_back({value});

  std::vector<double> least(count + 1, kNever);
  std::vector<std::size_t> last_start(count + 1);
  least[0] = 0;
  for (std::size_t end = 1; end <= count; ++end) {
    const double opening = end < kShortestLevel ? kNever : least[end - kShortestLevel] + price;
    for (Candidate& each : candidates) {
      const double deviation = (values[end - 1] - each.value) * (1 / noise);
      each.cost += each.losses[end % kShortestLevel] = std::min(deviation * deviation, kOutlier * kOutlier);
      if (const double fresh = std::accumulate(each.losses.begin(), each.losses.end(), opening);
          fresh < each.cost) {
        each.cost = fresh;
        each.first = end - kShortestLevel;
      }
      if (each.cost >= least[end]) continue;
      least[end] = each.cost;
      last_start[end] = each.first;
    }
  }
  std::vector<Level> levels;
  for (std::size_t end = count; end > 0; end = last_start[end])
    levels.push_back(level_of(values, last_start[end], end));
  std::ranges::reverse(levels);
  return levels;
}

std::vector<double> residuals(Values values, const std::vector<Level>& levels) {
  std::vector<double> found(values.begin(), values.end());
  for (const Level& level : levels) {
    for (std::size_t i = level.first; i < level.end; ++i) found[i] -= level.value;
  }
  return found;
}

/// Without outliers' pull a mean is more exact than the median, and placing a small step needs that.
Level by_mean(Values values, Level level, double noise) {
  double pull = 0;
  for (const double value : part(values, level))
    pull += std::abs(value - level.value) < kOutlier * noise ? value - level.value : 0;
  level.value += pull / static_cast<double>(level.size());
  return level;
}

void describe_noise(Values values, Levels& found) {
  std::vector<double> left = residuals(values, found.levels);
  std::vector<double> sizes(left.size());
  std::ranges::transform(left, sizes.begin(), [](double value) { return std::abs(value); });
  found.noise = std::max(found.night_to_night, robust_deviation(sizes));
  // In a short series one or two outliers reach that percentile, so the median sets a limit.
  constexpr std::size_t kShortSeries = 16;
  if (sizes.size() < kShortSeries && median(sizes) > 0)
    found.noise = std::min(found.noise, 5 * median(sizes));
  for (double& value : left) value = std::clamp(value, -kOutlier * found.noise, kOutlier * found.noise);
  const double mean = std::reduce(left.begin(), left.end()) / static_cast<double>(left.size());
  for (double& value : left) value -= mean;
  const double squares = std::inner_product(left.begin(), left.end(), left.begin(), 0.0);
  const double lagged = std::inner_product(left.begin() + 1, left.end(), left.begin(), 0.0);
  // Chance alone gives a small correlation, and fitting levels hides some of a real one.
  const double seen = squares > 0 ? lagged / squares : 0;
  found.correlation = seen > 0.2 ? std::min(seen + 0.03, 0.9) : 0;
}

/// Mann and Whitney's z.
double rank_score(Values first, Values second) {
  if (second.size() < first.size()) std::swap(first, second);
  std::vector<double> sorted(first.begin(), first.end());
  std::ranges::sort(sorted);
  double lead = 0;
  for (const double value : second) {
    const auto [low, high] = std::ranges::equal_range(sorted, value);
    lead += static_cast<double>((low - sorted.begin()) - (sorted.end() - high));
  }
  const auto m = static_cast<double>(first.size());
  const auto n = static_cast<double>(second.size());
  return std::abs(lead) / std::sqrt(m * n * (m + n + 1) / 3);
}

/// The root of the likelihood ratio of two levels against one, each with the correlation that suits it best.
/// Under correlated noise this is keener than ranks, but it needs longer levels.
double likelihood_score(Values values, const Level& before, const Level& after, double noise) {
  constexpr std::size_t kShortest = 8;
  constexpr std::size_t kShortestPair = 40;
  const std::size_t count = before.size() + after.size();
  if (std::min(before.size(), after.size()) < kShortest || count < kShortestPair) return 0;
  const std::array means{by_mean(values, before, noise).value, by_mean(values, after, noise).value};
  const double common =
      std::lerp(means[0], means[1], static_cast<double>(after.size()) / static_cast<double>(count));
  const auto unexplained = [&](bool as_one_level) {
    double squares = 0;
    double lagged = 0;
    double last = 0;
    for (std::size_t i = before.first; i < after.end; ++i) {
      const double mean = means[i < after.first ? 0 : 1];
      const double left = std::clamp(values[i] - mean, -kOutlier * noise, kOutlier * noise) +
                          (as_one_level ? mean - common : 0);
      squares += left * left;
      lagged += left * std::exchange(last, left);
    }
    return std::max(lagged > 0 ? squares - lagged * lagged / squares : squares, 1e-300);
  };
  return std::sqrt(
      std::max(0.0, static_cast<double>(count) * std::log(unexplained(true) / unexplained(false))));
}

/// Ranks saturate on short levels, so the gap between them counts too.
double clear_gap(Values values, const Level& before, const Level& after) {
  const auto edge = [&](const Level& level, const Level& other) {
    return percentile({part(values, level).begin(), part(values, level).end()},
                      level.value > other.value ? 0.2 : 0.8);
  };
  return (edge(after, before) - edge(before, after)) * (after.value > before.value ? 1 : -1);
}

struct Evidence {
  double by_rank = 0;
  double by_likelihood = 0;
  double gap = 0;
};

/// At 1 step `i` stands.
double strength(const Evidence& evidence, const Levels& found, std::size_t i) {
  constexpr double kClearGap = 4;
  // A short level has more places in which to arise by chance, and so has a second step.
  const std::vector<Level>& levels = found.levels;
  const double places = static_cast<double>(levels.back().end) /
                        static_cast<double>(std::min(levels[i].size(), levels[i + 1].size()));
  const double needed = 3.25 + 0.4 * std::sqrt(std::log(places)) + (levels.size() > 2 ? 1.2 : 0);
  return std::max({evidence.by_rank / found.long_run_factor() / needed,
                   evidence.by_likelihood / (1.03 * needed), evidence.gap / (kClearGap * found.noise)});
}

void drop_weak_steps(Values values, Levels& found) {
  std::vector<Level>& levels = found.levels;
  const auto score_at = [&](std::size_t i) {
    return Evidence{rank_score(part(values, levels[i]), part(values, levels[i + 1])),
                    likelihood_score(values, levels[i], levels[i + 1], found.noise),
                    clear_gap(values, levels[i], levels[i + 1])};
  };
  describe_noise(values, found);
  std::vector<Evidence> scores;
  for (std::size_t i = 0; i + 1 < levels.size(); ++i) scores.push_back(score_at(i));
  for (std::size_t stale = 0;;) {
    // The noise changes little with one merger of many, and describing it takes the whole series.
    const bool is_fresh = stale == 0 || 4 * stale > levels.size();
    if (is_fresh) describe_noise(values, found);
    stale = is_fresh ? 1 : stale + 1;
    std::size_t weakest = scores.size();
    double least = 1;
    for (std::size_t i = 0; i < scores.size(); ++i) {
      const double each = strength(scores[i], found, i);
      if (each < least) std::tie(least, weakest) = std::pair{each, i};
    }
    if (weakest == scores.size()) {
      if (is_fresh) return;
      stale = 0;
      continue;
    }
    const auto at = static_cast<std::ptrdiff_t>(weakest);
    levels[weakest] = level_of(values, levels[weakest].first, levels[weakest + 1].end);
    levels.erase(levels.begin() + at + 1);
    scores.erase(scores.begin() + at);
    if (weakest > 0) scores[weakest - 1] = score_at(weakest - 1);
    if (weakest < scores.size()) scores[weakest] = score_at(weakest);
  }
}

/// The likelihood of a night's deviation given the last one's, from a smoothed histogram of the series' own.
class NoiseModel {
 public:
  NoiseModel(Values values, const Levels& found) : noise_(found.noise), memory_(found.correlation) {
    const std::vector<double> left = residuals(values, found.levels);
    const double width = 0.4 * kBinsPerDeviation * std::pow(200.0 / static_cast<double>(left.size()), 0.2);
    std::array<double, kBins> counts{};
    for (std::size_t i = 1; i < left.size(); ++i) ++counts[bin(left[i - 1], left[i])];
    for (std::size_t to = 0; to < kBins; ++to) {
      double density = kLeastDensity;
      for (std::size_t from = 0; from < kBins; ++from) {
        const double distance = (static_cast<double>(from) - static_cast<double>(to)) / width;
        if (counts[from] > 0 && std::abs(distance) < 4)
          density += counts[from] * std::exp(-distance * distance / 2);
      }
      log_density_[to] = std::log(density);
    }
  }

  [[nodiscard]] double log_likelihood(double last, double now) const { return log_density_[bin(last, now)]; }

 private:
  static constexpr double kBinsPerDeviation = 16;
  static constexpr std::size_t kBins = 192;
  static constexpr double kLeastDensity = 0.1;

  [[nodiscard]] std::size_t bin(double last, double now) const {
    const double news = (now - memory_ * std::clamp(last, -kOutlier * noise_, kOutlier * noise_)) / noise_;
    return static_cast<std::size_t>(std::clamp(news * kBinsPerDeviation + kBins / 2.0, 0.0, kBins - 1.0));
  }

  double noise_;
  double memory_;
  std::array<double, kBins> log_density_{};
};

/// Where the place is in doubt, takes the middle of the likeliest week and not the likeliest night.
std::size_t place_step(Values values, const Level& before, const Level& after, const NoiseModel& model) {
  constexpr std::ptrdiff_t kNear = 3;
  const std::size_t earliest = before.first + kShortestLevel;
  const auto likelihood = [&](std::size_t i, const Level& last, const Level& now) {
    return model.log_likelihood(values[i - 1] - last.value, values[i] - now.value);
  };
  std::vector<double> weights;
  double lead = 0;
  for (std::size_t i = earliest; i + kShortestLevel <= after.end; ++i) {
    // Between two levels far apart, a value that fits neither belongs to the nearer.
    const double nearer =
        1e-3 * (std::abs(values[i] - after.value) < std::abs(values[i] - before.value) ? -1 : 1);
    weights.push_back(lead + likelihood(i, before, after) - likelihood(i, after, after));
    lead += likelihood(i, before, before) - likelihood(i, after, after) + nearer;
  }
  const double most = std::ranges::max(weights);
  for (double& weight : weights) weight = std::exp(weight - most);
  std::ptrdiff_t best = 0;
  double best_mass = 0;
  for (std::ptrdiff_t i = 0; i < std::ssize(weights); ++i) {
    const double mass =
        std::accumulate(weights.begin() + std::max(i, kNear) - kNear,
                        weights.begin() + std::min(i + kNear + 1, std::ssize(weights)), 0.02 * weights[i]);
    if (mass > best_mass) std::tie(best_mass, best) = std::pair{mass, i};
  }
  return earliest + best;
}

void place_steps(Values values, Levels& found) {
  if (found.levels.size() < 2) return;
  Levels means = found;
  for (Level& level : means.levels) level = by_mean(values, level, found.noise);
  const NoiseModel model(values, means);
  for (std::size_t i = 1; i < found.levels.size(); ++i) {
    Level& before = found.levels[i - 1];
    Level& after = found.levels[i];
    const std::size_t place =
        place_step(values, by_mean(values, before, found.noise), by_mean(values, after, found.noise), model);
    before = level_of(values, before.first, place);
    after = level_of(values, place, after.end);
  }
}

/// Cuts each level where its halves differ most, which merging the weakest first can have passed over.
void cut_levels(Values values, Levels& found) {
  std::vector<Level> halves;
  for (const Level& level : found.levels) {
    const auto deviation = [&](std::size_t i) {
      return std::clamp(values[i] - level.value, -2 * found.noise, 2 * found.noise);
    };
    const auto count = static_cast<double>(level.size());
    double mean = 0;
    for (std::size_t i = level.first; i < level.end; ++i) mean += deviation(i) / count;
    std::size_t cut = level.first;
    double best = 0;
    double sum = 0;
    for (std::size_t i = level.first + 1; i + kShortestLevel <= level.end; ++i) {
      sum += deviation(i - 1) - mean;
      const double contrast = sum * sum / static_cast<double>((i - level.first) * (level.end - i));
      if (i >= level.first + kShortestLevel && contrast > best) std::tie(best, cut) = std::pair{contrast, i};
    }
    if (cut > level.first) halves.push_back(level_of(values, level.first, cut));
    halves.push_back(level_of(values, cut, level.end));
  }
  found.levels = std::move(halves);
}

}  // namespace

Levels find_levels(Values values) {
  const double night_to_night = night_to_night_noise(values);
  Levels found{partition(values, night_to_night), night_to_night};
  drop_weak_steps(values, found);
  cut_levels(values, found);
  drop_weak_steps(values, found);
  // The first placing sharpens the picture of the noise for the second.
  place_steps(values, found);
  place_steps(values, found);
  return found;
}

}  // namespace warpmark
