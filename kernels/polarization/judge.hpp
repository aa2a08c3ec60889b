#pragma once

#include <optional>
#include <string>

#include "kernels/polarization/polarization.hpp"

namespace warpmark::polarization {

struct Judgement {
  /// The largest error of an angle, in radians.
  double error = 0;
  std::optional<std::string> fault;
  /// Pixels whose colour is the other neighbour of the exact one.
  std::size_t ties = 0;
};

/// The Stokes parameters must be exact, the degree within a relative 1e-6, and the angle within `tolerance`.
/// A colour must be the rounding of one that those errors allow.
Judgement judge(const Batch& got, const Batch& expected, double tolerance);

}  // namespace warpmark::polarization
