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

Json describe_changes(const Levels& found, std::span<const Point> points, const std::vector<RunInfo>& runs) {
  Json changes = Json::array();
  for (std::size_t i = 1; i < found.levels.size(); ++i) {
    const Level& level = found.levels[i];
    const RunInfo& run = runs[points[level.first].run];
    changes.push_back({{"index", level.first},
                       {"commit", text_or_null(run.commit)},
                       {"ratio", std::exp(level.value - found.levels[i - 1].value)},
                       {"last_commit_before", text_or_null(runs[points[level.first - 1].run].commit)},
                       {"run", run.id},
                       {"started", run.started}});
  }
  return changes;
}

Json describe_series(const History& history, const std::string& name) {
  const std::vector<RunInfo>& runs = history.lineage().runs;
  const std::span<const Point> points = history.points(name, runs.size(), 0);
  const auto levels_of = [&](std::size_t figure) {
    std::vector<double> values(points.size());
    std::ranges::transform(points, values.begin(),
                           [figure](const Point& point) { return point.values[figure]; });
    return find_levels(values);
  };
  const Levels total = levels_of(0);
  const bool has_compute = points.back().values[0] != points.back().values[1];
  Json decisions = Json::array();
  std::ranges::copy_if(history.decisions_on(name), std::back_inserter(decisions),
                       [](const Json& each) { return each["kind"] != "recheck"; });
  return {{"name", name},
          {"machine", runs[0].machine},
          {"suite", text_or_null(runs[0].suite)},
          {"branch", history.lineage().branch},
          {"points", points.size()},
          {"newest", std::exp(points.back().values[0])},
          {"level", std::exp(total.levels.back().value)},
          {"noise", points.size() > 2 ? Json(total.noise) : Json()},
          {"changes", describe_changes(total, points, runs)},
          {"compute_changes", has_compute ? describe_changes(levels_of(1), points, runs) : Json()},
          {"decisions", decisions}};
}

/// The newest run on the wanted branch, or else on the trunk, of each machine and suite.
std::vector<RunInfo> choose_tips(const Options& options, const std::vector<RunInfo>& runs) {
  const std::string machine = options.machine.empty() ? "" : runs_named(runs, options.machine).back().machine;
  std::map<std::pair<std::string, std::string>, std::vector<RunInfo>> groups;
  for (const RunInfo& run : runs) {
    const bool in_suite = options.selection.suite.empty() || run.suite == gate_request(options).suite;
    if (in_suite && (machine.empty() || run.machine == machine))
      groups[{run.machine, run.suite}].push_back(run);
  }
  std::vector<RunInfo> tips;
  for (const auto& [scope, peers] : groups) {
    const std::string trunk = trunk_of(peers);
    const auto tip =
        std::ranges::find(peers.rbegin(), peers.rend(), options.branch.empty() ? trunk : options.branch,
                          [&](const RunInfo& run) { return branch_of(run, trunk); });
    if (tip != peers.rend()) tips.push_back(*tip);
  }
  return tips;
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
    std::vector<Json> described(names.size());
#pragma omp parallel for schedule(dynamic)
    for (std::size_t i = 0; i < names.size(); ++i) described[i] = describe_series(history, names[i]);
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
