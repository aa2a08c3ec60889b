#include "harness/regression/compare.hpp"

#include <fmt/format.h>

#include <cmath>
#include <map>

namespace warpmark {

Estimate estimate_of(const Json& each, const char* figure) {
  const std::vector<double> times = process_times(each, figure);
  return {std::log(each["seconds"][figure].get<double>()), times.size(), scatter_of(times)};
}

std::string label_of(const Json& run) {
  const std::string commit = text_in(run, "commit");
  return fmt::format("run {:.8} ({}{:.12}{}{})", text_in(run, "id"), commit.empty() ? "" : "commit ", commit,
                     commit.empty() ? "" : ", ", text_in(run, "started"));
}

std::vector<CasePair> pair_cases(const std::vector<Json>& before, const std::vector<Json>& after) {
  static const Json absent;
  std::map<std::string, const Json*> unpaired;
  for (const Json& each : before) unpaired[each["name"]] = &each;
  std::vector<CasePair> pairs;
  for (const Json& each : after) {
    const auto partner = unpaired.extract(each["name"].get<std::string>());
    pairs.push_back({each["name"], partner ? *partner.mapped() : absent, each});
  }
  for (const Json& each : before) {
    if (unpaired.contains(each["name"])) pairs.push_back({each["name"], each, absent});
  }
  return pairs;
}

Section compare_runs(const RunRecord& before, const RunRecord& after, double least_effect) {
  const auto on_machine = [](const Json& run) {
    return fmt::format("{} on {}", label_of(run), text_in(run["machine"], "name"));
  };
  Section section{fmt::format("{} against {}", on_machine(after.run), on_machine(before.run))};
  section.details = {{"run", after.run["id"]}, {"against", before.run["id"]}};
  std::vector<std::optional<Difference>> differences;
  std::vector<double> lone_changes;
  for (const auto& [name, old_case, new_case] : pair_cases(before.cases, after.cases)) {
    if (is_absent(old_case) && is_absent(new_case)) continue;
    CaseVerdict& verdict =
        section.cases.emplace_back(verdict_by_status(name, old_case, new_case).value_or(CaseVerdict{name}));
    if (verdict.outcome != Outcome::inconclusive) continue;
    if (is_contended(old_case) || is_contended(new_case)) {
      verdict.notes.emplace_back("another process was using the GPU");
      continue;
    }
    for (const char* figure :
         std::span(kFigures).first(has_own_compute(old_case) || has_own_compute(new_case) ? 2 : 1)) {
      const Estimate first = estimate_of(old_case, figure);
      const Estimate second = estimate_of(new_case, figure);
      if (!differences.emplace_back(difference_of(first, second)))
        lone_changes.push_back(second.value - first.value);
      verdict.figures.push_back({.before = first.value, .change = second.value - first.value});
    }
  }

  const Difference lone = error_among(lone_changes);
  std::vector<double> p_values;
  for (CaseVerdict& verdict : section.cases) {
    for (FigureVerdict& figure : verdict.figures) {
      const Difference difference =
          differences[p_values.size()].value_or(Difference{figure.change, lone.error, lone.freedom});
      figure.interval = difference.interval(0.05);
      p_values.push_back(difference.p_value());
    }
  }
  const double limit = discovery_limit(p_values);
  auto p_value = p_values.begin();
  double change_sum = 0;
  std::size_t matched = 0;
  for (CaseVerdict& verdict : section.cases) {
    if (verdict.figures.empty()) continue;
    for (FigureVerdict& figure : verdict.figures) {
      figure.outcome =
          outcome_of(figure.change, figure.interval.value_or(Interval{}), *p_value++ <= limit, least_effect);
    }
    verdict.conclude();
    change_sum += verdict.figures[0].change;
    ++matched;
  }
  if (matched > 1) {
    section.notes.push_back(fmt::format("Geometric mean of `total` over the {} cases that both timed: {}.",
                                        matched, format_change(change_sum / static_cast<double>(matched))));
  }
  if (!lone_changes.empty()) {
    section.notes.push_back(
        fmt::format("Where each side is one process, a change is taken to be uncertain by {:.1f}%. `warpmark "
                    "ab` measures that.",
                    100 * lone.error));
  }
  return section;
}

}  // namespace warpmark
