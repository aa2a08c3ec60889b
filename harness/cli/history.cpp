// `history`: every series, and where it changed.
#include <cmath>
#include <ranges>
#include <set>

#include "harness/cli/commands.hpp"
#include "harness/formats/units.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/regression/findings.hpp"

namespace warpmark::cli {
namespace {

std::vector<RunInfo> choose_tips(const Options& options, std::vector<RunInfo> runs) {
  const std::string machine = options.machine.empty() ? "" : runs_named(runs, options.machine).back().machine;
  std::erase_if(runs, [&](const RunInfo& run) {
    const bool in_suite = options.selection.suite.empty() || run.suite == gate_request(options).suite;
    return !in_suite || (!machine.empty() && run.machine != machine);
  });
  return tips_of(runs, options.branch);
}

void print_series(const Json& series) {
  fmt::print(
      "  {}\n    {} points, level {}{}\n", printable(plain_text(series["name"])), series["points"].dump(),
      format_seconds(series["level"]),
      series["noise"].is_null() ? "" : fmt::format(", noise {:.1f}%", 100 * series["noise"].get<double>()));
  for (const auto& [key, figure] : {std::pair{"changes", ""}, std::pair{"compute_changes", " in compute"}}) {
    for (const Json& change : series[key]) {
      fmt::print("    {}{} at point {}: {}, commit {:.12}\n",
                 format_change(std::log(change["ratio"].get<double>())), figure, change["index"].dump(),
                 plain_text(change["started"]), printable(text_in(change, "commit", "unknown")));
    }
  }
  for (const Json& decision : series["decisions"])
    fmt::print("{}", wrap("    " + describe_decision(decision), 6));
}

}  // namespace

int history(const Options& options) {
  Store store = Store::open(options.database);
  const std::vector<RunInfo> runs = store.runs();
  Json document{{"series", Json::array()}, {"set_aside", Json::array()}};
  bool has_series = false;
  for (const RunInfo& tip : choose_tips(options, runs)) {
    const History history(store, find_lineage(runs, tip));
    Names names;
    for (const auto& [name, points] : history.series()) {
      if (options.selection.cases.empty() || matches_any(name, options.selection.cases))
        names.push_back(name);
    }
    has_series = has_series || !names.empty();
    std::vector<Json> described = describe_series(history, names);
    std::map<std::string, int> reasons;
    for (const RunInfo& run : history.lineage().runs | std::views::filter([](const RunInfo& each) {
                                return !each.aside.empty();
                              })) {
      document["set_aside"].push_back({{"run", run.id}, {"reason", run.aside}});
      ++reasons[run.aside];
    }
    if (options.json || (names.empty() && reasons.empty())) {
      std::ranges::move(described, std::back_inserter(document["series"]));
      continue;
    }
    fmt::print("{}", wrap(printable(fmt::format("{}, suite {}, branch {}", tip.machine,
                                                tip.suite.empty() ? kNoSuite : tip.suite,
                                                history.lineage().branch))));
    std::ranges::for_each(described, print_series);
    for (const auto& [reason, count] : reasons) fmt::print("  Runs set aside as {}: {}\n", reason, count);
  }
  if (!has_series && (document["set_aside"].empty() || !options.selection.cases.empty())) {
    throw InputError("{}: no series matches", store.name());
  }
  if (options.json) print_json(document);
  return kExitFine;
}

}  // namespace warpmark::cli
