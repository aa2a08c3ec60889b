// Judges the newest point of a series against the best level that the series has held. Values are logarithms.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "harness/analysis/outcome.hpp"
#include "harness/analysis/steps.hpp"

namespace warpmark {

struct Track {
  /// The last is the one to judge.
  std::vector<double> values{};
  /// Where a slowdown starts that measuring again confirmed, if it has not been cleared since. The points
  /// from there on join no level, so that a short history cannot come to take them for normal.
  std::optional<std::size_t> slow_since{};
  /// Where the level that was last accepted starts. Earlier points show only the noise.
  std::size_t accepted = 0;
  /// How far tonight's processes scatter, which stands in for a short history's noise.
  std::optional<double> process_noise{};
};

struct GateRules {
  double least_effect = 0;
  /// How many figures the suite has; each is a chance of a false alarm.
  std::size_t figures = 1;
};

struct Judgement {
  /// From history alone.
  Outcome outcome = Outcome::is_new;
  /// Worth measuring again.
  bool is_suspect = false;
  /// Slow on several nights, so that one more slow measurement settles it.
  bool is_established = false;
  /// History shows the change unaided, and needs no `slow_since`.
  bool is_in_levels = false;
  bool is_drift = false;
  /// The level to keep to, and how far a night may be expected to lie from it.
  double baseline = 0;
  double noise = 0;
  /// The same from the nights below their level alone.
  double downward_noise = 0;
  /// How many nights the noise is known from.
  std::size_t nights = 0;
  /// Over the baseline: of the newest level if the change is established, else of the newest point.
  double excess = 0;
  std::size_t first_bad = 0;
  /// Where the newest level starts, which after several steps is later than `first_bad`.
  std::size_t level_start = 0;
};

Judgement judge_newest(const Track& track, const GateRules& rules);

/// One more measurement of a suspect, in fresh processes.
struct Pass {
  /// Over the suspect's baseline.
  double excess = 0;
  /// Of an unchanged case over its own baseline, in the same processes; 0 without one.
  double control = 0;
  /// Of the suspect's processes.
  double scatter = 0;
};

inline constexpr std::size_t kMostPasses = 6;

/// Nothing while another pass is needed.
std::optional<Outcome> judge_passes(const Judgement& suspect, std::span<const Pass> passes,
                                    const GateRules& rules);

// Other work on a machine only ever adds time, so a night's fastest sample is far steadier than its median.
// These two judge a track of such samples. `scatter` is that of each process's fastest.

Judgement judge_fastest(Track track, double scatter, const GateRules& rules);
std::optional<Outcome> judge_fastest_passes(const Judgement& suspect, std::span<const Pass> passes,
                                            const GateRules& rules);

}  // namespace warpmark
