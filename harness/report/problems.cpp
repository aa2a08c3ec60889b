// Groups a machine's results into problems, names them briefly, and picks those that a figure has room for.
#include <fmt/format.h>

#include <set>

#include "harness/formats/units.hpp"
#include "harness/registry.hpp"
#include "harness/report/survey.hpp"

namespace warpmark::report {
namespace {

const Json& params_of(const Problem& problem) { return problem.results[0]->at("params"); }

/// Adds to each label the parameters of one kind in which its problem differs from others of the same label,
/// and the choices that are not the default.
void add_differences(std::vector<Problem>& problems, bool (Json::*is_kind)() const) {
  std::map<std::pair<std::string, std::string>, std::set<std::string>> values;
  const auto for_each_parameter = [&](const auto& visit) {
    for (Problem& problem : problems) {
      const std::string label = problem.label;
      for (const auto& item : params_of(problem).items()) {
        if ((item.value().*is_kind)())
          visit(problem, values[{label, item.key()}], item.key(), plain_text(item.value()));
      }
    }
  };
  for_each_parameter([](Problem&, auto& seen, const auto&, const auto& value) { seen.insert(value); });
  for_each_parameter([&](Problem& problem, const auto& seen, const auto& key, const auto& value) {
    const bool is_unusual = is_kind == &Json::is_string && departs_from_default(problem.workload, key, value);
    if (seen.size() > 1 || is_unusual) problem.label += fmt::format(" {}={}", key, value);
  });
}

void name_problems(std::vector<Problem>& problems) {
  add_differences(problems, &Json::is_string);
  std::multiset<std::string> unsized;
  for (Problem& problem : problems) {
    const Json& input = problem.results[0]->at("input");
    if (input.is_object()) problem.label += fmt::format(" on {}", text_in(input, "name"));
    problem.family = problem.label;
    if (problem.size) problem.label += fmt::format(", {}", kSizeNames[*problem.size]);
    if (!problem.size && !input.is_object()) unsized.insert(problem.family);
  }
  add_differences(problems, &Json::is_number);
  for (Problem& problem : problems) {
    if (problem.label == problem.family && unsized.contains(problem.family) && problem.bytes > 0)
      problem.label += fmt::format(", {}", format_bytes(problem.bytes));
  }
  // Two files may share a name. Figures tell their rows apart by label.
  std::map<std::string, int> uses;
  for (Problem& problem : problems) {
    if (const int use = ++uses[problem.label]; use > 1) problem.label += fmt::format(" ({})", use);
  }
}

/// Where the bytes are unknown, time has to stand in for size.
double weight_of(const Problem& problem) {
  const Result* fastest = problem.fastest([](const Result&) { return true; });
  return problem.bytes > 0 || fastest == nullptr ? problem.bytes : fastest->total;
}

}  // namespace

double Result::units() const {
  const double declared = amount(at("work", "units"));
  return declared > 0 ? declared : amount(at("throughput", "total")) * total;
}

std::string Result::unit() const {
  const std::string rate = text_in(at("throughput"), "unit", "results/s");
  return rate.substr(0, rate.rfind("/s"));
}

std::string Result::precision() const {
  const std::string text = text_in(at("work"), "arithmetic", text_in(at("check"), "precision"));
  const auto is = [&](std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return text.starts_with(start); });
  };
  if (is({"fp32", "gemm_fp32", "float32"})) return "fp32";
  if (is({"fp64", "gemm_fp64", "float64"})) return "fp64";
  return is({"int", "byte_sad", "exact"}) ? "integer" : "other";
}

const Result* Problem::fastest(const ResultTest& test, std::string_view figure) const {
  const Result* best = nullptr;
  for (const Result* each : results) {
    if (!each->is_timed || !test(*each)) continue;
    // A variant's transfers share one `compute`.
    if (best == nullptr ||
        std::pair{each->seconds(figure), each->total} < std::pair{best->seconds(figure), best->total})
      best = each;
  }
  return best;
}

const Result* Problem::fastest(Side side, std::string_view figure) const {
  return fastest([side](const Result& each) { return each.side == side; }, figure);
}

bool departs_from_default(const std::string& workload, const std::string& key, const std::string& value) {
  const auto known = std::ranges::find(workloads(), workload, &Workload::name);
  return known != workloads().end() &&
         std::ranges::any_of(known->parameters, [&](const Parameter& parameter) {
           return parameter.name == key && parameter.sizes.empty() && !parameter.fallback.is_null() &&
                  plain_text(parameter.fallback) != value;
         });
}

void group_problems(Machine& machine) {
  std::map<std::string, Problem> by_name;
  for (const auto& result : machine.results) {
    if (result->is_probe) continue;
    const bool is_foreign = result->side == Side::foreign;
    const std::string name =
        is_foreign ? result->name
                   : text_in(result->record, "problem",
                             to_text({result->workload, result->at("params"), result->at("input")}));
    Problem& problem = by_name[name];
    problem.workload = result->workload;
    problem.label = is_foreign ? result->name : result->workload;
    problem.size = find_name(text_in(result->record, "size"), names_of(kSizeNames));
    problem.bytes = std::max(problem.bytes, amount(result->at("work", "bytes")));
    problem.results.push_back(result.get());
  }
  std::multimap<std::tuple<std::string, double, double>, Problem*> ranked;
  for (auto& [name, problem] : by_name) {
    problem.departures = problem.results[0]->at("input").is_object() ? 1 : 0;
    for (const auto& item : params_of(problem).items())
      problem.departures +=
          departs_from_default(problem.workload, item.key(), plain_text(item.value())) ? 1 : 0;
    ranked.emplace(std::tuple{problem.workload, -weight_of(problem),
                              -amount(problem.results[0]->at("work", "operations"))},
                   &problem);
  }
  for (const auto& [rank, problem] : ranked) machine.problems.push_back(std::move(*problem));
  name_problems(machine.problems);
}

std::vector<Problems> headlines(const Machine& machine, const ProblemTest& test) {
  std::vector<Problems> shelves;
  for (const Problem& problem : machine.problems) {
    if (!test(problem)) continue;
    if (shelves.empty() || shelves.back()[0]->workload != problem.workload) shelves.emplace_back();
    shelves.back().push_back(&problem);
  }
  for (Problems& shelf : shelves) {
    const std::optional<std::size_t> top = std::ranges::max(shelf, {}, &Problem::size)->size;
    std::map<std::string, double> largest;
    for (const Problem* problem : shelf) largest.try_emplace(problem->family, weight_of(*problem));
    std::erase_if(shelf, [&](const Problem* problem) {
      return problem->size ? problem->size != top : weight_of(*problem) < largest.at(problem->family);
    });
    std::ranges::stable_sort(shelf, {}, &Problem::departures);
  }
  return shelves;
}

Choice choose(const Machine& machine, const ProblemTest& test, std::size_t room) {
  Choice choice;
  for (const Problem& problem : machine.problems) {
    if (test(problem)) choice.problems.push_back(&problem);
  }
  choice.eligible = choice.problems.size();
  if (choice.eligible <= room) return choice;
  choice.problems.clear();
  const std::vector<Problems> shelves = headlines(machine, test);
  const std::size_t share = std::max<std::size_t>(1, room / shelves.size());
  for (const Problems& shelf : shelves) {
    // Evenly spaced, since neighbours are much alike.
    const std::size_t count = std::min(share, shelf.size());
    for (std::size_t i = 0; i < count; ++i) choice.problems.push_back(shelf[i * shelf.size() / count]);
  }
  return choice;
}

}  // namespace warpmark::report
