// Least squares by repeated Cholesky QR, in which Q is never stored.
//
// A pass over the table forms the products Z'Z of Z = A W', where A holds the terms and W the weights, at
// first the identity. Eliminating in Z'Z improves W so that Z's columns come closer to orthogonal. If little
// cancelled on the way, the products were accurate enough and the fit is done: after one pass, these are the
// normal equations. Otherwise the next pass measures Z afresh from the table, so no rounding error of an
// earlier pass survives. Z's last column is the residual, which makes each pass a step of iterative
// refinement too. Where the products are too close to singular to be eliminated, a ridge on the diagonal
// still gives weights that gain six digits.
#pragma once

#include <limits>

#include "kernels/linreg/factors.hpp"

namespace warpmark::linreg {

/// How much of a squared length may cancel. The target's limit bears only on the standard errors.
inline constexpr double kFirstPassLoss = 1e4;
inline constexpr double kFirstPassTargetLoss = 1e6;
inline constexpr double kLaterPassLoss = 1e2;
/// Beyond this, a pivot is mostly rounding error.
inline constexpr double kTrustedLoss = 1e13;
inline constexpr double kLeastRidge = 1e-12;
/// Far more than any table needs: four passes reach the rank cutoff, and start again if a term is dropped.
inline constexpr int kMostPasses = 64;

class Solver : public Factors {
 public:
  WARPMARK_SHARED static std::size_t length(int terms) {
    return static_cast<std::size_t>(terms) * (4 * terms + 3 + sizeof(Term) / sizeof(double));
  }
  WARPMARK_SHARED static std::size_t busy_length(int terms) {
    return static_cast<std::size_t>(terms) * (terms + 3);
  }

  /// `memory` has `length` elements and lasts from pass to pass.
  WARPMARK_SHARED Solver(const Model& model, double* memory)
      : Solver(model, memory, memory + length(model.terms()) - busy_length(model.terms())) {}

  /// The busiest arrays go to `fast`, which has `busy_length` elements and need last only through `advance`.
  WARPMARK_SHARED Solver(const Model& model, double* memory, double* fast) : model_(model) {
    const int order = model.terms();
    const auto take = [](double*& from, std::size_t count) { return (from += count) - count; };
    const auto square = static_cast<std::size_t>(order) * order;
    terms = reinterpret_cast<Term*>(take(memory, order * sizeof(Term) / sizeof(double)));
    gram = {take(memory, square), order};
    weights = {take(memory, square), order};
    later_gram_ = {take(memory, square), order};
    work = {take(fast, square), order};
    pivots = take(fast, order);
    notes = take(fast, order);
    floors_ = take(fast, order);
  }

  /// Where a pass, counted from 0, leaves its products.
  [[nodiscard]] WARPMARK_SHARED Triangle products(int pass) const { return pass == 0 ? gram : later_gram_; }

  /// Writes the fit and returns true, or leaves the weights for another pass.
  template <class Team>
  [[nodiscard]] WARPMARK_SHARED bool advance(const Team& team, int pass, const Fit& fit) const {
    bool weighted = pass > 0;
    double ridge = 0;
    Grade grade = kAccurate;
    set_floors(team, weighted);
    while (true) {
      const Triangle source = weighted ? later_gram_ : gram;
      eliminate(team, source, ridge);
      grade = judge(team, source, weighted);
      if (grade == kOverflow || ridge > 1 || pass == kMostPasses) {
        report_overflow(team, model_, fit);
        return true;
      }
      if (grade == kUntrusted) {
        ridge = ridge == 0 ? kLeastRidge : 100 * ridge;
        continue;
      }
      update_weights(team, weighted);
      if (grade != kSuspect || !drop_suspects(team)) break;
      // The weights lean on a term that has gone, so start again from the first pass's products.
      weighted = false;
      ridge = 0;
    }
    if (grade != kAccurate || ridge > 0) return false;
    report(team, model_, *this, pass + 1, fit);
    return true;
  }

 private:
  /// A suspect term has just come out as dependent.
  enum Grade : std::uint8_t { kAccurate, kInaccurate, kSuspect, kUntrusted, kOverflow };

  /// The floor of a term that is known to be dependent.
  static constexpr double kDropped = std::numeric_limits<double>::infinity();

  /// What term `i`, at a weight of 1, adds to the floor of term `j`. The residual is wanted even where it is
  /// under the rounding of the cells.
  [[nodiscard]] WARPMARK_SHARED double noise(int j, int i) const {
    const double length = gram[i][i];
    return kRankCutoff * kRankCutoff *
           (j == model_.unknowns() ? length : terms[i].magnitude(length, model_.rows));
  }

  template <class Team>
  [[nodiscard]] WARPMARK_SHARED double floor_of(const Team& team, const double* row, int j, int lane) const {
    double floor = 0;
    for (int i = lane; i <= j; i += Team::kLanes) floor += row[i] * row[i] * noise(j, i);
    return team.sum(floor);
  }

  /// A pivot at or under its floor is rounding noise. Between passes, a dropped term has no weights at all.
  template <class Team>
  WARPMARK_SHARED void set_floors(const Team& team, bool weighted) const {
    team.each(0, model_.terms(), [&](int j, int lane) {
      const double floor = weighted ? floor_of(team, weights[j], j, lane) : noise(j, j);
      if (lane == 0) floors_[j] = weighted && weights[j][j] == 0 ? kDropped : floor;
    });
  }

  /// Gauss-Jordan elimination that leaves the pivots on the diagonal of `work` and the inverse of the unit
  /// Cholesky factor below it. Column k is mirrored into row k just before its step, so that a step reads
  /// one row, writes only later ones, and needs one barrier.
  template <class Team>
  WARPMARK_SHARED void eliminate(const Team& team, Triangle source, double ridge) const {
    const int order = model_.terms();
    team.each(0, order, [&](int j, int lane) {
      for (int i = lane; i <= j; i += Team::kLanes) work[j][i] = source[j][i] * (i == j ? 1 + ridge : 1);
      if (lane == 0) work[0][j] = work[j][0];
    });
    bool dropped = false;
    for (int k = 0; k + 1 < order; ++k) {
      const double* __restrict__ pivot_row = work[k];
      dropped = pivot_row[k] <= floors_[k] || (dropped && terms[k].power > 1);
      const double inverse = dropped ? 0 : 1 / pivot_row[k];
      team.each(k + 1, order, [&](int j, int lane) {
        double* __restrict__ row = work[j];
        const double factor = pivot_row[j] * inverse;
        subtract<Team::kLanes>(row, pivot_row, factor, lane, j);
        if (lane == k % Team::kLanes) row[k] = -factor;
        if (lane == (k + 1) % Team::kLanes && j > k + 1) work[k + 1][j] = row[k + 1];
      });
    }
  }

  template <int kLanes>
  WARPMARK_SHARED static void subtract(double* __restrict__ row, const double* __restrict__ other,
                                       double factor, int lane, int last) {
    if constexpr (kLanes == 1) {
      for (int i = 0; i <= last; ++i) row[i] -= factor * other[i];
    } else {
      // A card waits for each load in turn unless several come before the first store.
      constexpr int kTogether = 5;
      for (int first = lane; first <= last; first += kTogether * kLanes) {
        double differences[kTogether];
        for (int n = 0; n < kTogether; ++n) {
          const int i = first + n * kLanes;
          differences[n] = i <= last ? row[i] - factor * other[i] : 0;
        }
        for (int n = 0; n < kTogether; ++n) {
          if (first + n * kLanes <= last) row[first + n * kLanes] = differences[n];
        }
      }
    }
  }

  /// Sets the pivots, and gives the worst grade of any term.
  template <class Team>
  [[nodiscard]] WARPMARK_SHARED Grade judge(const Team& team, Triangle source, bool weighted) const {
    team.each(0, model_.terms(), [&](int j, int lane) {
      double cancelled = 0;
      for (int i = lane; i < j; i += Team::kLanes) cancelled += work[j][i] * work[j][i] * source[i][i];
      cancelled = team.sum(cancelled) + source[j][j];
      if (lane != 0) return;
      // The way back from the centred basis needs every lower power, so a dropped one takes the rest along.
      bool follows_dropped = false;
      for (int i = j - terms[j].power + 1; i < j; ++i) follows_dropped |= work[i][i] <= floors_[i];
      const bool is_target = j == model_.unknowns();
      const bool dropped = !is_target && (follows_dropped || work[j][j] <= floors_[j]);
      pivots[j] = dropped ? 0 : std::fmax(work[j][j], 0.0);
      const double left = std::fmax(work[j][j], floors_[j]);
      const double loss = weighted ? kLaterPassLoss : is_target ? kFirstPassTargetLoss : kFirstPassLoss;
      Grade grade = dropped || cancelled <= loss * left ? kAccurate : kInaccurate;
      if (dropped && weighted && floors_[j] != kDropped) grade = kSuspect;
      if (!is_target && !follows_dropped && !(cancelled <= kTrustedLoss * left)) grade = kUntrusted;
      notes[j] = std::isfinite(source[j][j]) ? grade : kOverflow;
    });
    return static_cast<Grade>(team.most(notes, model_.terms()));
  }

  /// A suspect may look dependent only because its weights lean on another, so each is tried again with
  /// weights that are cleared of the others. If any is dropped, sets the floors for a fresh start and returns
  /// true. `later_gram_` still holds a copy of the weights.
  template <class Team>
  [[nodiscard]] WARPMARK_SHARED bool drop_suspects(const Team& team) const {
    const auto is_suspect = [this](int j) {
      return j < model_.unknowns() && pivots[j] == 0 && floors_[j] != kDropped;
    };
    team.each(0, model_.terms(), [&](int j, int lane) {
      if (lane == 0) notes[j] = 0;
      if (!is_suspect(j)) return;
      double* cleared = later_gram_[j];
      double left = work[j][j];
      for (int k = j - 1; k >= 0; --k) {
        if (!is_suspect(k)) continue;
        const double weight = team.sum(lane == k % Team::kLanes ? cleared[k] : 0);
        subtract<Team::kLanes>(cleared, weights[k], weight, lane, k);
        left += weight * weight * std::fabs(work[k][k]);
      }
      const double floor = floor_of(team, cleared, j, lane);
      if (lane == 0 && left <= floor) notes[j] = 1;
    });
    if (team.most(notes, model_.terms()) == 0) return false;
    team.each(0, model_.terms(), [&](int j, int lane) {
      if (lane == 0 && floors_[j] != kDropped) floors_[j] = notes[j] != 0 ? kDropped : noise(j, j);
    });
    return true;
  }

  /// Multiplies the weights by the elimination's, or by nothing if the products were not `weighted`.
  template <class Team>
  WARPMARK_SHARED void update_weights(const Team& team, bool weighted) const {
    if (weighted) {
      team.each(0, model_.terms(), [&](int j, int lane) {
        for (int i = lane; i <= j; i += Team::kLanes) later_gram_[j][i] = weights[j][i];
        for (int k = 0; k < j; ++k) subtract<Team::kLanes>(later_gram_[j], weights[k], -work[j][k], lane, k);
      });
    }
    const Triangle source = weighted ? later_gram_ : work;
    team.each(0, model_.terms(), [&](int j, int lane) {
      const bool dropped = weighted ? floors_[j] == kDropped : j < model_.unknowns() && pivots[j] == 0;
      for (int i = lane; i <= j; i += Team::kLanes) weights[j][i] = dropped ? 0 : i == j ? 1 : source[j][i];
    });
  }

  Model model_;
  Triangle later_gram_;
  double* floors_ = nullptr;
};

}  // namespace warpmark::linreg
