// Ordinary least squares in float64, with standard errors.
//
// One column of a row-major table is fitted to an optional intercept and to the powers 1 to `degree` of each
// other column, in that order. An unknown that depends on those before it is left out of the fit and marked.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/runtime/portability.hpp"

namespace warpmark {
class Context;
}

namespace warpmark::linreg {

/// Not counting the intercept.
inline constexpr int kMostUnknowns = 1024;
inline constexpr int kMostDegree = 30;

struct Model {
  std::int64_t rows = 0;
  int columns = 0;
  int target = 0;
  int degree = 1;
  bool intercept = true;

  [[nodiscard]] WARPMARK_SHARED int unknowns() const { return (columns - 1) * degree + (intercept ? 1 : 0); }
  /// The target is the last term, after one for each unknown.
  [[nodiscard]] WARPMARK_SHARED int terms() const { return unknowns() + 1; }

  /// Zero for the intercept.
  [[nodiscard]] WARPMARK_SHARED int power_of(int term) const {
    const int position = intercept ? term - 1 : term;
    return position < 0 ? 0 : position % degree + 1;
  }
  [[nodiscard]] WARPMARK_SHARED int column_of(int term) const {
    if (term == unknowns()) return target;
    if (power_of(term) == 0) return 0;
    const int predictor = (intercept ? term - 1 : term) / degree;
    return predictor < target ? predictor : predictor + 1;
  }
};

struct Table : Model {
  /// Finite, and aligned to 16 bytes. There are at least as many rows as unknowns.
  const double* cells = nullptr;
};

struct Estimate {
  double value = 0;
  /// Zero if no degree of freedom is left.
  double standard_error = 0;
  /// What rounding errors in `value` are proportional to. Zero for an unknown that was left out.
  double sensitivity = 0;
  std::int32_t is_dependent = 0;
  /// Leaves no byte unwritten.
  std::int32_t padding = 0;
};

struct Summary {
  double residual_deviation = 0;
  /// Negative if the target does not vary.
  double r_squared = 0;
  double deviation_sensitivity = 0;
  double r_squared_sensitivity = 0;
  std::int32_t rank = 0;
  /// How often the table was read. Zero, like all the rest, if its numbers overflowed.
  std::int32_t passes = 0;
};

struct Fit {
  /// One for each unknown.
  Estimate* estimates = nullptr;
  Summary* summary = nullptr;
};

/// Householder QR.
void reference(const Table& table, const Fit& fit);
/// The same bits as `reference`, from all threads.
void reference_in_parallel(const Table& table, const Fit& fit);

// These three share the method in `solver.hpp`.
void cpu(const Table& table, const Fit& fit);
/// `scratch` is as long as `DeviceScratch` says.
void cuda(const Table& table, const Fit& fit, double* scratch, Stream stream);
void cublas(const Table& table, const Fit& fit, double* scratch, Context& context);

}  // namespace warpmark::linreg
