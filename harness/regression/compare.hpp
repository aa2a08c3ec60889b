#pragma once

#include "harness/analysis/difference.hpp"
#include "harness/formats/run_document.hpp"
#include "harness/regression/verdicts.hpp"

namespace warpmark {

/// One of `kFigures` of a timed case.
Estimate estimate_of(const Json& each, const char* figure);

/// `after` against `before`, case by case. `least_effect` is a logarithm.
Section compare_runs(const RunRecord& before, const RunRecord& after, double least_effect);

/// Such as `run 3fa1b2c4 (commit 9e107d9d, 2027-01-02T03:00:00Z)`.
std::string label_of(const Json& run);

/// The cases of both by name, in the order of `after` and then `before`. A side that lacks the case is null.
struct CasePair {
  std::string name;
  const Json& before;
  const Json& after;
};
std::vector<CasePair> pair_cases(const std::vector<Json>& before, const std::vector<Json>& after);

}  // namespace warpmark
