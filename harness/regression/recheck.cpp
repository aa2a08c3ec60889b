#include "harness/regression/recheck.hpp"

#include <fmt/ranges.h>

#include <cmath>

namespace warpmark {
namespace {

/// What stands for a figure of a suspect. A change that the levels of the medians show unaided needs no
/// steadier measure, and may not be in the fastest samples at all.
std::size_t tracked_for(const Finding& suspect, std::size_t figure) {
  const bool needs_median =
      suspect.judgements[0].is_in_levels && !(suspect.fastest && suspect.fastest->is_suspect);
  return figure == 0 && suspect.fastest && !needs_median ? kFastest : figure;
}

const Judgement& judgement_of(const Finding& finding, std::size_t tracked) {
  return tracked == kFastest && finding.fastest ? *finding.fastest : finding.judgements[tracked % kFastest];
}

double seconds_of(const Json& each, std::size_t tracked) {
  const std::vector<double> fastest = fastest_times(each);
  return tracked == kFastest && !fastest.empty()
             ? std::ranges::min(fastest)
             : each["seconds"][kFigures[tracked % kFastest]].get<double>();
}

/// The unchanged case that is most like a suspect in how it runs, and least likely to share its code.
const Finding* choose_control(const Subject& subject, const Finding& suspect) {
  const auto unlikeness = [&](const Finding& other) {
    const auto differs = [&](const char* key) {
      return member(other.record, key) != member(suspect.record, key);
    };
    return std::tuple(!differs("problem"), differs("threads"), differs("transfer"), !differs("workload"),
                      std::abs(std::log(seconds_of(other.record, 0) / seconds_of(suspect.record, 0))));
  };
  const Finding* best = nullptr;
  for (const Finding& other : subject.findings) {
    if (other.verdict.outcome != Outcome::same || other.is_suspect() ||
        other.judgements.size() != suspect.judgements.size())
      continue;
    if (best == nullptr || unlikeness(other) < unlikeness(*best)) best = &other;
  }
  return best;
}

/// One suspect, and what its passes have shown so far.
struct Trial {
  Finding* suspect = nullptr;
  const Finding* control = nullptr;
  /// Of the control that the passes ran beside, which for stored ones need not be `control`.
  std::string control_name = control != nullptr ? control->verdict.name : "";
  /// For each figure, a list of the suspect's `seconds` and `scatter`, and the `control` over its own
  /// baseline.
  Json passes = Json::object();
  /// Ends the trial without a verdict to store.
  std::optional<CaseVerdict> mishap{};

  [[nodiscard]] std::vector<Pass> passes_of(std::size_t tracked) const {
    std::vector<Pass> found;
    for (const Json& pass : member(passes, kTracked[tracked])) {
      const auto number = [&](const char* key, double fallback) {
        return member(pass, key).is_number() ? pass[key].get<double>() : fallback;
      };
      found.push_back({std::log(number("seconds", 1)) - judgement_of(*suspect, tracked).baseline,
                       std::log(number("control", 1)), number("scatter", 0)});
    }
    return found;
  }

  [[nodiscard]] std::optional<Outcome> outcome(std::size_t figure, const GateRules& rules) const {
    const std::size_t tracked = tracked_for(*suspect, figure);
    const Judgement& judged = judgement_of(*suspect, tracked);
    if (!judged.is_suspect && !suspect->judgements[figure].is_suspect)
      return suspect->judgements[figure].outcome;
    const std::vector<Pass> all = passes_of(tracked);
    std::optional<Outcome> found;
    for (std::size_t count = 1; !found && count <= all.size(); ++count) {
      found = (tracked == kFastest ? judge_fastest_passes : judge_passes)(judged, std::span(all).first(count),
                                                                          rules);
    }
    return found;
  }

  [[nodiscard]] bool is_open(const GateRules& rules) const {
    bool is_undecided = false;
    for (std::size_t figure = 0; figure < suspect->judgements.size(); ++figure)
      is_undecided = is_undecided || !outcome(figure, rules);
    return is_undecided && !mishap;
  }

  void add_pass(const std::vector<Json>& cases) {
    const auto record_of = [&](const Finding* finding) {
      const auto found = std::ranges::find_if(cases, [&](const Json& each) {
        return finding != nullptr && each["name"] == finding->verdict.name;
      });
      return found == cases.end() ? Json() : *found;
    };
    const Json again = record_of(suspect);
    const Json beside = record_of(control);
    if (is_absent(again) || is_contended(again)) {
      mishap = CaseVerdict{
          .name = {},
          .notes = {is_contended(again) ? "another process was using the GPU when it was measured again"
                                        : "it could not be measured again"}};
    } else if (is_broken(again)) {
      mishap = verdict_by_status({}, {}, again);
    }
    for (std::size_t i = 0; i < suspect->judgements.size() && !mishap; ++i) {
      const std::size_t tracked = tracked_for(*suspect, i);
      const bool has_control = member(beside, "status") == "ok";
      passes[kTracked[tracked]].push_back(
          {{"seconds", seconds_of(again, tracked)},
           {"scatter", or_null(scatter_of(tracked == kFastest ? fastest_times(again)
                                                              : process_times(again, kFigures[i])))},
           {"control", has_control ? Json(seconds_of(beside, tracked) /
                                          std::exp(judgement_of(*control, tracked).baseline))
                                   : Json()}});
    }
  }
};

void restore(const Subject& subject, Trial& trial) {
  for (const Json& each : subject.history->decisions_on(trial.suspect->verdict.name)) {
    if (each["kind"] != "recheck" || text_in(each, "run") != subject.run.id) continue;
    trial.passes = member(each, "passes").is_object() ? each["passes"] : Json::object();
    trial.control_name = text_in(each, "control");
  }
}

std::string describe_passes(const Trial& trial, std::size_t tracked) {
  const auto changes = [&](double Pass::* change) {
    Names texts;
    for (const Pass& pass : trial.passes_of(tracked)) texts.push_back(format_change(pass.*change));
    return fmt::to_string(fmt::join(texts, ", "));
  };
  return fmt::format("{} measured again: {}; {}", tracked == kFastest ? "fastest sample" : kTracked[tracked],
                     changes(&Pass::excess),
                     trial.control_name.empty()
                         ? "no unchanged case could serve as a control"
                         : fmt::format("control {}: {}", trial.control_name, changes(&Pass::control)));
}

/// Returns the decision to store.
Json settle(const Subject& subject, const Trial& trial) {
  Finding& finding = *trial.suspect;
  CaseVerdict& verdict = finding.verdict;
  Json decision = new_decision("recheck");
  // `total` comes last, because its judgement may be replaced.
  for (std::size_t i = finding.judgements.size(); i-- > 0;) {
    const std::size_t tracked = tracked_for(finding, i);
    const Judgement judged = judgement_of(finding, tracked);
    FigureVerdict& figure = verdict.figures[i];
    figure.outcome = trial.outcome(i, subject.rules).value_or(Outcome::inconclusive);
    if (judged.is_suspect || finding.judgements[i].is_suspect)
      verdict.notes.push_back(describe_passes(trial, tracked));
    if (figure.outcome != Outcome::slower) continue;
    figure = figure_verdict(judged, Outcome::slower);
    finding.judgements[i] = judged;
    if (judged.is_in_levels) continue;
    decision["floors"][kTracked[tracked]] = std::exp(judged.baseline + judged.excess / 2);
    decision["since"] = subject.history->lineage().runs[finding.point_runs[judged.first_bad]].id;
  }
  verdict.outcome = verdict.figures[verdict.decisive()].outcome;
  verdict.details["measured_again"] = trial.passes;
  decision.update({{"run", subject.run.id},
                   {"case", verdict.name},
                   {"verdict", name_of(verdict.outcome)},
                   {"control", text_or_null(trial.control_name)},
                   {"passes", trial.passes}});
  return decision;
}

}  // namespace

void recheck(Store& store, Subject& subject, const Remeasure& remeasure) {
  std::vector<Trial> trials;
  for (Finding& finding : subject.findings) {
    if (!finding.is_suspect() || finding.record.is_null()) continue;
    Trial trial{&finding, choose_control(subject, finding)};
    restore(subject, trial);
    if (!trial.is_open(subject.rules)) {
      settle(subject, trial);
    } else if (remeasure) {
      trials.push_back(std::move(trial));
    }
  }
  for (std::size_t pass = 0; pass < kMostPasses; ++pass) {
    std::vector<Trial*> open;
    Names names;
    for (Trial& trial : trials) {
      if (!trial.is_open(subject.rules)) continue;
      open.push_back(&trial);
      names.push_back(trial.suspect->verdict.name);
      if (trial.control != nullptr) names.push_back(trial.control->verdict.name);
    }
    if (open.empty()) break;
    const std::vector<Json> cases = remeasure(names_of(names));
    for (Trial* trial : open) trial->add_pass(cases);
  }

  std::vector<Json> decisions;
  for (const Trial& trial : trials) {
    CaseVerdict& verdict = trial.suspect->verdict;
    if (!trial.mishap) {
      decisions.push_back(settle(subject, trial));
      continue;
    }
    // What history shows by itself still stands.
    verdict.outcome = std::min(verdict.outcome, trial.mishap->outcome);
    std::ranges::copy(trial.mishap->notes, std::back_inserter(verdict.notes));
  }
  if (!decisions.empty()) store.save(decisions);
}

}  // namespace warpmark
