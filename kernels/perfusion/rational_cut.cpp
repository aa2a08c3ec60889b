// u = (x - 1) / (x + 1) takes all positive x into (-1, 1) and the cut to zero. There, sign(u) is close to
// u * product(u^2 + zero^2) / product(u^2 + pole^2), whose zeros and poles alternate along Jacobi's sc.
#include "kernels/perfusion/rational_cut.hpp"

#include <cmath>

namespace warpmark::perfusion {
namespace {

/// The square of the `index`th pole (odd) or zero (even). At so small a gap, sc is elementary.
double squared_node(int index) {
  constexpr double kGap = kCutGap / 2;
  const double quarter_period = std::log(4 / kGap);
  const double s = quarter_period * index / (2 * kPoles);
  return std::pow(kGap * std::sinh(s) / std::expm1(2 * (s - quarter_period)), 2);
}

Poles make_poles() {
  Poles poles{};
  double sign_at_one = 0;
  for (int j = 0; j < kPoles; ++j) {
    const double square = squared_node(2 * j + 1);
    double residue = 1;
    for (int i = 0; i < kPoles; ++i) {
      if (i > 0) residue *= squared_node(2 * i) - square;
      if (i != j) residue /= squared_node(2 * i + 1) - square;
    }
    poles[j] = {(1 - square) / (1 + square), 2 * std::sqrt(square) / (1 + square), residue / (1 + square)};
    sign_at_one += poles[j].weight;
  }
  for (Pole& pole : poles) pole.weight /= sign_at_one;
  return poles;
}

}  // namespace

const Poles& cut_poles() {
  static const Poles poles = make_poles();
  return poles;
}

}  // namespace warpmark::perfusion
