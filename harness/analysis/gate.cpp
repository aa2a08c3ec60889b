#include "harness/analysis/gate.hpp"

#include <algorithm>
#include <cmath>

#include "harness/analysis/statistics.hpp"

namespace warpmark {
namespace {

/// A run of slow nights that is longer than this is left to the step detector.
constexpr std::size_t kLongestTail = 2 * kShortestLevel;
/// In deviations: a single night beyond this is worth measuring again.
constexpr double kSuspect = 2.5;

constexpr std::size_t kFewestPasses = 3;

double median_of(Values values) { return median({values.begin(), values.end()}); }

class Judge {
 public:
  Judge(const Track& track, const GateRules& rules)
      : track_(track), values_(track.values), newest_(values_.size() - 1), least_(rules.least_effect) {}

  Judgement judge() && {
    found_.first_bad = found_.level_start = newest_;
    if (newest_ == 0) return found_;
    if (track_.accepted >= newest_)
      return {.outcome = Outcome::same, .baseline = values_.back(), .level_start = newest_};
    tail_ = find_tail();
    describe_past();
    found_.excess = values_.back() - found_.baseline;
    found_.first_bad = found_.level_start = run_above(found_.baseline + found_.excess / 2);
    if (!has_recovered()) find_established_change();

    const double rise = values_.back() - recent_;
    const bool is_slower = found_.is_established || find_slow_tail();
    found_.is_suspect = is_slower || (found_.excess > 0.75 * least_ && rise > kSuspect * found_.noise) ||
                        (is_past_slower() && found_.excess > std::max(least_, kSuspect * found_.noise));
    const bool is_blind =
        !track_.process_noise && past_.size() < kShortestLevel && std::abs(found_.excess) > least_;
    found_.outcome = is_slower                                             ? Outcome::slower
                     : -found_.excess > std::max(least_, 4 * found_.noise) ? Outcome::faster
                     : found_.is_suspect || is_blind                       ? Outcome::inconclusive
                                                                           : Outcome::same;
    return found_;
  }

 private:
  /// Where the unbroken run of points above `floor` that ends with the newest starts.
  [[nodiscard]] std::size_t run_above(double floor) const {
    std::size_t first = newest_;
    while (first > track_.accepted + 1 && values_[first - 1] > floor) --first;
    return first;
  }

  /// The newest nights, if they are slow: too few to be a level, and not to be taken for noise either.
  [[nodiscard]] std::size_t find_tail() const {
    const Values lately = values_.subspan(track_.accepted, newest_ - track_.accepted)
                              .last(std::min(3 * kLongestTail, newest_ - track_.accepted));
    const double usual = percentile({lately.begin(), lately.end()}, 0.25);
    // One of them may be an outlier as well.
    const double typical =
        std::min(values_.back(), median_of(values_.last(std::min<std::size_t>(3, values_.size()))));
    const std::size_t first = run_above((usual + (typical - usual > least_ ? typical : values_.back())) / 2);
    return values_.back() - usual > least_ && newest_ - first < kLongestTail ? first : newest_;
  }

  void describe_past() {
    constexpr std::size_t kEnoughForNoise = 12;
    const Values before_accepted = values_.first(track_.accepted);
    past_ = values_.first(std::clamp(track_.slow_since.value_or(tail_), track_.accepted + 1, tail_))
                .subspan(track_.accepted);
    std::size_t witnesses = past_.size();
    if (past_.size() < std::min(kEnoughForNoise, before_accepted.size())) {
      witnesses = before_accepted.size();
      levels_ = find_levels(before_accepted);
      levels_.levels = {{0, past_.size(), median_of(past_)}};
    } else {
      levels_ = find_levels(past_);
    }
    // Correlated nights have shown less of their range than as many independent ones would have.
    const double noise = steadied(levels_.noise, witnesses) * (1 + levels_.correlation / 4);
    const auto error_of = [&](const Level& level) {
      return noise * levels_.long_run_factor() / std::sqrt(static_cast<double>(level.size()));
    };
    best_ = *std::ranges::min_element(levels_.levels, {},
                                      [&](const Level& level) { return level.value + 2 * error_of(level); });
    const Level& last = levels_.levels.back();
    recent_ = last.value;
    found_.nights = witnesses;
    found_.baseline = best_.value;
    found_.noise = std::hypot(noise, error_of(last));
    const Values lately = past_.subspan(last.first);
    found_.downward_noise = lately.size() < 2 * kShortestLevel
                                ? found_.noise
                                : last.value - percentile({lately.begin(), lately.end()}, 0.16);
    // Correlation is hard to see in a short series, so a verdict assumes some.
    step_error_ =
        std::hypot(error_of(best_), error_of(last)) * std::max(1.0, 1.6 / levels_.long_run_factor());
  }

  /// A few nights show their noise poorly, so they are weighed against a cautious guess that fades as they
  /// grow.
  [[nodiscard]] double steadied(double noise, std::size_t nights) const {
    constexpr double kLeast = 0.001;
    constexpr double kUnknownNoise = 0.05;
    const double guess =
        std::max(3 * kLeast, track_.process_noise ? 0.7 * *track_.process_noise : kUnknownNoise);
    const auto seen = static_cast<double>(nights - 1);
    const double trust = std::min(1.0, seen / 8);
    const double blend = std::sqrt(trust * noise * noise + (1 - trust) * guess * guess);
    return std::max(kLeast, blend * (1 + 2 / (seen + 8)));
  }

  /// Machines wander by a few deviations for weeks, so a step of that size needs more evidence than a larger
  /// one.
  [[nodiscard]] bool is_past_slower() const {
    const double needed = std::clamp(5 * found_.noise, 5 * step_error_, 8 * step_error_);
    return recent_ - best_.value > std::max(least_, needed * (1 + levels_.correlation / 2));
  }

  [[nodiscard]] bool has_recovered() const { return recent_ - values_.back() > 3 * found_.noise; }

  void find_established_change() {
    if (track_.slow_since) {
      const double so_far = median_of(values_.first(newest_).subspan(*track_.slow_since)) - found_.baseline;
      found_.is_established = found_.excess > std::max({0.75 * least_, so_far / 2, 4 * found_.noise});
      if (found_.is_established) found_.first_bad = std::min(found_.first_bad, *track_.slow_since);
    }
    if (!is_past_slower()) return find_drift();
    found_.is_established = found_.is_in_levels = true;
    auto level = levels_.levels.rbegin();
    if (values_.back() - recent_ < kSuspect * found_.noise || values_.back() - recent_ < least_) {
      found_.level_start = track_.accepted + level->first;
      found_.excess = recent_ - found_.baseline;
    } else {
      found_.level_start = run_above((recent_ + values_.back()) / 2);
    }
    while (level[1].value > best_.value + least_ / 2 && level[1].first > best_.first) ++level;
    found_.first_bad = track_.accepted + level->first;
  }

  /// A slope has no steps, and passes for correlated noise. So it is measured against the change between
  /// nights.
  void find_drift() {
    constexpr std::size_t kWindow = 8;
    constexpr double kScore = 9;
    if (past_.size() < 2 * kWindow) return;
    double lowest = median_of(past_.first(kWindow));
    for (std::size_t first = kWindow; first + kWindow <= past_.size(); first += kWindow) {
      lowest = std::min(lowest, median_of(past_.subspan(first, kWindow)));
    }
    const double noise = steadied(levels_.night_to_night, past_.size());
    const double lately = median_of(values_.last(kWindow));
    const double needed = std::max(least_, kScore * noise);
    if (lately - lowest <= needed || values_.back() - lowest <= needed / 2 ||
        median_of(past_.last(kWindow)) - lowest <= needed / 2)
      return;
    found_.is_established = found_.is_in_levels = found_.is_drift = true;
    found_.baseline = lowest;
    found_.excess = lately - lowest;
    found_.first_bad = run_above(lowest + found_.excess / 2);
    found_.level_start = newest_ + 1 - kShortestLevel;
  }

  /// Slow nights come singly, so three in a row are a change, and fewer are one only if they are unheard of.
  bool find_slow_tail() {
    double worst_night = 0;
    for (const Level& level : levels_.levels) {
      worst_night =
          std::max(worst_night, std::ranges::max(past_.subspan(level.first, level.size())) - level.value);
    }
    for (std::size_t first = tail_; first <= newest_; ++first) {
      const Values tail = values_.subspan(first);
      const double rise = std::ranges::min(tail) - recent_;
      const double unheard_of = std::max({std::log(tail.size() == 1 ? 1.5 : 1.1), 7 * found_.noise,
                                          3 * worst_night / static_cast<double>(tail.size())});
      const double needed = tail.size() < 3 ? unheard_of : (tail.size() == 3 ? 4.5 : 3.7) * found_.noise;
      if (rise <= needed || rise + recent_ - found_.baseline <= least_) continue;
      found_.first_bad = found_.level_start = tail.size() < 3 ? std::min(first, found_.first_bad) : first;
      return true;
    }
    return false;
  }

  const Track& track_;
  Values values_;
  std::size_t newest_;
  double least_;
  std::size_t tail_ = 0;
  /// The points that can form a level.
  Values past_;
  Levels levels_;
  Level best_;
  /// The value of the past's last level, and the standard error of its distance from the best.
  double recent_ = 0;
  double step_error_ = 0;
  Judgement found_;
};

/// In deviations: what one suite in 300 would reach by chance, if all of a night's noise lasted through the
/// passes.
double confirming_score(const Judgement& suspect, const GateRules& rules) {
  return std::max(3.0, student_score(0.003 / static_cast<double>(rules.figures),
                                     20 + static_cast<double>(suspect.nights) / 2));
}

/// The part of a night's noise that the scatter of its processes does not explain, and more of them cannot
/// remove.
double lasting_noise(const Judgement& judged, double scatter) {
  const double noise = judged.noise;
  const double passing = 0.45 * scatter;
  // Nor does noise last that only ever lifts a night off a firm floor.
  const double two_sided = std::max(2 * judged.downward_noise, noise / 2);
  return std::min(two_sided, std::sqrt(std::max(noise * noise - passing * passing, noise * noise / 9)));
}

}  // namespace

Judgement judge_newest(const Track& track, const GateRules& rules) { return Judge(track, rules).judge(); }

std::optional<Outcome> judge_passes(const Judgement& suspect, std::span<const Pass> passes,
                                    const GateRules& rules) {
  if (passes.empty()) return std::nullopt;
  const auto net = [](const Pass& pass) { return pass.excess - std::max(0.0, pass.control); };
  if (suspect.is_established) {
    if (passes.back().excess >
        std::max(suspect.excess / 2, std::min(0.8 * suspect.excess, 3.5 * suspect.noise)))
      return Outcome::slower;
  } else if (passes.back().excess < std::max(0.75 * rules.least_effect, 1.5 * suspect.noise)) {
    return Outcome::same;
  }
  if (passes.size() < kFewestPasses) return std::nullopt;

  std::vector<double> gross;
  std::vector<double> nets;
  for (const Pass& pass : passes) {
    gross.push_back(pass.excess);
    nets.push_back(net(pass));
  }
  const double needed = std::max(rules.least_effect, confirming_score(suspect, rules) * suspect.noise);
  return median(gross) > needed && std::ranges::min(gross) > 0.75 * needed && median(nets) > needed / 2
             ? Outcome::slower
             : Outcome::inconclusive;
}

Judgement judge_fastest(Track track, double scatter, const GateRules& rules) {
  track.process_noise = scatter / 2;
  Judgement found = judge_newest(track, rules);
  const double enough =
      std::max({rules.least_effect, kSuspect * lasting_noise(found, scatter), 0.4 * scatter});
  found.is_suspect = found.is_suspect || found.excess > enough;
  return found;
}

std::optional<Outcome> judge_fastest_passes(const Judgement& suspect, std::span<const Pass> passes,
                                            const GateRules& rules) {
  constexpr double kNoisy = 0.02;
  // How far the fastest of all the passes stays up on a shared host, however wildly its processes scatter.
  constexpr double kDeepestSpell = 0.09;
  if (passes.empty()) return std::nullopt;
  const double excess = std::min(std::ranges::min(passes, {}, &Pass::excess).excess, suspect.excess);
  const double control = std::max(0.0, std::ranges::min(passes, {}, &Pass::control).control);
  std::vector<double> scatters(passes.size());
  std::ranges::transform(passes, scatters.begin(), &Pass::scatter);
  const double scatter = median(scatters);
  const double by_chance = std::max(confirming_score(suspect, rules) * lasting_noise(suspect, scatter),
                                    std::min(0.6 * scatter, kDeepestSpell));
  const double needed = std::max(
      rules.least_effect, suspect.is_established ? std::min(by_chance, suspect.excess / 2) : by_chance);
  if (excess < std::max(0.75 * rules.least_effect, needed / 2)) return Outcome::same;
  // A busy spell can last through a few passes.
  if (passes.size() < (scatter > kNoisy ? kMostPasses : kFewestPasses)) return std::nullopt;
  return excess > needed && (suspect.is_established || excess - control > needed / 2) ? Outcome::slower
                                                                                      : Outcome::inconclusive;
}

}  // namespace warpmark
