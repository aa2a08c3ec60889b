// Verdicts for a terminal, a pull request and a CI server. Names and reasons are users' text, and stay text.
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "harness/formats/units.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/regression/verdicts.hpp"

namespace warpmark {
namespace {

std::string markdown_text(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    // A space of no width keeps a name from mentioning a person or an issue.
    if (std::string_view("\\`*_[]<>|&~$!#").find(letter) != std::string_view::npos) safe += '\\';
    safe += letter;
    if (letter == '@' || letter == '#') safe += "&#8203;";
  }
  return safe;
}

std::string xml_text(std::string_view text) {
  std::string safe;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    safe += is_markup ? fmt::format("&#{};", static_cast<int>(letter)) : std::string(1, letter);
  }
  return safe;
}

struct Cells {
  std::string change = "-";
  std::string interval = "-";
  std::string before = "-";
  std::string after = "-";
};

Cells cells_of(const CaseVerdict& each) {
  if (each.figures.empty()) return {};
  const FigureVerdict& figure = each.figures[each.decisive()];
  const auto brief = [](double change) {
    return std::exp(change) > 10 ? fmt::format("{:.0f}x", std::exp(change)) : format_change(change);
  };
  return {brief(figure.change),
          figure.interval ? fmt::format("{} to {}", brief(figure.interval->low), brief(figure.interval->high))
                          : "-",
          format_seconds(std::exp(figure.before)), format_seconds(std::exp(figure.before + figure.change))};
}

/// The worst first.
std::vector<const CaseVerdict*> listed(const Section& section, bool all) {
  std::vector<const CaseVerdict*> cases;
  for (const CaseVerdict& each : section.cases) {
    if (all || each.outcome != Outcome::same) cases.push_back(&each);
  }
  std::ranges::stable_sort(cases, {}, &CaseVerdict::outcome);
  return cases;
}

std::string summary(const Verdicts& verdicts) {
  std::vector<std::string> counts;
  for (std::size_t i = 0; i < kOutcomeNames.size(); ++i) {
    if (const std::size_t count = verdicts.count(static_cast<Outcome>(i)))
      counts.push_back(fmt::format("{} {}", count, kOutcomeNames[i]));
  }
  return fmt::format("{}.{}{}", counts.empty() ? "No cases" : fmt::to_string(fmt::join(counts, ", ")),
                     verdicts.failure.empty() ? "" : " ", verdicts.failure);
}

std::string junit_case(const CaseVerdict& each, const std::string& command) {
  const Cells cells = cells_of(each);
  const std::string message = fmt::format(
      "{}{}", name_of(each.outcome),
      each.figures.empty() ? "" : fmt::format(": {} ({} to {})", cells.change, cells.before, cells.after));
  std::vector<std::string> notes(each.notes.size());
  std::ranges::transform(each.notes, notes.begin(), xml_text);
  const char* const element = each.outcome == Outcome::slower  ? "failure"
                              : each.outcome < Outcome::slower ? "error"
                                                               : "skipped";
  const bool passes = each.outcome == Outcome::same || each.outcome == Outcome::faster;
  return fmt::format(
      "    <testcase classname=\"warpmark.{}\" name=\"{}\">{}</testcase>\n", command, xml_text(each.name),
      passes ? fmt::format("<system-out>{}</system-out>", message)
             : fmt::format("<{0} message=\"{1}\">{2}</{0}>", element, message, fmt::join(notes, "\n")));
}

}  // namespace

std::string verdicts_as_text(const Verdicts& verdicts) {
  constexpr std::string_view kRow = "  {:<13}{:>8}{:>21}{:>10}{:>10}  ";
  constexpr std::size_t kNameColumn = 66;
  std::string text;
  for (const Section& section : verdicts.sections) {
    text += wrap(printable(section.title));
    const std::vector<const CaseVerdict*> cases = listed(section, verdicts.lists_all);
    if (!cases.empty()) text += fmt::format(kRow, "", "change", "interval", "before", "after") + "case\n";
    for (const CaseVerdict* each : cases) {
      const Cells cells = cells_of(*each);
      // Names and commands are not wrapped, so that they can be copied.
      const std::string name = printable(each->name);
      text +=
          fmt::format(kRow, name_of(each->outcome), cells.change, cells.interval, cells.before, cells.after);
      text += (kNameColumn + name.size() > kTerminalColumns ? "\n      " : "") + name + "\n";
      for (const std::string& note : each->notes) {
        text += note.starts_with("warpmark ") ? "        " + printable(note) + "\n"
                                              : wrap("        " + printable(note), 10);
      }
    }
    for (const std::string& note : section.notes) text += wrap("  " + printable(note));
    text += "\n";
  }
  return text + wrap(summary(verdicts), 0);
}

std::string verdicts_as_markdown(const Verdicts& verdicts) {
  std::string text =
      fmt::format("## warpmark {}\n\n{}\n", verdicts.command, markdown_text(summary(verdicts)));
  for (const Section& section : verdicts.sections) {
    text += fmt::format("\n### {}\n", markdown_text(section.title));
    const std::vector<const CaseVerdict*> cases = listed(section, verdicts.lists_all);
    if (!cases.empty())
      text +=
          "\n| Case | Verdict | Change | Interval | Before | After | Notes "
          "|\n|---|---|--:|--:|--:|--:|---|\n";
    for (const CaseVerdict* each : cases) {
      const Cells cells = cells_of(*each);
      std::vector<std::string> notes(each->notes.size());
      std::ranges::transform(each->notes, notes.begin(), markdown_text);
      text += fmt::format("| {0} | {1}{2}{1} | {3} | {4} | {5} | {6} | {7} |\n", markdown_text(each->name),
                          each->outcome <= Outcome::slower ? "**" : "", name_of(each->outcome), cells.change,
                          cells.interval, cells.before, cells.after, fmt::join(notes, "<br>"));
    }
    for (const std::string& note : section.notes) text += fmt::format("\n{}\n", markdown_text(note));
  }
  return text;
}

std::string verdicts_as_junit(const Verdicts& verdicts) {
  std::vector<Section> sections = verdicts.sections;
  if (!verdicts.failure.empty())
    sections.push_back({verdicts.command, {{verdicts.command, Outcome::broken, {}, {verdicts.failure}}}});
  std::string text = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  for (const Section& section : sections) {
    const auto count = [&](Outcome outcome) {
      return std::ranges::count(section.cases, outcome, &CaseVerdict::outcome);
    };
    text +=
        fmt::format("  <testsuite name=\"{}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
                    xml_text(section.title), section.cases.size(), count(Outcome::slower),
                    count(Outcome::broken) + count(Outcome::missing),
                    count(Outcome::is_new) + count(Outcome::inconclusive));
    for (const CaseVerdict& each : section.cases) text += junit_case(each, verdicts.command);
    text += "  </testsuite>\n";
  }
  return text + "</testsuites>\n";
}

}  // namespace warpmark
