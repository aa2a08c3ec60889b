#include <array>
#include <csignal>

#include "harness/analysis/case_records.hpp"
#include "harness/build_stamp.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/progress.hpp"
#include "harness/digest.hpp"
#include "harness/formats/dates.hpp"
#include "harness/formats/table.hpp"
#include "harness/measure/runner.hpp"
#include "harness/measure/warnings.hpp"
#include "harness/measure/worker.hpp"
#include "harness/store/store.hpp"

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

RunRecord measure_and_store(const Options& options, Plan& plan) {
  RunSettings settings{plan.suite != nullptr ? plan.suite->budget : Budget{}, options.device,
                       options.timeout_seconds};
  if (options.rounds) settings.budget.least_rounds = settings.budget.most_rounds = *options.rounds;

  Store store = Store::open_or_create(options.database);
  Json run = describe_run(options, plan);
  const auto everything = [&] {
    RunRecord record{run, {}};
    for (const PlannedProblem& problem : plan.problems)
      std::ranges::move(case_records(problem), std::back_inserter(record.cases));
    return record;
  };
  // Nothing is written before the first news, so an input that proves damaged while it loads leaves no trace.
  bool started = false;
  const auto save = [&](const PlannedProblem& problem) {
    store.save(std::exchange(started, true) ? RunRecord{run, case_records(problem)} : everything());
  };

  std::signal(SIGINT, explain_interruption);
  Progress progress;
  run_plan(plan, settings,
           {[&](double done, const std::string& activity) { progress.show(done, activity); }, save});
  run["finished"] = now();
  RunRecord record = everything();
  store.save(record);
  return record;
}

}  // namespace

int run(const Options& options) {
  Plan plan = make_plan(options.selection, [&] { return find_gpu_in_worker(options.device); });
  const RunRecord record = measure_and_store(options, plan);
  if (options.json) {
    print_json(make_document(record));
  } else {
    fmt::print("{}", format_table(record));
  }

  if (options.requires_gpu && !plan.gpu.info) throw NoDevice("--require gpu: " + plan.gpu.why_absent);
  return std::ranges::any_of(record.cases, is_broken) ? kExitBrokenCase : kExitFine;
}

}  // namespace warpmark::cli
