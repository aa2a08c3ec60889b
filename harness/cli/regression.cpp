// The commands that give verdicts on speed.
#include <fmt/ranges.h>

#include <cmath>

#include "harness/analysis/case_records.hpp"
#include "harness/analysis/difference.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/progress.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/measure/runner.hpp"
#include "harness/measure/worker.hpp"
#include "harness/regression/bisection.hpp"
#include "harness/regression/compare.hpp"
#include "harness/regression/duel.hpp"
#include "harness/regression/explanation.hpp"
#include "harness/regression/recheck.hpp"

namespace warpmark::cli {
namespace {

/// Opens the files at once, so that a place that cannot be written is refused before any long work.
class VerdictWriter {
 public:
  explicit VerdictWriter(const Options& options) : json_(options.json) {
    const auto open = [&](const std::filesystem::path& path, std::optional<OutputFile>& file) {
      require_different_files(path, options.database);
      for (const std::string& source : options.runs) require_different_files(path, source);
      file.emplace(path);
    };
    if (options.markdown) open(*options.markdown, markdown_);
    if (options.junit) open(*options.junit, junit_);
  }

  /// Returns the exit status.
  int write(const Verdicts& verdicts) {
    for (const auto& [file, form] :
         {std::pair{&markdown_, &verdicts_as_markdown}, std::pair{&junit_, &verdicts_as_junit}}) {
      if (!*file) continue;
      (*file)->write(form(verdicts));
      (*file)->commit();
    }
    json_ ? print_json(verdicts_as_json(verdicts)) : fmt::print("{}", verdicts_as_text(verdicts));
    if (!verdicts.failure.empty() || verdicts.count(Outcome::broken) + verdicts.count(Outcome::missing) > 0)
      return kExitBrokenCase;
    return verdicts.count(Outcome::slower) > 0 ? kExitRegression : kExitFine;
  }

 private:
  bool json_;
  std::optional<OutputFile> markdown_;
  std::optional<OutputFile> junit_;
};

/// The newest run of a file. NVBench gives one for each device, and those are taken together.
RunRecord run_in_file(const std::string& path) {
  Results results;
  read_results(path, {}, 1, results);
  std::vector<RunRecord>& records = results.document.records;
  if (records.empty())
    throw InputError("{}: a CSV history is many runs; `import` it and name two of them", path);
  RunRecord newest = records.back();
  if (records.size() == 1 || !text_in(newest.run, "source").starts_with("nvbench")) return newest;
  newest.cases.clear();
  newest.run["machine"]["name"] = fmt::format("{} devices", records.size());
  for (RunRecord& device : records) {
    for (Json& each : device.cases) {
      each["name"] =
          fmt::format("{} on {}", plain_text(each["name"]), plain_text(device.run["machine"]["name"]));
      newest.cases.push_back(std::move(each));
    }
  }
  return newest;
}

RunRecord run_named(const Options& options, const std::string& name) {
  const std::filesystem::path path = name;
  if (is_regular_file(path) || path.extension() == ".json") return run_in_file(name);
  Store store = Store::open(options.database);
  const std::vector<RunInfo> runs = runs_named(store.runs(), name);
  const auto kept = std::ranges::find_if(runs.rbegin(), runs.rend(),
                                         [](const RunInfo& run) { return run.aside != kExcluded; });
  return store.load(kept == runs.rend() ? runs.back() : *kept);
}

/// Measures cases as a stored run did, if this is its build and its kind of machine.
class Remeasurer {
 public:
  explicit Remeasurer(const Json& run)
      : run_(run), device_(member(run, "device").is_number() ? run["device"].get<int>() : 0) {}

  std::optional<std::string> why_not() {
    if (member(run_, "software", "build") != build_digest()) return "this is not the build that made the run";
    try {
      gpu_ = find_gpu_in_worker(device_);
    } catch (const InputError& error) {
      return error.what();
    }
    const Json here = describe_machine(gpu_, "");
    for (const auto& [part, key] :
         {std::pair{"cpu", "model"}, std::pair{"cpu", "usable_cores"}, std::pair{"gpu", "name"}}) {
      if (member(here, part, key) != member(run_, "machine", part, key))
        return "this is not the kind of machine that made the run";
    }
    return std::nullopt;
  }

  [[nodiscard]] std::vector<Json> measure(const Names& cases) const {
    Selection selection{.suite = text_in(run_, "suite"), .cases = cases};
    for (const auto& item : member(run_, "paths").items())
      selection.paths[item.key()] = plain_text(item.value());
    std::vector<Json> records;
    try {
      Plan plan = make_plan(selection, [&] { return gpu_; });
      Progress progress;
      run_plan(plan, {plan.suite != nullptr ? plan.suite->budget : Budget{}, device_},
               {[&](double done, const std::string& activity) {
                  progress.show(done, "measuring again, " + activity);
                },
                [](const PlannedProblem& /*problem*/) {}});
      for (const PlannedProblem& problem : plan.problems)
        std::ranges::move(case_records(problem), std::back_inserter(records));
    } catch (const InputError& error) {
      fmt::print(stderr, "warpmark: the suspects could not be measured again: {}\n", error.what());
    }
    return records;
  }

 private:
  const Json& run_;
  int device_;
  Gpu gpu_;
};

/// Returns why the suspects were not measured again, if there are any.
std::optional<std::string> settle_suspects(const Options& options, Store& store, Subject& subject) {
  if (std::ranges::none_of(subject.findings, &Finding::is_suspect)) return std::nullopt;
  Remeasurer remeasurer(subject.record);
  const std::optional<std::string> reason = subject.run.is_imported ? "they were imported"
                                            : options.history_alone ? "--history-alone was given"
                                                                    : remeasurer.why_not();
  recheck(
      store, subject, reason ? Remeasure() : [&](const Names& cases) { return remeasurer.measure(cases); });
  return reason;
}

Names with_arguments(const std::string& program, const Options& options) {
  Names words{program};
  std::ranges::copy(options.arguments, std::back_inserter(words));
  return words;
}

}  // namespace

int compare(const Options& options) {
  VerdictWriter writer(options);
  const RunRecord before = run_named(options, options.runs[0]);
  Verdicts verdicts{"compare"};
  for (const std::string& name : std::span(options.runs).subspan(1)) {
    verdicts.sections.push_back(compare_runs(before, run_named(options, name), options.least_effect()));
  }
  return writer.write(verdicts);
}

int check(const Options& options) {
  Store store = Store::open(options.database);
  VerdictWriter writer(options);
  Verdicts verdicts{.command = "check", .lists_all = false};
  bool has_judged = false;
  for (Subject& subject : judge_from_history(store, gate_request(options))) {
    const std::optional<std::string> reason = settle_suspects(options, store, subject);
    has_judged = has_judged || subject.rules.figures > 0;
    Section& section = verdicts.sections.emplace_back(explain(store, std::move(subject)));
    if (reason) section.notes.push_back(fmt::format("Suspects were not measured again: {}.", *reason));
  }
  if (!has_judged && !options.allows_new) {
    verdicts.failure =
        "No case could be judged against a history. If it has just begun, pass --allow-new; otherwise "
        "restore the store.";
  }
  return writer.write(verdicts);
}

int ab(const Options& options) {
  VerdictWriter writer(options);
  Verdicts verdicts{"ab"};
  const auto contestant = [&](const std::string& program) {
    try {
      // A bare name means the file here, if there is one, and otherwise a program on the path.
      const bool is_here = program.find('/') == std::string::npos && std::filesystem::exists(program);
      return Contestant({with_arguments(is_here ? "./" + program : program, options),
                         {},
                         options.timeout_seconds.value_or(600)});
    } catch (const ContestantFailure& failure) {
      throw InputError("{}", failure.what());
    }
  };
  const Contestant before = contestant(options.runs[0]);
  const Contestant after = contestant(options.runs[1]);
  const auto decide = [least = options.least_effect()](double change, const Interval& interval) {
    return outcome_of(change, interval, interval.low > 0 || interval.high < 0, least);
  };
  try {
    Progress progress;
    verdicts.sections.push_back(duel(before, after,
                                     {options.selection.cases, options.budget_seconds, decide,
                                      std::bind_front(&Progress::show, &progress)}));
  } catch (const ContestantFailure& failure) {
    if (failure.is_refusal) throw InputError("{}", failure.what());
    verdicts.failure = failure.what();
  }
  if (verdicts.failure.empty() && verdicts.sections[0].cases.empty())
    throw InputError("neither program timed any such case");
  return writer.write(verdicts);
}

int bisect(const Options& options) {
  if (std::filesystem::path(options.program).is_absolute())
    throw InputError("--program is a path from the root of the checkout, not {}", options.program);
  const Json found = bisect_commits(
      {options.good, options.bad, options.build, with_arguments(options.program, options),
       options.selection.cases.at(0), options.least_effect(), options.budget_seconds, options.timeout_seconds,
       [](const std::string& news) { fmt::print(stderr, "{}\n", printable(news)); }});
  if (options.json) {
    print_json(found);
    return kExitFine;
  }
  fmt::print("{}\n", found["first_bad"].is_null()
                         ? "Commits that could not be timed leave these as the first slow one:"
                         : "The first slow commit is:");
  for (const Json& each : found["candidates"])
    fmt::print("  {} {}\n", plain_text(each["commit"]), printable(plain_text(each["subject"])));
  return kExitFine;
}

}  // namespace warpmark::cli
