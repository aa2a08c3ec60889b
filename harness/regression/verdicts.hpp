// What `compare`, `check` and `ab` find, and the forms in which they say it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/analysis/outcome.hpp"
#include "harness/analysis/statistics.hpp"
#include "harness/json.hpp"

namespace warpmark {

struct FigureVerdict {
  Outcome outcome = Outcome::inconclusive;
  /// Logarithms: of the earlier time, and of the later over the earlier.
  double before = 0;
  double change = 0;
  std::optional<Interval> interval{};
};

struct CaseVerdict {
  std::string name;
  Outcome outcome = Outcome::inconclusive;
  /// `total`, and `compute` if that is a time of its own; none if there was nothing to compare.
  std::vector<FigureVerdict> figures{};
  std::vector<std::string> notes{};
  /// Further keys for the JSON.
  Json details = Json::object();

  /// The position of the figure that speaks for the case.
  [[nodiscard]] std::size_t decisive() const;
  /// Takes the outcome from the figures, and notes whether compute or copies moved.
  void conclude();
};

struct Section {
  std::string title;
  std::vector<CaseVerdict> cases{};
  std::vector<std::string> notes{};
  /// Keys that the JSON gives to each of the cases.
  Json details = Json::object();
};

struct Verdicts {
  std::string command;
  std::vector<Section> sections{};
  /// Why the command fails, whatever the cases say.
  std::string failure{};
  /// Whether people are shown the cases that are the same, or only their count.
  bool lists_all = true;

  [[nodiscard]] std::size_t count(Outcome outcome) const;
};

/// The verdict where statuses alone settle it. Either case may be null. Nothing if both have times, and also
/// if neither was measured, which `is_absent` tells.
std::optional<CaseVerdict> verdict_by_status(const std::string& name, const Json& before, const Json& after);
inline bool is_absent(const Json& each) { return each.is_null() || each["status"] == "skipped"; }

/// Such as `+12.3%`, from a logarithm.
std::string format_change(double change);

Json verdicts_as_json(const Verdicts& verdicts);
std::string verdicts_as_text(const Verdicts& verdicts);
std::string verdicts_as_markdown(const Verdicts& verdicts);
std::string verdicts_as_junit(const Verdicts& verdicts);

}  // namespace warpmark
