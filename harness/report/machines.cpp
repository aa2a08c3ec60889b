// Machine against machine, by absolute times over the cases that all of them share.
#include <cmath>
#include <set>

#include "harness/regression/compare.hpp"
#include "harness/report/report.hpp"

namespace warpmark::report {
namespace {

/// Times are comparable only under one name and version.
using Key = std::pair<std::string, int>;
using Keys = std::set<Key>;

Key key_of(const Result& result) { return {result.name, version_of(result.record)}; }

bool competes(const Result& result, Side side) { return result.side == side && !result.is_probe; }

Keys timed_cases(const Machine& machine, Side side) {
  Keys keys;
  for (const auto& result : machine.results) {
    if (result->is_timed && competes(*result, side)) keys.insert(key_of(*result));
  }
  return keys;
}

const char* name_of(Side side) { return side == Side::gpu ? "gpu" : side == Side::cpu ? "cpu" : "imported"; }

/// The mean of independent differences, with Satterthwaite's degrees of freedom. Nothing if one is unknown.
std::optional<Difference> mean_of(const std::vector<std::optional<Difference>>& differences) {
  const auto count = static_cast<double>(differences.size());
  double sum = 0;
  double variance = 0;
  double weights = 0;
  for (const std::optional<Difference>& each : differences) {
    if (!each) return std::nullopt;
    sum += each->value;
    variance += std::pow(each->error, 2);
    weights += std::pow(each->error, 4) / each->freedom;
  }
  return Difference{sum / count, std::sqrt(variance) / count, variance * variance / weights};
}

/// A machine's best shared cases of one workload's problem.
struct Entry {
  const Problem* problem;
  /// In the order of `kFigures`.
  std::array<const Result*, 2> best;

  [[nodiscard]] double joules() const { return amount(best[0]->at("energy", "joules")); }
};

/// Machines that all have times of some cases. The first is the reference.
class Comparison {
 public:
  /// Takes the first of `waiting`, and each other that leaves the group a case to share.
  Comparison(std::vector<const Machine*>& waiting, Side side)
      : side_(side), shared_(timed_cases(*waiting[0], side)) {
    std::erase_if(waiting, [&](const Machine* machine) {
      Keys common;
      std::ranges::set_intersection(shared_, timed_cases(*machine, side),
                                    std::inserter(common, common.end()));
      if (common.empty()) return false;
      shared_ = std::move(common);
      machines_.push_back(machine);
      return true;
    });
    for (const Machine* machine : machines_) {
      for (const Problem& problem : machine->problems) {
        for (const Result* result : problem.results) places_[machine][result->name] = {&problem, result};
      }
      if (priced_ == nullptr && machine->price > 0) priced_ = machine;
    }
    const auto is_shared = [&](const Result& result) { return shared_.contains(key_of(result)); };
    for (const Problems& shelf : headlines(
             reference(), [&](const Problem& problem) { return problem.fastest(is_shared) != nullptr; })) {
      for (const Machine* machine : machines_) {
        const Problem* own = places_[machine][shelf[0]->fastest(is_shared)->name].first;
        entries_[machine].push_back(
            {own, {own->fastest(is_shared, "total"), own->fastest(is_shared, "compute")}});
      }
    }
  }

  [[nodiscard]] const std::vector<const Machine*>& machines() const { return machines_; }

  /// A comparison `is_main` unless it is of the CPUs of machines whose GPUs have been compared.
  void add_to(Report& report, bool is_main) {
    if (!is_main) priced_ = nullptr;
    const std::string prefix = side_ == Side::gpu ? "" : fmt::format("{}-", name_of(side_));
    Figure overall{prefix + "machines", nullptr, machines_.size() > 10 ? 1U : 5U, {}, {}, 5};
    for (const auto& [precision, chosen] : by_precision()) {
      Block& block = overall.blocks.emplace_back();
      for (const Machine* machine : machines_) {
        Json row = compare(*machine, chosen, precision == kAll ? "all" : precision, block);
        report.add("overall", *machine, row);
        if (precision == kAll && machine != &reference()) find_ratio(report, *machine, row);
        block.rows.push_back(std::move(row));
      }
    }
    report.add(overall);

    constexpr std::size_t kRows = 40;
    Figure detail{prefix + "machines-by-workload", nullptr, kRows, {}, {}, 6};
    for (const Machine* machine : machines_) {
      for (std::size_t i = 0; i < entries_.at(machine).size(); ++i) {
        const Entry& entry = entries_.at(machine)[i];
        Block block;
        Json& row = block.rows.emplace_back(compare(*machine, {i}, entry.best[0]->precision(), block));
        row.update(identify(*entries_.at(&reference())[i].problem, *entry.best[0]));
        row["compute_case"] = entry.best[1]->name;
        report.add("best-cases", *machine, row);
        if (machine != &reference()) detail.blocks.push_back(std::move(block));
      }
    }
    report.add(detail);
    list_cases(report, is_main);
  }

 private:
  /// Sorts before the precisions.
  static constexpr std::string_view kAll{};

  [[nodiscard]] const Machine& reference() const { return *machines_[0]; }

  /// Positions of workloads.
  [[nodiscard]] std::map<std::string, std::vector<std::size_t>> by_precision() const {
    std::map<std::string, std::vector<std::size_t>> groups;
    const std::vector<Entry>& entries = entries_.at(&reference());
    for (std::size_t i = 0; i < entries.size(); ++i) {
      groups[std::string(kAll)].push_back(i);
      if (side_ != Side::foreign) groups[entries[i].best[0]->precision()].push_back(i);
    }
    return groups;
  }

  /// Geometric means over the chosen workloads, and their ratios. Above 1 is better than the reference.
  Json compare(const Machine& machine, const std::vector<std::size_t>& chosen, const std::string& precision,
               Block& block) const {
    const auto mean = [&](const Machine& owner, const std::function<double(const Entry&)>& value) {
      std::vector<double> values(chosen.size());
      std::ranges::transform(chosen, values.begin(),
                             [&](std::size_t i) { return value(entries_.at(&owner)[i]); });
      return geometric_mean(values);
    };
    Json row{{"machine", machine.label},
             {"reference", reference().label},
             {"side", name_of(side_)},
             {"precision", precision},
             {"workloads", chosen.size()}};
    for (std::size_t figure = 0; figure < kFigures.size(); ++figure) {
      const char* name = kFigures[figure];
      std::vector<std::optional<Difference>> differences;
      for (const std::size_t i : chosen) {
        const Result* base = block.results.emplace_back(entries_.at(&reference())[i].best[figure]);
        const Result* own = block.results.emplace_back(entries_.at(&machine)[i].best[figure]);
        differences.push_back(
            own == base ? std::nullopt
                        : difference_of(estimate_of(base->record, name), estimate_of(own->record, name)));
      }
      const auto seconds = [&](const Entry& entry) { return entry.best[figure]->seconds(name); };
      row[name] = mean(machine, seconds);
      put_ratio(row, fmt::format("speedup_{}", name), mean(reference(), seconds) / mean(machine, seconds),
                mean_of(differences));
    }
    const auto total = [](const Entry& entry) { return entry.best[0]->total; };
    row["per_joule_ratio"] = known(mean(reference(), &Entry::joules) / mean(machine, &Entry::joules));
    row["per_money_ratio"] =
        priced_ != nullptr
            ? known(mean(*priced_, total) * priced_->price / (mean(machine, total) * machine.price))
            : Json();
    row["money_reference"] = priced_ != nullptr ? Json(priced_->label) : Json();
    return row;
  }

  void find_ratio(Report& report, const Machine& machine, const Json& row) const {
    const auto ratio = [&](const std::string& key) {
      const bool is_open = row[key + "_low"].is_number() && row[key + "_low"] < 1 && row[key + "_high"] > 1;
      return std::pair{times(amount(row[key])), is_open ? " (no clear difference)" : ""};
    };
    const auto [total, total_doubt] = ratio("speedup_total");
    const auto [compute, compute_doubt] = ratio("speedup_compute");
    const std::size_t count = row["workloads"];
    std::string text =
        fmt::format("{0}{1} runs at {2} the speed of {3}{4}", side_ == Side::cpu ? "The CPU of " : "",
                    machine.label, total, side_ == Side::cpu ? "that of " : "", reference().label);
    text += side_ == Side::gpu ? fmt::format(" end to end{}, and at {} in compute alone{}", total_doubt,
                                             compute, compute_doubt)
                               : total_doubt;
    text += count == 1 ? ", on the one workload that is shared."
                       : fmt::format(", as a geometric mean over {} shared workloads.", count);
    Names values;
    if (row["per_joule_ratio"].is_number())
      values.push_back(fmt::format("{} the results per joule", times(row["per_joule_ratio"])));
    if (row["per_money_ratio"].is_number() && priced_ != &machine) {
      values.push_back(fmt::format("{} the results per unit of money{}", times(row["per_money_ratio"]),
                                   priced_ == &reference() ? "" : fmt::format(" of {}", priced_->label)));
    }
    if (!values.empty()) text += fmt::format(" It gives {}.", listing(values));
    Json numbers = row;
    numbers["compared"] = machine.label;
    numbers.erase("machine");
    report.find("machines", nullptr, text, numbers);
  }

  /// Why a machine gives no comparable time for a case that `example` has a time of; empty if it does.
  [[nodiscard]] std::string why_not(const Machine& machine, const Result& example) const {
    const auto place = places_.at(&machine).find(example.name);
    if (place == places_.at(&machine).end()) return "not run";
    const Result& own = *place->second.second;
    if (own.status != "ok")
      return fmt::format("{}: {}", own.status, text_in(own.record, "reason", "no reason given"));
    if (!own.is_timed) return "another process was using the GPU";
    if (own.side != side_) return "ran on another kind of device";
    return key_of(own) == key_of(example) ? "" : "another version of the workload or the timing method";
  }

  void list_cases(Report& report, bool is_main) const {
    std::map<std::string, const Result*> left_out;
    for (const Machine* machine : machines_) {
      for (const auto& result : machine->results) {
        if (!result->is_timed || !competes(*result, side_)) continue;
        if (!shared_.contains(key_of(*result))) {
          left_out.try_emplace(result->name, result.get());
        } else if (machine != &reference()) {
          const Result& base = *places_.at(&reference()).at(result->name).second;
          report.add("shared-cases", *machine,
                     {{"reference", reference().label},
                      {"case", result->name},
                      {"total", result->total},
                      {"reference_total", base.total},
                      {"speedup_total", base.total / result->total},
                      {"speedup_compute", base.compute / result->compute}});
        }
      }
    }
    std::set<std::string> workloads;
    for (const auto& [name, example] : left_out) {
      workloads.insert(example->workload);
      for (const Machine* machine : machines_) {
        if (const std::string why = why_not(*machine, *example); !why.empty())
          report.add("left-out", *machine, {{"case", name}, {"why", why}});
      }
    }
    for (const Entry& entry : entries_.at(&reference())) workloads.erase(entry.problem->workload);
    if (left_out.empty() || !is_main) return;
    report.find(
        "machines", nullptr,
        fmt::format(
            "That comparison draws on {} and leaves out {} that not every machine has a time for{}{}.",
            count_of(shared_.size(), "shared case"), left_out.size(),
            workloads.empty() ? "" : ", among them all of ", listing({workloads.begin(), workloads.end()})),
        {{"side", name_of(side_)},
         {"shared", shared_.size()},
         {"left_out", left_out.size()},
         {"workloads_left_out", workloads}},
        workloads.empty() ? Tone::plain : Tone::warning);
  }

  Side side_;
  Keys shared_;
  std::vector<const Machine*> machines_;
  /// The first that has a price.
  const Machine* priced_ = nullptr;
  std::map<const Machine*, std::map<std::string, std::pair<const Problem*, const Result*>>> places_;
  /// One for each shared workload, in the same order for every machine.
  std::map<const Machine*, std::vector<Entry>> entries_;
};

/// The best case of each workload's largest problem, over the price. It needs no second machine.
void add_value(Report& report, const Machine& machine) {
  const Side side = std::ranges::any_of(machine.problems, has_gpu_time) ? Side::gpu : Side::cpu;
  for (const Problems& shelf :
       headlines(machine, [&](const Problem& problem) { return problem.fastest(side) != nullptr; })) {
    const Result& best = *shelf[0]->fastest(side);
    const bool has_units = best.units() > 0;
    const double rate = (has_units ? best.units() : 1) / best.total;
    Json row = identify(*shelf[0], best);
    row.update({{"unit", has_units ? best.unit() : "runs"},
                {"rate", rate},
                {"price", machine.price},
                {"per_money", rate / machine.price}});
    report.add("value", machine, row);
  }
}

}  // namespace

void add_comparisons(Report& report, const std::vector<Machine>& machines) {
  std::set<const Machine*> compared;
  for (const Side side : {Side::gpu, Side::cpu, Side::foreign}) {
    std::vector<const Machine*> waiting;
    for (const Machine& machine : machines) {
      if (!timed_cases(machine, side).empty()) waiting.push_back(&machine);
    }
    const bool has_rivals = waiting.size() > 1;
    Names alone;
    while (has_rivals && !waiting.empty()) {
      Comparison comparison(waiting, side);
      const std::vector<const Machine*>& group = comparison.machines();
      if (group.size() > 1) {
        comparison.add_to(report, std::ranges::any_of(
                                      group, [&](const Machine* each) { return !compared.contains(each); }));
        compared.insert(group.begin(), group.end());
      } else {
        alone.push_back(group[0]->label);
      }
    }
    if (alone.empty()) continue;
    report.find("machines", nullptr,
                fmt::format("Not compared, for lack of {} case in common: {}.",
                            side == Side::gpu   ? "a GPU"
                            : side == Side::cpu ? "a CPU"
                                                : "an imported",
                            listing(alone)),
                {{"side", name_of(side)}, {"alone", alone}}, Tone::warning);
  }
  for (const Machine& machine : machines) {
    if (machine.price > 0) add_value(report, machine);
  }
}

}  // namespace warpmark::report
