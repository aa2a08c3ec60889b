// `accept` and `exclude`. A decision is a record beside the results: it deletes nothing, and can be undone.
#include <fmt/ranges.h>
#include <fnmatch.h>

#include "harness/cli/commands.hpp"
#include "harness/formats/dates.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/regression/findings.hpp"

namespace warpmark::cli {
namespace {

int announce(const Options& options, const std::vector<Json>& decisions) {
  if (options.json) print_json({{"decisions", decisions}});
  for (std::size_t i = 0; i < decisions.size() && !options.json; ++i)
    fmt::print("{}", wrap(describe_decision(decisions[i])));
  return kExitFine;
}

int decide(const Options& options, Store& store, std::vector<Json> decisions) {
  if (options.reason.empty()) throw InputError("say why with --reason TEXT");
  for (Json& each : decisions) each["reason"] = options.reason;
  store.save(decisions);
  return announce(options, decisions);
}

/// Undoes the newest decision in force about each case or run that `concerns` picks.
int undo(const Options& options, Store& store, const char* subject_key, auto&& concerns) {
  std::map<std::string, Json> newest;
  for (const Json& each : store.decisions()) {
    if (each["kind"] != "recheck" && member(each, "undone").is_null() && concerns(each))
      newest[text_in(each, subject_key)] = each;
  }
  if (newest.empty()) throw InputError("{}: no such decision is in force; --list shows them", store.name());
  std::vector<Json> undone;
  for (auto& [subject, decision] : newest) undone.emplace_back(std::move(decision))["undone"] = now();
  store.save(undone);
  return announce(options, undone);
}

int list_decisions(const Options& options, Store& store, bool exclusions) {
  std::vector<Json> decisions = store.decisions();
  std::erase_if(decisions, [&](const Json& each) {
    return each["kind"] == "recheck" || (each["kind"] == "exclude") != exclusions;
  });
  return announce(options, decisions);
}

Json accept_level(const Subject& subject, const Finding& finding) {
  // Of two figures that moved, the later one's level is the one that both now keep.
  std::size_t start = finding.point_runs.size() - 1;
  if (finding.is_suspect()) {
    start = finding.fastest && finding.fastest->is_suspect ? finding.fastest->level_start : 0;
    for (const Judgement& judged : finding.judgements)
      start = std::max(start, judged.is_suspect ? judged.level_start : 0);
  }
  const std::vector<RunInfo>& runs = subject.history->lineage().runs;
  Json decision = new_decision("accept");
  decision.update({{"case", finding.verdict.name},
                   {"machine", subject.run.machine},
                   {"run", runs[finding.run].id},
                   {"since", runs[finding.point_runs[start]].id}});
  return decision;
}

std::vector<Json> accept_levels(const Options& options, Store& store) {
  std::vector<Json> decisions;
  for (const Subject& subject : judge_from_history(store, gate_request(options))) {
    for (const Finding& finding : subject.findings) {
      // A pattern takes only what has changed.
      const std::string& name = finding.verdict.name;
      const bool is_wanted = std::ranges::count(options.selection.cases, name) > 0 ||
                             (finding.is_suspect() && matches_any(name, options.selection.cases));
      if (!is_wanted || finding.judgements.empty()) continue;
      if (!subject.run.aside.empty()) {
        throw InputError(
            "the newest run is set aside ({}), so its times cannot become a level; run a clean build, or "
            "choose one with --run",
            subject.run.aside);
      }
      decisions.push_back(accept_level(subject, finding));
    }
  }
  if (!decisions.empty()) return decisions;
  throw InputError(
      "the newest results have no case of that name with a history, and no changed case that matches");
}

std::vector<Json> retire_or_rename(const Options& options, Store& store) {
  std::vector<Json> decisions;
  for (const auto& [number, name] : store.series_names()) {
    if (!matches_any(name, options.selection.cases)) continue;
    Json& decision = decisions.emplace_back(new_decision(options.retires ? "retire" : "rename"));
    decision["case"] = name;
    decision[options.retires ? "last_seen" : "to"] =
        options.retires ? store.runs().back().started : options.new_name;
  }
  if (decisions.empty())
    throw InputError("{}: no stored case matches {}", store.name(),
                     fmt::join(options.selection.cases, " or "));
  if (!options.retires && decisions.size() > 1)
    throw InputError("--rename takes one case, and {} match", decisions.size());
  return decisions;
}

}  // namespace

bool matches_any(const std::string& name, const Names& patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return pattern == name || name.starts_with(pattern + "/") ||
           fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

GateRequest gate_request(const Options& options) {
  const std::string& suite = options.selection.suite;
  return {suite.empty()       ? "nightly"
          : suite == kNoSuite ? ""
                              : suite,
          options.run,
          options.machine,
          options.branch,
          options.base,
          options.least_effect()};
}

std::string describe_decision(const Json& decision) {
  const std::string kind = text_in(decision, "kind");
  const std::string name = text_in(decision, "case");
  const std::string action =
      kind == "exclude" ? fmt::format("run {} excluded", text_in(decision, "run"))
      : kind == "accept"
          ? fmt::format("{} accepted at its level since run {:.8}", name, text_in(decision, "since"))
      : kind == "rename" ? fmt::format("{} renamed to {}", name, text_in(decision, "to"))
                         : name + " retired";
  return printable(fmt::format(
      "{}: {}: {}{}", text_in(decision, "made"), action, text_in(decision, "reason"),
      member(decision, "undone").is_null() ? "" : " (undone " + text_in(decision, "undone") + ")"));
}

int accept(const Options& options) {
  Store store = Store::open(options.database);
  if (options.lists) return list_decisions(options, store, false);
  const Names& cases = options.selection.cases;
  if (cases.empty()) throw InputError("name the cases; '*' is all that have changed");
  if (!options.undoes) {
    return decide(options, store,
                  options.retires || !options.new_name.empty() ? retire_or_rename(options, store)
                                                               : accept_levels(options, store));
  }
  const std::string machine =
      options.machine.empty() ? "" : runs_named(store.runs(), options.machine).back().machine;
  return undo(options, store, "case", [&](const Json& each) {
    return each["kind"] != "exclude" && (machine.empty() || member(each, "machine") == machine) &&
           (matches_any(text_in(each, "case"), cases) || std::ranges::count(cases, text_in(each, "to")) > 0);
  });
}

int exclude(const Options& options) {
  Store store = Store::open(options.database);
  if (options.lists) return list_decisions(options, store, true);
  if (options.runs.empty()) throw InputError("name the runs, by id, by commit or as `latest`");
  std::map<std::string, bool> is_excluded;
  const std::vector<RunInfo> stored = store.runs();
  for (const std::string& name : options.runs) {
    const std::vector<RunInfo> runs = runs_named(stored, name);
    // The rows of a CSV history that share a commit are often one job, with a date for each series.
    const auto is_same_job = [&](const RunInfo& run) {
      return run.source == kCsvSource && !run.commit.empty() && run.commit == runs[0].commit;
    };
    if (runs.size() > 1 && !std::ranges::all_of(runs, is_same_job)) {
      throw InputError("'{}' means {} runs; name one by its id, such as {}, the newest", name, runs.size(),
                       runs.back().id);
    }
    for (const RunInfo& run : runs) is_excluded[run.id] = run.aside == kExcluded;
  }
  if (options.undoes) {
    return undo(options, store, "run", [&](const Json& each) {
      return each["kind"] == "exclude" && is_excluded.contains(text_in(each, "run"));
    });
  }
  std::vector<Json> decisions;
  for (const auto& [id, already] : is_excluded) {
    if (!already) decisions.emplace_back(new_decision("exclude"))["run"] = id;
  }
  return decide(options, store, decisions);
}

}  // namespace warpmark::cli
