#include <fmt/ranges.h>

#include <array>
#include <csignal>

#include "harness/analysis/case_records.hpp"
#include "harness/analysis/derived_figures.hpp"
#include "harness/build_stamp.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/progress.hpp"
#include "harness/digest.hpp"
#include "harness/formats/dates.hpp"
#include "harness/formats/table.hpp"
#include "harness/formats/trace_file.hpp"
#include "harness/measure/break_even.hpp"
#include "harness/measure/requests.hpp"
#include "harness/measure/warnings.hpp"
#include "harness/measure/worker.hpp"
#include "harness/store/ceilings.hpp"

namespace warpmark::cli {
namespace {

/// So that `check` can measure the cases again.
Json paths_by_digest(const Plan& plan) {
  Json paths = Json::object();
  for (const PlannedProblem& problem : plan.problems) {
    const Request& request = problem.request;
    if (request.input) paths[problem.input_digest] = absolute(*request.input).string();
    for (const auto& [key, path] : request.files) {
      const std::string value = text_in(request.params, key.c_str());
      if (value.starts_with(kFileMark)) paths[value.substr(kFileMark.size())] = absolute(path).string();
    }
  }
  return paths;
}

Json describe_run(const Options& options, const Plan& plan) {
  std::array<char, 256> node{};
  gethostname(node.data(), node.size() - 1);
  Names planned;
  for (const PlannedProblem& problem : plan.problems) {
    for (const Case& each : problem.cases) planned.push_back(each.name);
  }
  const BuildStamp& stamp = build_stamp();
  return {{"id", random_id()},
          {"started", now()},
          {"finished", nullptr},
          {"suite", plan.suite != nullptr ? Json(plan.suite->name) : Json()},
          {"commit", text_or_null(options.commit.empty() ? stamp.commit : options.commit)},
          {"branch", text_or_null(options.branch.empty() ? stamp.branch : options.branch)},
          {"dirty", options.commit.empty() && stamp.dirty},
          {"machine", describe_machine(plan.gpu, options.machine)},
          {"node", node.data()},
          {"software", describe_software()},
          {"warnings", measurement_warnings(plan.gpu, options.selection.threads)},
          {"device", options.device},
          {"paths", paths_by_digest(plan)},
          {"planned", planned}};
}

/// Everything measured is already in the store and the worker dies with this process, so nothing is left to
/// do but say so.
void explain_interruption(int signal) {
  constexpr std::string_view kMessage = "\nwarpmark: interrupted; the cases measured so far are stored\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

std::unique_ptr<TraceFile> open_trace(const Options& options, const Plan& plan) {
  if (!options.trace) return nullptr;
  std::vector<std::filesystem::path> sources{options.database};
  for (const PlannedProblem& problem : plan.problems)
    std::ranges::move(sources_of(problem.request), std::back_inserter(sources));
  auto trace = std::make_unique<TraceFile>(*options.trace, std::move(sources));
  if (!plan.gpu.info) trace->note(fmt::format("it holds host phases only; {}", plan.gpu.why_absent));
  return trace;
}

RunSettings settings_for(const Options& options, const Plan& plan) {
  const bool usual_energy =
      options.selection.cases.empty() && (plan.suite == nullptr || plan.suite->measures_energy);
  RunSettings settings{plan.suite != nullptr ? plan.suite->budget : Budget{}, options.device,
                       options.timeout_seconds, options.measures_energy.value_or(usual_energy)};
  if (options.rounds) settings.budget.least_rounds = settings.budget.most_rounds = *options.rounds;
  return settings;
}

using Searches = std::vector<std::pair<const PlannedProblem*, SizeLine>>;

Searches plan_searches(const Options& options, const Plan& plan) {
  Searches searches;
  for (const PlannedProblem& problem : plan.problems) {
    if (!options.searches_break_even || problem.workload->probe) continue;
    if (problem.request.has_files())
      throw InputError("--break-even grows a generated input, so it takes no file");
    searches.emplace_back(&problem, SizeLine(*problem.workload, problem.request, options.varied));
  }
  return searches;
}

RunRecord measure_and_store(const Options& options, Plan& plan, TraceFile* trace) {
  const RunSettings settings = settings_for(options, plan);
  const Searches searches = plan_searches(options, plan);
  Store store = Store::open_or_create(options.database);
  Json run = describe_run(options, plan);
  if (options.searches_break_even) run["break_even"] = Json::array();
  const Ceilings ceilings = stored_ceilings(store, run["machine"]["name"]);
  const auto record_of = [&](std::span<const PlannedProblem> problems) {
    RunRecord record{run, {}};
    for (const PlannedProblem& problem : problems)
      std::ranges::move(case_records(problem), std::back_inserter(record.cases));
    add_derived_figures(record.cases, run["machine"], ceilings, options.fraction);
    return record;
  };
  // Nothing is written before the first news, so an input that proves damaged while it loads leaves no trace.
  bool started = false;
  const auto save = [&](const PlannedProblem& problem) {
    store.save(record_of(std::exchange(started, true) ? std::span(&problem, 1) : plan.problems));
  };

  std::signal(SIGINT, explain_interruption);
  Progress progress;
  run_plan(plan, settings,
           {[&](double done, const std::string& activity) { progress.show(done, activity); }, save, trace});
  RunRecord record = record_of(plan.problems);
  for (std::size_t done = 0; const auto& [problem, line] : searches) {
    const double share = static_cast<double>(done++) / static_cast<double>(searches.size());
    SearchResult found = search_break_even(
        *problem, line, plan.gpu,
        {.run = {settings.budget, settings.device, settings.timeout_seconds},
         .budget_seconds = options.budget_seconds,
         .progress = [&](const std::string& activity) { progress.show(share, "break-even: " + activity); }});
    for (Json& entry : found.break_even) record.run["break_even"].push_back(std::move(entry));
    for (Json& each : found.broken) {
      const auto is_same = [&](const Json& other) { return other["name"] == each["name"]; };
      if (std::ranges::none_of(record.cases, is_same)) record.cases.push_back(std::move(each));
    }
    store.save(record);
  }
  record.run["finished"] = now();
  store.save(record);
  return record;
}

/// A search follows `cuda` unless other variants are named, and takes no suite unless one is.
Selection selection_of(const Options& options) {
  Selection selection = options.selection;
  if (!options.searches_break_even) return selection;
  if (!selection.cases.empty()) throw InputError("--break-even needs a baseline, which --case leaves out");
  if (selection.variants.empty()) selection.variants = {"cuda", "cpu"};
  if (selection.sizes.empty() && selection.suite.empty()) selection.sizes = {"medium"};
  return selection;
}

}  // namespace

int run(const Options& options) {
  Plan plan = make_plan(selection_of(options), [&] { return find_gpu_in_worker(options.device); });
  const std::unique_ptr<TraceFile> trace = open_trace(options, plan);
  const RunRecord record = measure_and_store(options, plan, trace.get());
  if (options.json) {
    print_json(make_document(record));
  } else {
    fmt::print("{}", format_table(record));
  }
  if (trace) trace->commit();

  if (options.requires_gpu && !plan.gpu.info) throw NoDevice("--require gpu: " + plan.gpu.why_absent);
  return std::ranges::any_of(record.cases, is_broken) ? kExitBrokenCase : kExitFine;
}

int probe(const Options& options) {
  Options survey = options;
  survey.selection.suite = kProbeSuite;
  for (std::string& name : survey.selection.workloads) {
    if (!name.starts_with("probe-")) name.insert(0, "probe-");
  }
  Names folders;
  for (const std::string& folder : options.folders) {
    // The whole path names the case, so that its history does not depend on where the command is typed.
    folders.push_back(std::filesystem::weakly_canonical(std::filesystem::absolute(folder)));
    if (folders.back().find(',') != std::string::npos)
      throw InputError("{}: a case's name cannot hold the comma in this path", folders.back());
  }
  if (!folders.empty())
    survey.selection.settings.push_back(fmt::format("folder={}", fmt::join(folders, ",")));
  return run(survey);
}

}  // namespace warpmark::cli
