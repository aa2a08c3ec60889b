// What a factorisation leaves, and the fit that follows from it.
//
// The code here and in `solver.hpp` runs on the host and on the card. A `Team` supplies the threads:
//   team.each(first, last, body)  calls body(row, lane) for each row and each of `Team::kLanes` lanes, and
//                                 returns when all have finished;
//   team.sum(value)               inside `body`, adds up the row's lanes;
//   team.most(values, count)      gives every thread the largest of the values.
#pragma once

#include "kernels/linreg/basis.hpp"

namespace warpmark::linreg {

/// The lower triangle of a row-major square.
struct Triangle {
  double* cells = nullptr;
  int order = 0;

  WARPMARK_SHARED double* operator[](int row) const { return cells + row * order; }
};

struct Factors {
  Term* terms = nullptr;
  /// The products of the terms with each other. The fit needs only the diagonal and the first column.
  Triangle gram;
  /// Row j combines terms 0 to j into what the earlier ones leave of term j, so it ends in 1. The last row
  /// gives the residual.
  Triangle weights;
  /// The squared length of each such remainder; zero for a dependent term.
  double* pivots = nullptr;
  /// Working space: a square, and one number for each term.
  Triangle work;
  double* notes = nullptr;
};

/// Rewrites the weights, into `work`, for the plain powers of the scaled columns. `notes` gets each term's
/// loss to cancellation, which for the largest is about the squared condition number, and for the target the
/// squared length of what cancelled.
template <class Team>
WARPMARK_SHARED void expand_weights(const Team& team, const Model& model, const Factors& factors) {
  team.each(0, model.terms(), [&](int j, int lane) {
    const double* weights = factors.weights[j];
    double constant = 0;
    double cancelled = 0;
    for (int i = lane; i <= j; i += Team::kLanes) {
      const int power = factors.terms[i].power;
      constant += weights[i] * factors.terms[i].share_of(0);
      cancelled += weights[i] * weights[i] * factors.gram[i][i];
      double expanded = weights[i];
      for (int k = i + 1; k <= j && power > 0 && factors.terms[k].power > 1; ++k) {
        expanded += weights[k] * factors.terms[k].share_of(power);
      }
      factors.work[j][i] = expanded;
    }
    constant = team.sum(constant);
    cancelled = team.sum(cancelled);
    if (lane != 0) return;
    if (model.intercept) factors.work[j][0] = constant;
    const double pivot = factors.pivots[j];
    factors.notes[j] = j == model.unknowns() ? cancelled : pivot > 0 ? cancelled / pivot : 0;
  });
}

template <class Team>
WARPMARK_SHARED void report(const Team& team, const Model& model, const Factors& factors, int passes,
                            const Fit& fit) {
  // The normal equations may lose a few digits more than QR on a well-conditioned table, and the check's
  // tolerance allows for that. They get no such allowance on the part that grows with the condition number.
  constexpr double kConditionShare = 1e-3;
  const int last = model.unknowns();
  expand_weights(team, model, factors);
  const double condition = std::sqrt(team.most(factors.notes, last));
  const double residual = std::sqrt(factors.pivots[last]);
  const double exposure = std::sqrt(factors.notes[last]) + kConditionShare * condition * residual;
  const int target_exponent = std::ilogb(factors.terms[last].scale);

  team.each(0, last + 1, [&](int i, int lane) {
    double variance = 0;
    double rank = 0;
    for (int j = lane; j < last; j += Team::kLanes) {
      if (factors.pivots[j] == 0) continue;
      rank += 1;
      if (j >= i) variance += factors.work[j][i] * factors.work[j][i] / factors.pivots[j];
    }
    const double gain = std::sqrt(team.sum(variance));
    rank = team.sum(rank);
    if (lane != 0) return;
    const double freedom = static_cast<double>(model.rows) - rank;
    const double per_freedom = freedom > 0 ? 1 / std::sqrt(freedom) : 0;
    const Term term = factors.terms[i];
    const int exponent =
        (i < last && term.power > 0 ? term.power * std::ilogb(term.scale) : 0) - target_exponent;
    const auto unscaled = [exponent](double value) { return std::ldexp(value, exponent); };
    if (i < last) {
      const double value = 0 - factors.work[last][i];
      fit.estimates[i] = factors.pivots[i] == 0
                             ? Estimate{.is_dependent = 1}
                             : Estimate{unscaled(value), unscaled(gain * residual * per_freedom),
                                        unscaled(gain * exposure + std::fabs(value))};
      return;
    }
    const double sum = model.intercept ? factors.gram[last][0] : 0;
    const double total = factors.gram[last][last] - sum * sum / static_cast<double>(model.rows);
    *fit.summary = {.residual_deviation = unscaled(residual * per_freedom),
                    .r_squared = total > 0 ? std::fmax(0.0, 1 - factors.pivots[last] / total) : -1,
                    .deviation_sensitivity = unscaled(exposure * per_freedom),
                    .r_squared_sensitivity = total > 0 ? 1 + 2 * exposure * residual / total : 1,
                    .rank = static_cast<std::int32_t>(rank),
                    .passes = passes};
  });
}

template <class Team>
WARPMARK_SHARED void report_overflow(const Team& team, const Model& model, const Fit& fit) {
  team.each(0, model.unknowns(), [&](int i, int lane) {
    if (lane == 0) fit.estimates[i] = {};
    if (lane == 0 && i == 0) *fit.summary = {};
  });
}

}  // namespace warpmark::linreg
