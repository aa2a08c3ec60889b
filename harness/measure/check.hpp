#pragma once

#include <optional>
#include <string>

#include "kernels/runtime/host_arrays.hpp"

namespace warpmark {

struct Verdict {
  /// The largest error seen, in the terms of the workload's tolerance.
  double error = 0;
  /// Names the first wrong element and counts the rest.
  std::optional<std::string> fault{};
  /// Elements that pass only by the workload's rule for ties.
  std::size_t ties = 0;
};

/// With every digit that matters.
std::string show_element(const ArraySpec& array, Bytes element);

/// Compares every element of every result. Floating-point ones may be off by a relative `tolerance`; NaN
/// never passes.
Verdict check_results(const Layout& layout, const HostArrays& got, const HostArrays& expected,
                      double tolerance);

}  // namespace warpmark
