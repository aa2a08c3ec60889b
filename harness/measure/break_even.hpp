// Searches the size from which the GPU wins end to end. Every size is verified and timed as in any run.
#pragma once

#include "harness/measure/runner.hpp"
#include "harness/measure/sizing.hpp"

namespace warpmark {

struct SearchSettings {
  RunSettings run;
  /// For one problem. No larger size is tried that would be expected to pass it.
  double budget_seconds = 0;
  std::function<void(const std::string& activity)> progress;
};

struct SearchResult {
  /// One for each of the problem's GPU cases.
  std::vector<Json> break_even;
  /// The records of cases that were wrong or failed at some other size.
  std::vector<Json> broken;
};

/// `usual` has been measured, and lies on `line`.
SearchResult search_break_even(const PlannedProblem& usual, const SizeLine& line, const Gpu& gpu,
                               const SearchSettings& settings);

}  // namespace warpmark
