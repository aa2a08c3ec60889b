#include "harness/regression/recheck.hpp"

#include <fmt/ranges.h>

#include <cmath>

namespace warpmark {
namespace {

double log_seconds(const Json& each, std::size_t figure) {
  return std::log(each["seconds"][kFigures[figure]].get<double>());
}

/// The unchanged case that is most like a suspect in how it runs, and least likely to share its code.
const Finding* choose_control(const Subject& subject, const Finding& suspect) {
  const auto unlikeness = [&](const Finding& other) {
    const auto differs = [&](const char* key) {
      return member(other.record, key) != member(suspect.record, key);
    };
    return std::tuple(differs("threads"), differs("transfer"), !differs("workload"),
                      std::abs(log_seconds(other.record, 0) - log_seconds(suspect.record, 0)));
  };
  const Finding* best = nullptr;
  for (const Finding& other : subject.findings) {
    if (other.verdict.outcome != Outcome::same || other.judgements.size() != suspect.judgements.size())
      continue;
    if (best == nullptr || unlikeness(other) < unlikeness(*best)) best = &other;
  }
  return best;
}

/// One suspect, and what its passes have shown so far.
struct Trial {
  Finding* suspect = nullptr;
  const Finding* control = nullptr;
  /// For each figure, each pass's time for the suspect and, over its own baseline, for the control.
  Json seconds = Json::object();
  Json control_ratios = Json::object();
  /// Ends the trial without a verdict to store.
  std::optional<CaseVerdict> mishap{};

  [[nodiscard]] std::optional<Outcome> outcome(std::size_t figure, const GateRules& rules) const {
    const Judgement& judged = suspect->judgements[figure];
    if (!judged.is_suspect) return judged.outcome;
    const Json& times = member(seconds, kFigures[figure]);
    const Json& ratios = member(control_ratios, kFigures[figure]);
    std::vector<Pass> passes;
    std::optional<Outcome> found;
    for (std::size_t i = 0; !found && times.is_array() && i < times.size() && times[i].is_number(); ++i) {
      const bool has_control = ratios.is_array() && i < ratios.size() && ratios[i].is_number();
      passes.push_back({std::log(times[i].get<double>()) - judged.baseline,
                        has_control ? std::log(ratios[i].get<double>()) : 0});
      found = judge_passes(judged, passes, rules);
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
      seconds[kFigures[i]].push_back(again["seconds"][kFigures[i]]);
      const bool has_control = member(beside, "status") == "ok";
      control_ratios[kFigures[i]].push_back(
          has_control ? Json(std::exp(log_seconds(beside, i) - control->judgements[i].baseline)) : Json());
    }
  }
};

void restore(const Subject& subject, Trial& trial, std::string& control_name) {
  for (const Json& each : subject.history->decisions_on(trial.suspect->verdict.name)) {
    if (each["kind"] != "recheck" || text_in(each, "run") != subject.run.id) continue;
    trial.seconds = member(each, "seconds").is_object() ? each["seconds"] : Json::object();
    trial.control_ratios =
        member(each, "control_ratios").is_object() ? each["control_ratios"] : Json::object();
    control_name = text_in(each, "control");
  }
}

std::string describe_passes(const Trial& trial, std::size_t figure, const std::string& control_name) {
  const auto changes = [&](const Json& all, double baseline) {
    Names texts;
    for (const Json& value : member(all, kFigures[figure]))
      texts.push_back(value.is_number() ? format_change(std::log(value.get<double>()) - baseline) : "-");
    return fmt::to_string(fmt::join(texts, ", "));
  };
  return fmt::format("{} measured again: {}; {}", kFigures[figure],
                     changes(trial.seconds, trial.suspect->judgements[figure].baseline),
                     control_name.empty()
                         ? "no unchanged case could serve as a control"
                         : fmt::format("control {}: {}", control_name, changes(trial.control_ratios, 0)));
}

/// Returns the decision to store.
Json settle(const Subject& subject, const Trial& trial, const std::string& control_name) {
  Finding& finding = *trial.suspect;
  CaseVerdict& verdict = finding.verdict;
  Json decision = new_decision("recheck");
  for (std::size_t i = 0; i < finding.judgements.size(); ++i) {
    const Judgement& judged = finding.judgements[i];
    verdict.figures[i].outcome = trial.outcome(i, subject.rules).value_or(Outcome::inconclusive);
    if (judged.is_suspect) verdict.notes.push_back(describe_passes(trial, i, control_name));
    if (verdict.figures[i].outcome != Outcome::slower || judged.is_in_levels) continue;
    decision["floors"][kFigures[i]] = std::exp(judged.baseline + judged.excess / 2);
    decision["since"] = subject.history->lineage().runs[finding.point_runs[judged.first_bad]].id;
  }
  verdict.outcome = verdict.figures[verdict.decisive()].outcome;
  verdict.details["measured_again"] = trial.seconds;
  decision.update({{"run", subject.run.id},
                   {"case", verdict.name},
                   {"verdict", name_of(verdict.outcome)},
                   {"seconds", trial.seconds},
                   {"control", text_or_null(control_name)},
                   {"control_ratios", trial.control_ratios}});
  return decision;
}

}  // namespace

void recheck(Store& store, Subject& subject, const Remeasure& remeasure) {
  std::vector<Trial> trials;
  for (Finding& finding : subject.findings) {
    if (!finding.is_suspect() || finding.record.is_null()) continue;
    Trial trial{&finding, choose_control(subject, finding)};
    std::string control_name;
    restore(subject, trial, control_name);
    if (!trial.is_open(subject.rules)) {
      settle(subject, trial, control_name);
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
      decisions.push_back(
          settle(subject, trial, trial.control != nullptr ? trial.control->verdict.name : ""));
      continue;
    }
    // What history shows by itself still stands.
    verdict.outcome = std::min(verdict.outcome, trial.mishap->outcome);
    std::ranges::copy(trial.mishap->notes, std::back_inserter(verdict.notes));
  }
  if (!decisions.empty()) store.save(decisions);
}

}  // namespace warpmark
