// Times two programs in pairs of fresh processes, in random order, until each case has its verdict.
#pragma once

#include <functional>

#include "harness/regression/contestant.hpp"
#include "harness/regression/verdicts.hpp"

namespace warpmark {

struct DuelRules {
  /// By default all that the programs' arguments select.
  Names cases{};
  double budget_seconds = 0;
  /// The outcome that an estimate and its interval show; `inconclusive` goes on sampling. They are
  /// logarithms.
  std::function<Outcome(double change, const Interval& interval)> decide{};
  std::function<void(double done, const std::string& activity)> progress{};
};

/// Throws the `ContestantFailure` of a process that gives no results.
Section duel(const Contestant& before, const Contestant& after, const DuelRules& rules);

}  // namespace warpmark
