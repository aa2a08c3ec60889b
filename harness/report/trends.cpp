// Each case's history, with its change points and their commits.
#include <cmath>
#include <set>

#include "harness/regression/history.hpp"
#include "harness/regression/verdicts.hpp"
#include "harness/report/report.hpp"

namespace warpmark::report {
namespace {

/// A smaller change is listed, but makes no finding. It is the gate's least effect.
constexpr double kLeastChange = 0.02;

double size_of(const Json& change) { return std::log(change["ratio"].get<double>()); }

/// The changes of several series belong together if this is the same.
std::string event_of(const Json& change) { return text_in(change, "commit", text_in(change, "run")); }

struct Series {
  Json described;
  const Result* result;
  std::string label;
  const History* history;

  [[nodiscard]] std::span<const Point> points() const {
    return history->points(result->name, history->lineage().runs.size(), 0);
  }

  /// Null if there is none.
  [[nodiscard]] const Json* largest_change() const {
    const Json& changes = described["changes"];
    const auto largest =
        std::ranges::max_element(changes, {}, [](const Json& each) { return std::abs(size_of(each)); });
    return largest == changes.end() ? nullptr : &*largest;
  }
};

std::vector<Lineage> lineages_of(const Machine& machine, Store& store, bool is_cut) {
  const std::vector<RunInfo> stored = store.runs();
  std::map<std::string, RunInfo> last_of_suite;
  for (const RunInfo& run : is_cut ? machine.runs : tips_of(machine.runs)) last_of_suite[run.suite] = run;
  std::vector<Lineage> lineages;
  for (const auto& [suite, tip] : last_of_suite) {
    std::vector<RunInfo>& runs = lineages.emplace_back(find_lineage(stored, tip)).runs;
    const auto last = std::ranges::find(runs, tip.id, &RunInfo::id);
    if (last != runs.end()) runs.erase(last + 1, runs.end());
  }
  return lineages;
}

std::map<std::string, std::pair<const Result*, std::string>> label_cases(const Machine& machine) {
  std::map<std::string, std::pair<const Result*, std::string>> labels;
  std::set<std::string> taken;
  for (const auto& result : machine.results) labels[result->name] = {result.get(), result->name};
  for (const Problem& problem : machine.problems) {
    for (const Result* result : problem.results) {
      if (result->side == Side::foreign) continue;
      const Json& threads = result->at("threads");
      const std::string how = threads.is_number()
                                  ? count_of(static_cast<std::size_t>(amount(threads)), "thread")
                                  : result->transfer;
      const std::string label = fmt::format("{}: {} {}", problem.label, result->variant, how);
      // All usable cores may also have been asked for by number.
      if (taken.insert(label).second) labels[result->name].second = label;
    }
  }
  return labels;
}

void add_tables(Report& report, const Machine& machine, const Series& series) {
  Json row{{"case", series.result->name}, {"variant", series.result->variant}};
  for (const char* key : {"suite", "branch", "points", "newest", "level", "noise"})
    row[key] = series.described[key];
  double net = 0;
  for (const auto& [key, figure] : {std::pair{"changes", "total"}, {"compute_changes", "compute"}}) {
    for (const Json& change : series.described[key]) {
      Json entry{{"case", series.result->name}, {"suite", row["suite"]}, {"figure", figure}};
      entry.update(change);
      report.add("changes", machine, entry);
    }
  }
  for (const Json& change : series.described["changes"]) net += size_of(change);
  row["changes"] = series.described["changes"].size();
  row["net_ratio"] = std::exp(net);
  std::vector<float> seconds;
  for (const Point& point : series.points()) seconds.push_back(static_cast<float>(std::exp(point.values[0])));
  row["seconds"] = seconds;
  report.add("series", machine, row);
}

Block draw(const Series& series) {
  const Json& changes = series.described["changes"];
  double level = series.described["level"];
  for (const Json& change : changes) level /= change["ratio"].get<double>();
  Block block{{}, {series.result}};
  auto next = changes.begin();
  const std::string suite = text_in(series.described, "suite");
  const std::string label =
      series.label + (suite == "nightly" ? "" : fmt::format(" [{}]", suite.empty() ? "no suite" : suite));
  for (const Point& point : series.points()) {
    const bool starts_level = next != changes.end() && (*next)["index"] == block.rows.size();
    const Json ratio = starts_level ? (*next++)["ratio"] : Json();
    if (starts_level) level *= ratio.get<double>();
    const RunInfo& run = series.history->lineage().runs[point.run];
    block.rows.push_back({{"series", label},
                          {"variant", series.result->variant},
                          {"started", run.started},
                          {"commit", text_or_null(run.commit)},
                          {"total", std::exp(point.values[0])},
                          {"level", level},
                          {"change", ratio}});
  }
  return block;
}

/// The largest changes first, but one series of each event, or of each unchanged workload, before a second.
void add_figure(Report& report, const Machine& machine, const std::vector<Series>& all) {
  constexpr std::size_t kPanels = 8;
  std::multimap<std::tuple<double, double, bool>, const Series*, std::greater<>> by_size;
  for (const Series& series : all) {
    const Json* change = series.largest_change();
    by_size.emplace(
        std::tuple{change != nullptr ? std::abs(size_of(*change)) : 0, amount(series.described["points"]),
                   series.result->side == Side::gpu && !series.result->is_probe},
        &series);
  }
  std::map<std::string, int> seen;
  std::multimap<std::pair<bool, int>, const Series*> ranked;
  for (const auto& [size, series] : by_size) {
    const Json* change = series->largest_change();
    ranked.emplace(std::pair{change == nullptr,
                             seen[change != nullptr ? event_of(*change) : series->result->workload]++},
                   series);
  }
  Figure figure{.kind = "history", .machine = &machine, .blocks_per_page = kPanels, .is_dated = false};
  for (const auto& [rank, series] : ranked) {
    if (figure.blocks.size() < kPanels) figure.blocks.push_back(draw(*series));
  }
  if (all.size() > kPanels)
    figure.note =
        fmt::format("Shown: {} of {} series, those with the largest changes first.", kPanels, all.size());
  report.add(figure);
}

/// The changes that came with one commit.
struct Event {
  const Json* largest = nullptr;
  const Series* series = nullptr;
  std::size_t cases = 0;
  double weight = 0;

  void add(const Series& changed, const Json& change) {
    ++cases;
    weight += std::abs(size_of(change));
    if (largest != nullptr && std::abs(size_of(change)) <= std::abs(size_of(*largest))) return;
    largest = &change;
    series = &changed;
  }

  [[nodiscard]] std::string describe() const {
    const std::string commit = text_in(*largest, "commit");
    return fmt::format(
        "came on {:.10}{}{:.8}: {} in the time of {}{}", text_in(*largest, "started"),
        commit.empty() ? "" : " with commit ", commit,
        size_of(*largest) > 1 ? times(std::exp(size_of(*largest))) : format_change(size_of(*largest)),
        series->label, cases > 1 ? fmt::format(", and less in {}", count_of(cases - 1, "other case")) : "");
  }
};

void find_changes(Report& report, const Machine& machine, const std::vector<Series>& all) {
  std::array<std::map<std::string, Event>, 2> events;
  std::array<std::size_t, 2> moved{};
  double nights = 0;
  for (const Series& series : all) {
    nights = std::max(nights, amount(series.described["points"]));
    double net = 0;
    for (const Json& change : series.described["changes"]) {
      net += size_of(change);
      if (std::abs(size_of(change)) >= kLeastChange)
        events[size_of(change) > 0 ? 0 : 1][event_of(change)].add(series, change);
    }
    if (std::abs(net) >= kLeastChange) ++moved[net > 0 ? 0 : 1];
  }
  std::string text = fmt::format("In histories of up to {:.0f} runs, ", nights);
  if (nights < 2 * kShortestLevel) {
    text += fmt::format("no change can be told from noise yet: that takes {}.", 2 * kShortestLevel);
  } else if (events[0].empty() && events[1].empty()) {
    text += fmt::format("none of {} series has changed its level by {} or more.", all.size(),
                        percent(kLeastChange));
  } else {
    text += fmt::format("{} of {} series ended slower than at first, and {} faster.", moved[0], all.size(),
                        moved[1]);
  }
  for (const std::size_t way : {0, 1}) {
    const auto largest =
        std::ranges::max_element(events[way], {}, [](const auto& each) { return each.second.weight; });
    if (largest != events[way].end())
      text += fmt::format(" The largest {} {}.", way == 0 ? "slowdown" : "gain", largest->second.describe());
  }
  report.find("history", &machine, text, {{"series", all.size()}, {"slower", moved[0]}, {"faster", moved[1]}},
              moved[0] > 0 ? Tone::warning : Tone::plain);
}

}  // namespace

void add_history(Report& report, const Machine& machine, Store& store, bool is_cut) {
  const auto labels = label_cases(machine);
  std::vector<std::unique_ptr<History>> histories;
  std::vector<Series> all;
  for (Lineage& lineage : lineages_of(machine, store, is_cut)) {
    const History& history = *histories.emplace_back(std::make_unique<History>(store, std::move(lineage)));
    Names names;
    for (const auto& [name, points] : history.series()) {
      if (labels.contains(name) && history.points(name, history.lineage().runs.size(), 0).size() > 1)
        names.push_back(name);
    }
    for (Json& described : describe_series(history, names)) {
      const auto& [result, label] = labels.at(described["name"]);
      add_tables(report, machine, all.emplace_back(Series{std::move(described), result, label, &history}));
    }
  }
  if (all.empty()) return;
  add_figure(report, machine, all);
  find_changes(report, machine, all);
}

}  // namespace warpmark::report
