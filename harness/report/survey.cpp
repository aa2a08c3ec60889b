#include "harness/report/survey.hpp"

#include <charconv>
#include <cmath>
#include <ranges>
#include <set>
#include <sstream>
#include <unordered_map>

#include "harness/regression/compare.hpp"
#include "harness/regression/history.hpp"
#include "harness/store/ceilings.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark::report {
namespace {

/// Splits comma-separated words, but for one that is part of a known name, commas and all.
Names split_lists(const Names& words, const Names& known) {
  Names items;
  for (const std::string& word : words) {
    const auto holds_word = [&](const std::string& name) { return name.find(word) != std::string::npos; };
    std::istringstream list(word);
    const char separator = std::ranges::any_of(known, holds_word) ? '\0' : ',';
    for (std::string item; std::getline(list, item, separator);) items.push_back(item);
  }
  return items;
}

std::string machine_named(const std::vector<RunInfo>& runs, const std::string& word) {
  return runs_named(runs, word).back().machine;
}

std::map<std::string, double> parse_prices(const Names& words, const std::vector<RunInfo>& runs) {
  std::map<std::string, double> prices;
  for (const std::string& word : words) {
    for (std::string_view rest = word; !rest.empty();) {
      const std::size_t equals = rest.find('=');
      const std::size_t end = std::min(rest.find(',', equals), rest.size());
      double price = 0;
      if (equals == std::string_view::npos ||
          std::from_chars(&rest[equals] + 1, rest.end(), price).ptr != rest.begin() + end ||
          !std::isnormal(price) || price < 0) {
        throw InputError(
            "--price takes MACHINE=AMOUNT, with a plain number above zero such as 25000, not '{}'", word);
      }
      const std::string machine = machine_named(runs, std::string(rest.substr(0, equals)));
      if (!prices.emplace(machine, price).second)
        throw InputError("--price is given twice for '{}'", machine);
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
  }
  return prices;
}

/// Excluded runs count only where they are asked for.
std::vector<RunInfo> choose_runs(std::vector<RunInfo> runs, const Names& words) {
  std::set<std::string> chosen;
  for (const std::string& word : words) {
    const std::vector<RunInfo> named = runs_named(runs, word);
    for (const RunInfo& run : named) {
      if (named.size() == 1 || run.aside != kExcluded) chosen.insert(run.id);
    }
  }
  std::erase_if(runs, [&](const RunInfo& run) {
    return words.empty() ? run.aside == kExcluded : !chosen.contains(run.id);
  });
  return runs;
}

Side side_of(const Json& each, const Json& run) {
  if (!text_in(run, "source").empty()) return Side::foreign;
  if (ran_on_gpu(each)) return Side::gpu;
  const bool is_offloaded = member(each, "transfer").is_string() || member(each, "model").is_string();
  return is_offloaded ? Side::emulated : Side::cpu;
}

std::unique_ptr<Result> make_result(const Json& each, const std::shared_ptr<const Json>& run,
                                    const std::vector<Json>& siblings) {
  auto result = std::make_unique<Result>(Result{.record = each,
                                                .run = run,
                                                .name = text_in(each, "name"),
                                                .workload = text_in(each, "workload"),
                                                .variant = text_in(each, "variant"),
                                                .transfer = text_in(each, "transfer"),
                                                .status = text_in(each, "status"),
                                                .side = side_of(each, *run),
                                                .is_probe = is_probe(each),
                                                .is_timed = each["status"] == "ok" && !is_contended(each),
                                                .total = amount(member(each, "seconds", "total")),
                                                .compute = amount(member(each, "seconds", "compute"))});
  if (const Json& name = member(each, "speedup", "baseline", "name"); name.is_string()) {
    const auto baseline =
        std::ranges::find_if(siblings, [&](const Json& other) { return other["name"] == name; });
    if (baseline != siblings.end() && (*baseline)["status"] == "ok")
      result->baseline = estimate_of(*baseline, "total");
  }
  return result;
}

/// Takes a machine's runs from the newest back, and opens only those that have something new to say.
class Collector {
 public:
  Collector(Store& store, const History& decisions, Machine& machine)
      : store_(store), decisions_(decisions), machine_(machine) {}

  void take(const RunInfo& info) {
    Json record = store_.load_run(info);
    take_searches(member(record, "break_even"), info);
    for (const char* bulky : {"planned", "break_even"}) record.erase(bulky);
    const auto run = std::make_shared<const Json>(std::move(record));
    if (!machine_.newest) machine_.newest = run;

    std::set<std::string> wanted;
    for (const auto& [name, is_skipped] : store_.list_cases(info)) {
      const auto [known, is_new] = only_skipped_.try_emplace(name, is_skipped);
      // A skip is no result, and does not hide an earlier one.
      if (!is_new && (!known->second || is_skipped)) continue;
      known->second = is_skipped;
      if (decisions_.newest_name(name) == name && !decisions_.is_retired(name, info)) wanted.insert(name);
    }
    if (wanted.empty()) return;
    const std::vector<Json> cases = store_.load(info, Samples::left_out).cases;
    for (const Json& each : cases) {
      if (wanted.contains(each["name"])) take_result(make_result(each, run, cases));
    }
  }

 private:
  void take_searches(const Json& searches, const RunInfo& info) {
    for (const Json& search : searches) {
      if (member(search, "on_gpu") == false) continue;
      const Json key{member(search, "workload"), member(search, "problem"), member(search, "variant"),
                     member(search, "transfer")};
      if (key[0].is_string() && searched_.insert(to_text(key)).second)
        machine_.searches.emplace_back(search)["run"] = info.id;
    }
  }

  void take_result(std::unique_ptr<Result> result) {
    const int version = version_of(result->record);
    if (version != 0 && versions_.try_emplace(result->workload, version).first->second != version) {
      ++machine_.outdated;
      return;
    }
    const auto [position, is_new] = positions_.try_emplace(result->name, machine_.results.size());
    if (is_new) machine_.results.emplace_back();
    machine_.results[position->second] = std::move(result);
  }

  Store& store_;
  const History& decisions_;
  Machine& machine_;
  std::unordered_map<std::string, bool> only_skipped_;
  std::map<std::string, std::size_t> positions_;
  std::map<std::string, int> versions_;
  std::set<std::string> searched_;
};

void keep_workloads(std::vector<Machine>& machines, const Names& words) {
  std::set<std::string> stored;
  for (const Machine& machine : machines) {
    for (const auto& result : machine.results) stored.insert(result->workload);
    for (const Json& search : machine.searches) stored.insert(text_in(search, "workload"));
  }
  const Names known(stored.begin(), stored.end());
  std::set<std::string> kept;
  for (const std::string& word : split_lists(words, known))
    kept.insert(stored.contains(word) ? word : known[index_by_name(word, known, "workload")]);
  for (Machine& machine : machines) {
    std::erase_if(machine.results, [&](const auto& result) { return !kept.contains(result->workload); });
    std::erase_if(machine.searches,
                  [&](const Json& search) { return !kept.contains(text_in(search, "workload")); });
  }
  std::erase_if(machines,
                [](const Machine& machine) { return machine.results.empty() && machine.searches.empty(); });
}

/// A default name starts with the GPU's or the CPU's model, which mostly says enough.
void choose_labels(std::vector<Machine>& machines) {
  std::multiset<std::string> models;
  for (Machine& machine : machines) {
    const Json& hardware = member(*machine.newest, "machine");
    const std::string model =
        text_in(member(hardware, "gpu"), "name", text_in(member(hardware, "cpu"), "model"));
    machine.label = !model.empty() && machine.name.starts_with(model + ",") ? model : machine.name;
    models.insert(machine.label);
  }
  for (Machine& machine : machines) {
    if (models.count(machine.label) > 1) machine.label = machine.name;
    if (machine.label.empty()) machine.label = "unnamed machine";
  }
}

}  // namespace

std::vector<Machine> survey(Store& store, const Selection& selection) {
  const std::vector<RunInfo> stored = store.runs();
  const std::vector<RunInfo> runs = choose_runs(stored, selection.runs);
  const std::map<std::string, double> prices = parse_prices(selection.prices, stored);
  const Names named = split_lists(selection.machines, names_of(stored, &RunInfo::machine));
  const History decisions(store, {});

  std::vector<Machine> machines;
  for (const std::string& name :
       named.empty() ? names_of(runs, &RunInfo::machine) : names_of(named, [&](const std::string& word) {
         return machine_named(stored, word);
       })) {
    Machine& machine = machines.emplace_back(Machine{name});
    std::ranges::copy_if(runs, std::back_inserter(machine.runs),
                         [&](const RunInfo& run) { return run.machine == name; });
    if (machine.runs.empty())
      throw InputError("machine '{}' has none of the chosen runs, or only excluded ones", name);
    Collector collector(store, decisions, machine);
    for (const RunInfo& run : machine.runs | std::views::reverse) collector.take(run);
    if (prices.contains(name)) machine.price = prices.at(name);

    // The probe may lie outside the chosen runs. One inside them goes first, even if it is not the newest.
    machine.ceilings = stored_ceilings(store, name);
    for (const auto& result : machine.results | std::views::reverse) {
      const bool is_chosen =
          !selection.runs.empty() || !machine.ceilings.contains(text_in(result->at("probe"), "ceiling"));
      if (is_chosen) note_ceiling(machine.ceilings, result->record);
    }
  }
  if (!selection.workloads.empty()) keep_workloads(machines, selection.workloads);
  choose_labels(machines);
  std::ranges::for_each(machines, group_problems);
  return machines;
}

}  // namespace warpmark::report
