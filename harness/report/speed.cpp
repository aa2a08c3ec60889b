// Whether the GPU pays: its speedups, and where its time goes.
#include "harness/analysis/statistics.hpp"
#include "harness/regression/compare.hpp"
#include "harness/report/report.hpp"

namespace warpmark::report {
namespace {

const Result* best_against_cpu(const Problem& problem) {
  return problem.fastest(
      [](const Result& each) { return each.side == Side::gpu && amount(each.at("speedup", "total")) > 0; });
}

bool has_speedup(const Problem& problem) { return best_against_cpu(problem) != nullptr; }

Json describe_speedup(const Problem& problem) {
  const Result& best = *best_against_cpu(problem);
  Json row = identify(problem, best);
  row["baseline"] = text_or_null(text_in(best.at("speedup", "baseline"), "name"));
  const double baseline = amount(best.at("speedup", "total")) * best.total;
  row["baseline_seconds"] = baseline;
  for (const char* figure : kFigures) {
    row[figure] = best.seconds(figure);
    put_ratio(row, fmt::format("speedup_{}", figure), baseline / best.seconds(figure),
              best.baseline ? difference_of(*best.baseline, estimate_of(best.record, figure)) : std::nullopt);
  }
  return row;
}

/// A workload's speedups over its headline problems.
struct Standing {
  std::string workload;
  std::vector<double> total{};
  std::vector<double> compute{};
  /// Counts of the problems whose whole interval lies on one side of 1.
  std::size_t wins = 0;
  std::size_t losses = 0;

  explicit Standing(const Problems& shelf) : workload(shelf[0]->workload) {
    for (const Problem* problem : shelf) {
      const Json row = describe_speedup(*problem);
      const auto end = [&](const char* key) {
        return amount(row[key].is_null() ? row["speedup_total"] : row[key]);
      };
      total.push_back(amount(row["speedup_total"]));
      compute.push_back(amount(row["speedup_compute"]));
      wins += end("speedup_total_low") > 1 ? 1 : 0;
      losses += end("speedup_total_high") < 1 ? 1 : 0;
    }
  }

  [[nodiscard]] std::string verdict() const {
    if (wins + losses == 0) return "undecided";
    const auto [least, most] = std::ranges::minmax(total);
    return least > 1 ? "gpu" : most < 1 ? "cpu" : "mixed";
  }
};

void find_winners(Report& report, const Machine& machine, const std::vector<Problems>& shelves) {
  std::multimap<double, Standing, std::greater<>> standings;
  std::vector<double> totals;
  std::vector<double> computes;
  for (const Problems& shelf : shelves) {
    const Standing standing(shelf);
    computes.push_back(geometric_mean(standing.compute));
    standings.emplace(totals.emplace_back(geometric_mean(standing.total)), standing);
  }
  std::map<std::string, Names> groups;
  Json workloads = Json::array();
  for (const auto& [mean, standing] : standings) {
    groups[standing.verdict()].push_back(fmt::format("{} ({})", standing.workload, range_of(standing.total)));
    workloads.push_back({{"workload", standing.workload},
                         {"winner", standing.verdict()},
                         {"total", mean},
                         {"compute", geometric_mean(standing.compute)},
                         {"problems", standing.total.size()}});
  }
  const std::size_t wins = groups["gpu"].size();
  const std::string among = count_of(shelves.size(), "workload");
  const std::string text =
      wins == 0 ? "With the copies paid for, no workload is clearly faster on the GPU than on the CPU."
                : fmt::format("With the copies paid for, the GPU is faster than the CPU on {} of {}: {}.",
                              wins, among, listing(groups["gpu"]));
  report.find("speedup", &machine, text, {{"workloads", workloads}});
  for (const auto& [verdict, opening] : {std::pair{"mixed", "It depends on the problem for"},
                                         {"undecided", "Measurement cannot tell them apart on"},
                                         {"cpu", "The GPU is slower on"}}) {
    if (!groups[verdict].empty())
      report.find("speedup", &machine, fmt::format("{} {}.", opening, listing(groups[verdict])));
  }
  const double total = geometric_mean(totals);
  const double compute = geometric_mean(computes);
  report.find(
      "speedup", &machine,
      fmt::format(
          "{} the GPU runs at {} the CPU's speed end to end, and at {} with the data already on the card.",
          shelves.size() > 1 ? "As a geometric mean over the workloads," : "On this workload", times(total),
          times(compute)),
      {{"total", total}, {"compute", compute}});
}

void find_reservations(Report& report, const Machine& machine, const std::vector<Problems>& shelves) {
  Names small;
  Names programs;
  for (const Problems& shelf : shelves) {
    if (std::ranges::all_of(shelf, [](const Problem* problem) { return problem->size == 0U; }))
      small.push_back(shelf[0]->workload);
    const Json& program = best_against_cpu(*shelf[0])->at("speedup", "program");
    if (const double speedup = amount(member(program, "total")); speedup > 0) {
      programs.push_back(fmt::format("{} with {} as {} of its time", times(speedup), shelf[0]->workload,
                                     percent(amount(member(program, "fraction")))));
    }
  }
  if (!programs.empty())
    report.find("speedup", &machine,
                fmt::format("By Amdahl's law a whole program would run at {}.", listing(programs)));
  if (small.empty()) return;
  report.find("speedup", &machine,
              fmt::format("{} ran only at the small size, where latency decides. Measure with `warpmark run "
                          "--suite full` before judging the card.",
                          small.size() == shelves.size() ? "Everything" : listing(small)),
              {{"small", small}}, Tone::warning);
}

/// Without a GPU, the question left is what the other cores add.
void add_threads(Report& report, const Machine& machine) {
  const auto gain = [](const Problem& problem) {
    const auto fastest = [&](bool is_alone) {
      return problem.fastest([&](const Result& each) {
        return each.side == Side::cpu && (each.at("threads") == 1) == is_alone;
      });
    };
    const Result* alone = fastest(true);
    const Result* together = fastest(false);
    return alone != nullptr && together != nullptr ? alone->total / together->total : 0;
  };
  Names gains;
  for (const Problems& shelf :
       headlines(machine, [&](const Problem& problem) { return gain(problem) > 0; })) {
    std::vector<double> ratios(shelf.size());
    std::ranges::transform(shelf, ratios.begin(), [&](const Problem* problem) { return gain(*problem); });
    gains.push_back(fmt::format("{} ({})", shelf[0]->workload, range_of(ratios)));
  }
  std::string text = "No GPU case has a time, so there are no speedups.";
  if (!gains.empty()) text += fmt::format(" Speed of several threads over one: {}.", listing(gains));
  if (std::ranges::any_of(machine.problems,
                          [](const Problem& each) { return each.fastest(Side::cpu) != nullptr; }))
    report.find("speedup", &machine, text);
}

/// The plain times, for a machine that has no speedups to show.
void add_times(Report& report, const Machine& machine) {
  constexpr std::size_t kRoom = 40;
  const auto is_shown = [](const Result& each) { return each.is_timed && each.side != Side::emulated; };
  const Choice choice =
      choose(machine, [&](const Problem& problem) { return problem.fastest(is_shown) != nullptr; }, kRoom);
  Figure figure{"times", &machine, kRoom, {}, describe(choice)};
  for (const Problem* problem : choice.problems) {
    const Result& best = *problem->fastest(is_shown);
    const Estimate estimate = estimate_of(best.record, "total");
    Json row = identify(*problem, best);
    put_ratio(row, "total", best.total,
              estimate.process_noise
                  ? std::optional(Difference{0, median_error(*estimate.process_noise, estimate.processes),
                                             static_cast<double>(estimate.processes - 1)})
                  : std::nullopt);
    figure.blocks.emplace_back().add(best, std::move(row));
  }
  report.add(figure);
}

Json describe_parts(const Problem& problem, const Result& result) {
  Json row = identify(problem, result);
  row["total"] = result.total;
  row["compute"] = result.compute;
  // Overlapped copies run beside the kernels, so only what they leave exposed adds to the total.
  const bool is_overlapped = result.transfer == "overlapped";
  const double h2d = is_overlapped ? 0 : amount(result.at("seconds", "h2d"));
  const double d2h = is_overlapped ? 0 : amount(result.at("seconds", "d2h"));
  const double rest = result.total - result.compute - h2d - d2h;
  row["h2d"] = known(h2d);
  row["d2h"] = known(d2h);
  row["other"] = is_overlapped || result.side != Side::gpu ? Json() : Json(rest);
  row["exposed"] = is_overlapped ? Json(rest) : Json();
  row["copy_overhead"] = result.side == Side::gpu ? Json(1 - result.compute / result.total) : Json();
  return row;
}

const Result* with_transfer(const Problem& problem, const std::string& variant, std::string_view transfer) {
  return problem.fastest([&](const Result& each) {
    return each.side == Side::gpu && each.variant == variant && each.transfer == transfer;
  });
}

/// The CPU, the best variant under every transfer, and each other variant at its best. One whose best is
/// zero-copy also shows staged copies.
Block break_down(const Problem& problem) {
  Block block;
  const auto add = [&](const Result* result) {
    if (result != nullptr && std::ranges::count(block.results, result) == 0)
      block.add(*result, describe_parts(problem, *result));
  };
  add(problem.fastest(Side::cpu));
  const std::string& best = problem.fastest(Side::gpu)->variant;
  for (const Result* result : problem.results) {
    if (result->is_timed && result->side == Side::gpu && result->variant == best) add(result);
  }
  for (const std::string& variant : names_of(problem.results, &Result::variant)) {
    const Result* result = problem.fastest(
        [&](const Result& each) { return each.side == Side::gpu && each.variant == variant; });
    if (result != nullptr && result->transfer == "zero-copy") add(with_transfer(problem, variant, "pinned"));
    add(result);
  }
  return block;
}

void find_transfers(Report& report, const Machine& machine) {
  std::vector<double> overheads;
  std::map<std::string, std::vector<double>> against_pinned;
  Names zero_copy_wins;
  for (const Problems& shelf : headlines(machine, has_gpu_time)) {
    const Result& best = *shelf[0]->fastest(Side::gpu);
    overheads.push_back(1 - best.compute / best.total);
    const Result* pinned = with_transfer(*shelf[0], best.variant, "pinned");
    for (const Result* other : shelf[0]->results) {
      if (pinned == nullptr || other == pinned ||
          other != with_transfer(*shelf[0], best.variant, other->transfer))
        continue;
      against_pinned[other->transfer].push_back(other->total / pinned->total);
      if (other->transfer == "zero-copy" && other->total < 0.98 * pinned->total)
        zero_copy_wins.push_back(other->workload);
    }
  }
  if (overheads.empty()) return;
  std::string text = fmt::format(
      "Under the best transfer, moving data takes {} of the GPU's end-to-end time{}.",
      percent(median(overheads)),
      overheads.size() > 1 ? fmt::format(" on the median workload ({})", range_of(overheads, percent)) : "");
  Names ratios;
  Json numbers{{"copy_overhead", median(overheads)}, {"time_over_pinned", Json::object()}};
  for (const auto& [transfer, values] : against_pinned) {
    ratios.push_back(fmt::format("{} {}", transfer, times(geometric_mean(values))));
    numbers["time_over_pinned"][transfer] = geometric_mean(values);
  }
  if (!ratios.empty()) text += fmt::format(" Typical times relative to pinned copies: {}.", listing(ratios));
  if (!zero_copy_wins.empty())
    text += fmt::format(" Zero-copy beats pinned copies on {}.", listing(zero_copy_wins));
  report.find("breakdown", &machine, text, numbers);
}

}  // namespace

void add_speedups(Report& report, const Machine& machine) {
  constexpr std::size_t kRoom = 48;
  const Choice choice = choose(machine, has_speedup, kRoom);
  if (choice.problems.empty()) {
    if (std::ranges::none_of(machine.problems, has_gpu_time)) add_threads(report, machine);
    add_times(report, machine);
  } else {
    Figure figure{"speedup", &machine, kRoom, {}, describe(choice), 6};
    for (const Problem* problem : choice.problems)
      figure.blocks.emplace_back().add(*best_against_cpu(*problem), describe_speedup(*problem));
    report.add(figure);
    const std::vector<Problems> shelves = headlines(machine, has_speedup);
    find_winners(report, machine, shelves);
    find_reservations(report, machine, shelves);
  }
}

void add_breakdown(Report& report, const Machine& machine) {
  constexpr std::size_t kRoom = 24;
  const Choice choice = choose(machine, has_gpu_time, kRoom);
  Figure figure{"breakdown", &machine, kRoom / 3, {}, describe(choice), 3};
  for (const Problem* problem : choice.problems) figure.blocks.push_back(break_down(*problem));
  report.add(figure);
  find_transfers(report, machine);
}

}  // namespace warpmark::report
