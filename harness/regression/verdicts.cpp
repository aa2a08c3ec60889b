#include "harness/regression/verdicts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "harness/formats/run_document.hpp"

namespace warpmark {

std::size_t CaseVerdict::decisive() const {
  return std::ranges::min_element(figures, {}, &FigureVerdict::outcome) - figures.begin();
}

void CaseVerdict::conclude() {
  outcome = figures[decisive()].outcome;
  if (figures.size() < 2 || (outcome != Outcome::slower && outcome != Outcome::faster)) return;
  const auto seconds_moved = [](const FigureVerdict& figure) {
    return std::exp(figure.before) * std::expm1(figure.change);
  };
  const bool compute_moved = figures[1].outcome == outcome;
  const bool copies_moved =
      figures[0].outcome == outcome && seconds_moved(figures[1]) / seconds_moved(figures[0]) < 0.5;
  const std::string moved = !compute_moved && !copies_moved ? "unknown"
                            : !copies_moved                 ? "compute"
                            : compute_moved                 ? "compute and copies"
                                                            : "copies";
  details["moved"] = moved;
  notes.insert(notes.begin(),
               fmt::format("{}total {}, compute {}", moved == "unknown" ? "" : moved + " moved: ",
                           format_change(figures[0].change), format_change(figures[1].change)));
}

std::size_t Verdicts::count(Outcome outcome) const {
  std::size_t sum = 0;
  for (const Section& section : sections)
    sum += std::ranges::count(section.cases, outcome, &CaseVerdict::outcome);
  return sum;
}

std::optional<CaseVerdict> verdict_by_status(const std::string& name, const Json& before, const Json& after) {
  const auto state_of = [](const Json& each) {
    const std::string reason = text_in(each, "reason");
    return plain_text(each["status"]) + (reason.empty() ? "" : ": " + reason);
  };
  const auto verdict = [&](Outcome outcome, const Json& cause, std::string_view lead) {
    CaseVerdict found{name, outcome};
    if (!cause.is_null()) found.notes.push_back(std::string(lead) + state_of(cause));
    return found;
  };
  if (!after.is_null() && is_broken(after)) return verdict(Outcome::broken, after, "");
  if (is_absent(after))
    return is_absent(before) ? std::nullopt : std::optional(verdict(Outcome::missing, after, ""));
  if (before.is_null() || before["status"] != "ok")
    return verdict(Outcome::is_new, before, "before, it was ");
  if (version_of(before) == version_of(after) || version_of(before) == 0 || version_of(after) == 0)
    return std::nullopt;
  return CaseVerdict{name, Outcome::is_new, {}, {"the workload or the timing method has another version"}};
}

std::string format_change(double change) { return fmt::format("{:+.1f}%", 100 * std::expm1(change)); }

Json verdicts_as_json(const Verdicts& verdicts) {
  const auto describe = [](const FigureVerdict& figure) {
    const std::optional<Interval>& ends = figure.interval;
    return Json{{"verdict", name_of(figure.outcome)},
                {"ratio", std::exp(figure.change)},
                {"interval", ends ? Json::array({std::exp(ends->low), std::exp(ends->high)}) : Json()},
                {"before", std::exp(figure.before)},
                {"after", std::exp(figure.before + figure.change)}};
  };
  Json document{{"cases", Json::array()},
                {"counts", Json::object()},
                {"notes", Json::array()},
                {"failure", text_or_null(verdicts.failure)}};
  for (const Section& section : verdicts.sections) {
    for (const CaseVerdict& each : section.cases) {
      const Json decisive = each.figures.empty() ? Json() : describe(each.figures[each.decisive()]);
      Json entry{{"name", each.name},
                 {"verdict", name_of(each.outcome)},
                 {"ratio", member(decisive, "ratio")},
                 {"interval", member(decisive, "interval")},
                 {"notes", each.notes}};
      for (std::size_t i = 0; i < kFigures.size(); ++i)
        entry[kFigures[i]] = i < each.figures.size() ? describe(each.figures[i]) : Json();
      entry.update(section.details);
      entry.update(each.details);
      document["cases"].push_back(std::move(entry));
    }
    for (const std::string& note : section.notes) document["notes"].push_back(note);
  }
  for (std::size_t i = 0; i < kOutcomeNames.size(); ++i)
    document["counts"][std::string(kOutcomeNames[i])] = verdicts.count(static_cast<Outcome>(i));
  return document;
}

}  // namespace warpmark
