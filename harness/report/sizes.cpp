// Time against size, and the size from which the GPU wins.
#include <fmt/ranges.h>

#include <ranges>
#include <set>
#include <sstream>

#include "harness/analysis/crossing.hpp"
#include "harness/formats/units.hpp"
#include "harness/report/report.hpp"

namespace warpmark::report {
namespace {

constexpr std::size_t kMostPanels = 24;

/// The `KEY=VALUE` parts of a search's problem.
Names settings_of(const Json& search) {
  const std::string problem = text_in(search, "problem");
  std::istringstream list(problem == text_in(search, "workload") ? ""
                                                                 : problem.substr(problem.find('/') + 1));
  Names settings;
  for (std::string setting; std::getline(list, setting, ',');) settings.push_back(setting);
  return settings;
}

/// The workload, with the settings that are not the default or that tell this search from the others.
std::string label_of(const Machine& machine, const Json& search) {
  const std::string workload = text_in(search, "workload");
  std::string label = workload;
  for (const std::string& setting : settings_of(search)) {
    const auto lacks_it = [&](const Json& other) {
      return other["workload"] == workload && std::ranges::count(settings_of(other), setting) == 0;
    };
    const std::size_t equals = setting.find('=');
    if (std::ranges::any_of(machine.searches, lacks_it) ||
        departs_from_default(workload, setting.substr(0, equals), setting.substr(equals + 1)))
      label += fmt::format(" {}", setting);
  }
  return label;
}

Json summarise(const Machine& machine, const Json& search) {
  Json row{{"workload", text_in(search, "workload")},
           {"problem", label_of(machine, search)},
           {"variant", text_in(search, "variant")},
           {"transfer", text_in(search, "transfer")},
           {"largest_bytes", known(amount(member(search, "largest_bytes")))},
           {"limit", text_or_null(text_in(search, "limit"))}};
  for (const char* start : {"steady", "first_call"}) {
    const Json& crossing = member(search, start);
    row[fmt::format("{}_bytes", start)] = known(amount(member(crossing, "bytes")));
    row[fmt::format("{}_at_smallest", start)] = member(crossing, "at_smallest") == true;
    row[fmt::format("{}_largest_win", start)] = or_null(largest_win(search, start));
    row[fmt::format("{}_params", start)] =
        member(crossing, "params").is_object() ? Json(to_text(crossing["params"])) : Json();
  }
  for (const char* key : {"reuses", "first_call_reuses", "reuses_at_bytes"})
    row[key] = member(search, key).is_number() ? search[key] : Json();
  return row;
}

void add_points(Block& block, const Machine& machine, const Json& search, const Json& summary) {
  // A search's run has cases at the size from which it set out. They tell the caption how it was measured.
  for (const auto& result : machine.results) {
    if (result->workload == text_in(search, "workload") && member(*result->run, "id") == search["run"])
      block.results.push_back(result.get());
  }
  for (const Json& point : member(search, "points")) {
    if (amount(member(point, "bytes")) == 0) continue;
    Json& row = block.rows.emplace_back();
    for (const char* key : {"problem", "variant", "transfer"}) row[key] = summary[key];
    for (const char* key : {"bytes", "cpu", "total", "compute", "first_call", "cpu_first_call"})
      row[key] = known(amount(member(point, key)));
    row["searched"] = true;
    for (const char* key : {"steady_bytes", "steady_at_smallest"}) row[key] = summary[key];
  }
}

/// The sizes at which a family's cases happen to have run, for its best variant.
Block points_of(const Machine& machine, const Problem& headline) {
  Block block;
  std::set<double> sizes;
  const std::string& variant = headline.fastest(Side::gpu)->variant;
  for (const Problem& problem : machine.problems) {
    const Result* cpu = problem.fastest(Side::cpu);
    const double held = amount(problem.results[0]->at("work", "working_set"));
    const double bytes = held > 0 ? held : problem.bytes;
    if (problem.family != headline.family || problem.departures != headline.departures || bytes == 0 ||
        !has_gpu_time(problem) || !sizes.insert(bytes).second)
      continue;
    for (const Result* result : problem.results) {
      if (!result->is_timed || result->side != Side::gpu || result->variant != variant) continue;
      block.add(*result, {{"problem", problem.family},
                          {"variant", variant},
                          {"transfer", result->transfer},
                          {"bytes", bytes},
                          {"cpu", cpu != nullptr ? Json(cpu->total) : Json()},
                          {"total", result->total},
                          {"compute", result->compute},
                          {"searched", false}});
    }
  }
  return sizes.size() > 1 ? block : Block{};
}

/// The row with the least value under a key; null if none has one.
const Json* least(const std::vector<Json>& rows, const char* key) {
  const Json* best = nullptr;
  for (const Json& row : rows) {
    if (row[key].is_number() && (best == nullptr || row[key] < (*best)[key])) best = &row;
  }
  return best;
}

using Summaries = std::map<std::string, std::vector<Json>>;

/// Such as `on a from 2 MB, and at every size tried on b`; empty if the GPU never wins.
std::string describe_wins(const Summaries& problems, const std::string& start) {
  std::multimap<double, std::string> from;
  Names always;
  for (const auto& [problem, rows] : problems) {
    const Json* best = least(rows, (start + "_bytes").c_str());
    if (best == nullptr) continue;
    const double bytes = (*best)[start + "_bytes"];
    if ((*best)[start + "_at_smallest"] == true) {
      always.push_back(problem);
    } else {
      from.emplace(bytes, fmt::format("{} ({})", problem, format_bytes(bytes)));
    }
  }
  Names parts;
  if (!always.empty()) parts.push_back(fmt::format("at every size tried on {}", listing(always)));
  if (!from.empty())
    parts.push_back(fmt::format("from these sizes on: {}",
                                listing(names_of(from, [](const auto& each) { return each.second; }))));
  return fmt::to_string(fmt::join(parts, ", and "));
}

void find_break_even(Report& report, const Machine& machine, const Summaries& problems) {
  const auto find = [&](const std::string& text) { report.find("sizes", &machine, text); };
  if (const std::string wins = describe_wins(problems, "steady"); !wins.empty())
    find(fmt::format("Under the best transfer, the GPU wins end to end {}.", wins));
  Names repaid;
  Names lost;
  for (const auto& [problem, rows] : problems) {
    if (least(rows, "steady_bytes") != nullptr) continue;
    const Json* reuses = least(rows, "reuses");
    if (reuses == nullptr) lost.push_back(problem);
    if (reuses != nullptr)
      repaid.push_back(fmt::format("{} ({})", problem,
                                   count_of(static_cast<std::size_t>(amount((*reuses)["reuses"])), "use")));
  }
  if (!repaid.empty())
    find(fmt::format("Where it wins at no size tried, reusing the data on the card repays the copy: {}.",
                     listing(repaid)));
  if (!lost.empty()) find(fmt::format("The GPU loses even without copies on {}.", listing(lost)));
  const std::string wins = describe_wins(problems, "first_call");
  find(fmt::format("On a first call, which also pays for setup and the CUDA context, the GPU wins {}.",
                   wins.empty() ? "at no size tried" : wins));
}

}  // namespace

void add_sizes(Report& report, const Machine& machine) {
  Summaries summaries;
  std::map<std::string, std::map<std::pair<bool, std::string>, Block>> searched;
  for (const Json& search : machine.searches) {
    const Json summary = summarise(machine, search);
    report.add("break-even", machine, summaries[summary["problem"]].emplace_back(summary));
    const std::string panel = to_text({summary["problem"], summary["variant"]});
    add_points(searched[summary["workload"]][{summary["variant"] != "cuda", panel}], machine, search,
               summary);
  }
  if (!summaries.empty()) find_break_even(report, machine, summaries);

  Figure figure{"sizes", &machine, kMostPanels / 2};
  std::size_t count = 0;
  for (const auto& [workload, panels] : searched) count += panels.size();
  for (auto& [workload, panels] : searched) {
    const std::size_t share =
        count <= kMostPanels ? count : std::max<std::size_t>(1, kMostPanels / searched.size());
    for (auto& [key, block] : panels | std::views::take(share)) figure.blocks.push_back(std::move(block));
  }
  if (figure.blocks.size() < count)
    figure.note =
        fmt::format("Shown: {} of the {} problems and variants searched.", figure.blocks.size(), count);
  for (const Problems& shelf : headlines(machine, has_gpu_time)) {
    if (!searched.contains(shelf[0]->workload)) figure.blocks.push_back(points_of(machine, *shelf[0]));
  }
  std::erase_if(figure.blocks, [](const Block& block) { return block.rows.empty(); });
  figure.is_dated =
      std::ranges::none_of(figure.blocks, [](const Block& block) { return block.results.empty(); });
  report.add(figure);
}

}  // namespace warpmark::report
