// When enough has been measured: within one process, and across processes.
#pragma once

#include <cstddef>
#include <vector>

namespace warpmark {

/// Raise it when a change to the way of timing moves the figures: that starts a new history.
inline constexpr int kTimingMethod = 1;

struct Budget {
  /// The most that one process spends sampling one figure of one case, unless a few samples take longer.
  double process_seconds = 0.04;
  int least_rounds = 3;
  int most_rounds = 7;
  /// No round beyond the least starts for a case that has been sampled for this long.
  double case_seconds = 0.25;
};

/// Whether one process knows the median of `samples` to 0.5%, or has used its time. `elapsed` includes the
/// work between samples.
bool has_enough_samples(const std::vector<double>& samples, double elapsed, double budget_seconds);

/// Whether the processes so far, with these medians, agree to 2%, or the case has used its time.
bool has_enough_processes(const std::vector<double>& medians, double elapsed, const Budget& budget);

}  // namespace warpmark
