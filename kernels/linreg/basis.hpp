// The basis in which every variant works, and the way back from it to the user's coefficients.
//
// A column x becomes u = scale * x + offset, roughly centred and of order one. With an intercept its terms
// are u, u^2, ..., and without one they are scale * x times 1, u, ...: either way they span the same space as
// the powers of x, but stay apart when x is a timestamp. The scale is a power of two, so it rounds nothing.
#pragma once

#include <cmath>

#include "kernels/linreg/linreg.hpp"

namespace warpmark::linreg {

/// A term depends on those before it if what they leave of it is under this fraction of the terms that had to
/// cancel. That is just above the rounding of numbers that were saved with 15 digits.
inline constexpr double kRankCutoff = 1e-14;

/// The default is a term that is always zero, for padding.
struct Term {
  double scale = 0;
  /// The offset of the first factor.
  double lead = 0;
  /// The offset of the other factors.
  double offset = 0;
  int column = 0;
  int power = 0;

  [[nodiscard]] WARPMARK_SHARED double at(double x) const {
    double value = x * scale + lead;
    const double u = x * scale + offset;
    for (int factor = 1; factor < power; ++factor) value *= u;
    return value;
  }

  /// The squared length against which dependence is judged. Cells were rounded before they were centred, so
  /// the offset counts.
  [[nodiscard]] WARPMARK_SHARED double magnitude(double squared_length, std::int64_t rows) const {
    return squared_length + (power == 1 ? static_cast<double>(rows) * lead * lead : 0);
  }

  /// The coefficient of (scale * x)^exponent in this term.
  [[nodiscard]] WARPMARK_SHARED double share_of(int exponent) const {
    const auto later_factors = [this](int taken) {
      if (taken < 0 || taken >= power) return 0.0;
      double product = 1;
      for (int i = 1; i <= taken; ++i) product = product * (power - i) / i;
      for (int i = taken + 1; i < power; ++i) product *= offset;
      return product;
    };
    return power == 0 ? lead : lead * later_factors(exponent) + later_factors(exponent - 1);
  }
};

/// Centres and scales by a few evenly spaced rows. A poor choice costs a pass, not accuracy.
WARPMARK_SHARED Term choose_term(const Table& table, int index) {
  constexpr int kSamples = 16;
  constexpr int kWidestExponent = 1000;
  const int power = table.power_of(index);
  if (power == 0) return {.lead = 1};
  const int column = table.column_of(index);
  const double first = table.cells[column];
  double mean_step = 0;
  double reach = 0;
  for (int sample = 1; sample < kSamples; ++sample) {
    const std::int64_t row = (table.rows - 1) * sample / (kSamples - 1);
    const double step = table.cells[row * table.columns + column] - first;
    mean_step += step / kSamples;
    reach = std::fmax(reach, std::fabs(step));
  }
  int exponent = 0;
  std::frexp(reach > 0 ? reach : first, &exponent);
  const double scale = std::ldexp(1.0, exponent < -kWidestExponent ? kWidestExponent : -exponent);
  const double offset = -(first + mean_step) * scale;
  return {scale, table.intercept ? offset : 0, offset, column, power};
}

}  // namespace warpmark::linreg
