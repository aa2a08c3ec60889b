#pragma once

#include <algorithm>

namespace warpmark::sssp {

/// Where other programs compete for the cores, every round waits for a thread that is not running, and one
/// thread alone is many times faster. This keeps an account of the time that was lost so.
class Contention {
 public:
  [[nodiscard]] bool is_severe() const { return lost_seconds_ > kSevere; }

  /// A round took `seconds`, where one thread would have needed `at_most`.
  void note(double seconds, double at_most) {
    // Threads are tried again once this share of the time spent without them has made up for the loss.
    constexpr double kRepaid = 0.2;
    lost_seconds_ += is_severe() ? -kRepaid * seconds : seconds - at_most;
    lost_seconds_ = std::max(lost_seconds_, -kMostCredit);
  }

 private:
  static constexpr double kSevere = 2e-3;
  /// Enough that a single hiccup changes nothing.
  static constexpr double kMostCredit = 15e-3;
  double lost_seconds_ = -kMostCredit;
};

}  // namespace warpmark::sssp
