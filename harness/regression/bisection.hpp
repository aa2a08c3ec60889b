// Finds the first slow commit with `git bisect`, in worktrees of its own. Each commit is timed against a
// build of the good one, in interleaved processes, so that a machine that changes meanwhile misleads no step.
#pragma once

#include <functional>

#include "harness/json.hpp"
#include "harness/names.hpp"

namespace warpmark {

struct BisectRequest {
  std::string good;
  std::string bad;
  /// For the shell, at the root of a worktree.
  std::string build;
  /// From that root, and then its arguments.
  Names program;
  std::string case_name;
  double least_effect = 0;
  /// For the timing of each commit.
  double budget_seconds = 0;
  /// For one process. By default it follows from the good commit's time.
  std::optional<double> timeout_seconds{};
  std::function<void(const std::string&)> say{};
};

/// Holds `first_bad`, which is null if skipped commits leave several `candidates`, and the `steps`.
Json bisect_commits(const BisectRequest& request);

}  // namespace warpmark
