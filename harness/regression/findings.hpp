// The gate's first stage: what history alone says about the newest results.
#pragma once

#include <memory>

#include "harness/regression/history.hpp"
#include "harness/regression/verdicts.hpp"

namespace warpmark {

struct GateRequest {
  /// Empty for runs of no suite.
  std::string suite{};
  /// These three narrow the choice of the runs to judge.
  std::string run{};
  std::string machine{};
  std::string branch{};
  std::string base{};
  double least_effect = 0;
};

/// Its interval is that of a night's noise.
inline FigureVerdict figure_verdict(const Judgement& judged, Outcome outcome) {
  return {outcome, judged.baseline, judged.excess,
          Interval{judged.excess - 2 * judged.noise, judged.excess + 2 * judged.noise}};
}

struct Finding {
  CaseVerdict verdict;
  /// The case in the judged run; null for a missing case or a row of a CSV history.
  Json record{};
  /// The position in the lineage of the run that was judged, or that had the case last.
  std::size_t run = 0;
  /// For each of the verdict's figures.
  std::vector<Judgement> judgements{};
  /// Of the fastest samples, if they are known. It speaks for `total` when the case is measured again.
  std::optional<Judgement> fastest{};
  /// The run of each point that was judged, the newest included.
  std::vector<std::uint32_t> point_runs{};

  [[nodiscard]] bool is_suspect() const {
    return std::ranges::any_of(judgements, &Judgement::is_suspect) || (fastest && fastest->is_suspect);
  }
};

/// The newest run of warpmark's own, of one other tool's executable, or of a machine's CSV histories.
struct Subject {
  RunInfo run;
  Json record;
  std::shared_ptr<const History> history;
  std::vector<Finding> findings{};
  GateRules rules{};
};

std::vector<Subject> judge_from_history(Store& store, const GateRequest& request);

/// Throws an `InputError` if no run of the request's suite, machine and branch is stored.
std::vector<RunInfo> runs_in_scope(const Store& store, std::vector<RunInfo> runs, const GateRequest& request);

}  // namespace warpmark
