// What the fast variants share: a vertex's label, and the rule that decides which vertices a round expands.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>

#include "kernels/sssp/sssp.hpp"

namespace warpmark::sssp {

/// A distance's bits, shifted left over one that says the vertex is due: that its arcs have yet to be relaxed
/// from this distance. Labels sort as distances do, so one atomic minimum lowers a distance, marks the vertex
/// and tells whether it was marked already. An equal distance never marks it again.
template <class Weight>
using Label = std::conditional_t<sizeof(Weight) == 4, unsigned, unsigned long long>;

inline constexpr unsigned kDue = 1;

/// Above every label.
template <class Weight>
inline constexpr Label<Weight> kNoLabel = ~Label<Weight>{0};

template <class Weight>
WARPMARK_SHARED Label<Weight> label_of(Weight distance) {
  Label<Weight> bits = 0;
  std::memcpy(&bits, &distance, sizeof bits);
  return bits << 1;
}

template <class Weight>
WARPMARK_SHARED Weight distance_of(Label<Weight> label) {
  const Label<Weight> bits = label >> 1;
  Weight distance = 0;
  std::memcpy(&distance, &bits, sizeof bits);
  return distance;
}

/// A round expands the due vertices within a window above the nearest of them. A narrow window is Dijkstra's
/// order, with little to do at once; a wide one is Bellman-Ford, with much done twice. The width is steered
/// so that each round has about the work that hides its overhead, whatever the scale of the weights.
template <class Weight>
class Window {
 public:
  /// The highest label inside.
  [[nodiscard]] WARPMARK_SHARED Label<Weight> limit() const {
    const double end = base_ + std::max(width_ - kStep, 0.0);
    const Weight no_path = kNoPath<Weight>;
    return label_of(end < no_path ? static_cast<Weight>(end) : no_path) | kDue;
  }

  /// The last round expanded labels up to `farthest`, left none due below `nearest`, and had `load` times
  /// the work that the next should have.
  WARPMARK_SHARED void advance(Label<Weight> nearest, Label<Weight> farthest, float load) {
    constexpr float kMostGrowth = 4;
    const auto base = static_cast<double>(distance_of<Weight>(nearest));
    const double used = std::max(distance_of<Weight>(farthest) - base_, 0.0) + kStep;
    if (load > 1) {
      width_ = std::min(width_, used) * (1 / load);
    } else {
      // Work can rise much faster than the width, so growth is damped.
      const float growth = 1 / std::sqrt(std::max(load, 1 / (kMostGrowth * kMostGrowth)));
      width_ = std::max(width_, std::max(used, base - base_) * growth);
    }
    base_ = base;
  }

 private:
  /// The width that one distance takes up.
  static constexpr double kStep = std::is_integral_v<Weight> ? 1 : 0;

  double base_ = 0;
  double width_ = 0;
};

}  // namespace warpmark::sssp
