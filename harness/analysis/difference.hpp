// Whether two sets of processes differ. Values are logarithms of times.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "harness/analysis/outcome.hpp"
#include "harness/analysis/statistics.hpp"

namespace warpmark {

/// An estimate whose error follows Student's distribution.
struct Difference {
  double value = 0;
  double error = 0;
  double freedom = 1;

  /// It misses the truth with probability `risk`.
  [[nodiscard]] Interval interval(double risk) const;
  /// Two-sided, against no difference.
  [[nodiscard]] double p_value() const;
};

/// One figure of one run.
struct Estimate {
  double value = 0;
  std::size_t processes = 1;
  /// Unknown with one process.
  std::optional<double> process_noise{};
};

/// Welch's test. A side with one process is taken to scatter like the other. Nothing if both have one.
std::optional<Difference> difference_of(const Estimate& before, const Estimate& after);

/// The error of a change between two single processes, from the changes of all such cases: most are
/// unchanged. It is at most that of a scatter of 12%, which is also taken where the cases are few.
Difference error_among(std::vector<double> changes);

/// From the differences within at least two pairs, by their trimmed mean.
Difference paired_difference(std::vector<double> differences);

/// Benjamini and Hochberg's: the p-values up to this one are discoveries, of which 5% may be expected to be
/// false.
double discovery_limit(std::vector<double> p_values);

/// `same` needs the whole interval within the least effect.
Outcome outcome_of(double value, const Interval& interval, bool is_discovery, double least_effect);

/// The risk that one figure may take in the test after `pairs` pairs, or nothing if no test is due. Over any
/// number of pairs and `figures`, with one last test when time runs out, the risks add up to under 1 in 20.
std::optional<double> risk_of_look(std::size_t pairs, std::size_t figures, bool is_last);

}  // namespace warpmark
