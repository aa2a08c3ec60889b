// The team, in the sense of `factors.hpp`, that runs the solver on the host.
#pragma once

#include <algorithm>

namespace warpmark::linreg {

struct HostTeam {
  static constexpr int kLanes = 1;
  bool parallel = false;

  void each(int first, int last, const auto& body) const {
    if (parallel) {
#pragma omp parallel for schedule(static, 8)
      for (int row = first; row < last; ++row) body(row, 0);
    } else {
      for (int row = first; row < last; ++row) body(row, 0);
    }
  }
  static double sum(double value) { return value; }
  static double most(const double* values, int count) { return *std::max_element(values, values + count); }
};

}  // namespace warpmark::linreg
