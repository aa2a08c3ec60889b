#include "harness/regression/findings.hpp"

#include <cmath>
#include <ranges>
#include <set>

#include "harness/regression/compare.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

std::vector<RunInfo> choose_subjects(const Store& store, const std::vector<RunInfo>& runs,
                                     const GateRequest& request) {
  if (!request.run.empty()) return {runs_named(runs, request.run).back()};
  std::vector<RunInfo> chosen;
  std::set<std::pair<std::string, std::string>> streams;
  const std::vector<RunInfo> in_scope = runs_in_scope(store, runs, request);
  for (const RunInfo& run : std::views::reverse(in_scope)) {
    // A pull request is not to blame for what the base's imported series show.
    const bool is_of_base = !request.base.empty() && !run.source.empty() && run.branch.empty();
    if (run.aside == kExcluded || is_of_base) continue;
    if (streams.emplace(run.source, run.source.empty() ? "" : run.machine).second) chosen.push_back(run);
  }
  return chosen;
}

void judge_case(const History& history, const Point& newest, double least_effect, Finding& finding) {
  const std::string& name = finding.verdict.name;
  for (std::size_t figure = 0; figure < (newest.values[0] == newest.values[1] ? 1 : 2); ++figure) {
    PlacedTrack placed = history.track(name, figure, newest);
    if (placed.runs.empty()) {
      finding.verdict.outcome = Outcome::is_new;
      return;
    }
    if (!finding.record.is_null())
      placed.track.process_noise = scatter_of(process_times(finding.record, kFigures[figure]));
    const Judgement& judged = finding.judgements.emplace_back(judge_newest(placed.track, {least_effect}));
    finding.verdict.figures.push_back(figure_verdict(judged, judged.outcome));
    finding.point_runs = std::move(placed.runs);
    finding.point_runs.push_back(newest.run);
  }
  finding.verdict.outcome = finding.verdict.figures[finding.verdict.decisive()].outcome;
  if (const std::vector<double> times = fastest_times(finding.record); !times.empty()) {
    Point fastest = newest;
    fastest.values[kFastest] = std::log(std::ranges::min(times));
    finding.fastest = judge_fastest(history.track(name, kFastest, fastest).track,
                                    scatter_of(times).value_or(0), {least_effect});
  }
  // A long history's runs would take much memory, and only a suspect needs them.
  if (!finding.is_suspect()) finding.point_runs = {newest.run};
}

/// The cases that a run measured or meant to, under their newest names.
std::vector<Json> expected_cases(const History& history, const RunRecord& record) {
  std::vector<Json> cases;
  std::set<std::string> names;
  const auto add = [&](const Json& name, const Json& status) {
    const std::string newest = history.newest_name(plain_text(name));
    if (names.insert(newest).second) cases.push_back({{"name", newest}, {"status", status}});
  };
  for (const Json& each : record.cases) add(each["name"], each["status"]);
  for (const Json& name : member(record.run, "planned")) add(name, "planned");
  return cases;
}

void find_missing(Store& store, const RunRecord& newest, std::size_t position, Subject& subject) {
  const History& history = *subject.history;
  const std::vector<RunInfo>& runs = history.lineage().runs;
  std::size_t previous = position;
  for (std::size_t i = 0; i < position; ++i) {
    if (runs[i].aside.empty() && runs[i].source == subject.run.source) previous = i;
  }
  const bool has_previous = previous < position;
  const std::vector<Json> before =
      has_previous ? expected_cases(history, store.load(runs[previous], Samples::left_out))
                   : std::vector<Json>();
  const std::vector<Json> after = expected_cases(history, newest);
  for (const auto& [name, old_case, new_case] : pair_cases(before, after)) {
    if (member(new_case, "status") == "planned") {
      subject.findings.push_back(
          {{name, Outcome::missing, {}, {"it was planned, but the run has no result for it"}}, {}, position});
    } else if (is_absent(new_case) && !is_absent(old_case) && !history.is_retired(name, runs[previous])) {
      const std::string reason =
          new_case.is_null()
              ? "this one does not; `warpmark accept` can retire or rename it"
              : "this one skipped it: " + text_in(store.load_case(subject.run, name), "reason");
      subject.findings.push_back(
          {{name, Outcome::missing, {}, {"the run before had it, and " + reason}}, {}, previous});
    }
  }
}

/// Returns the newest point of each finding that has one.
std::vector<Point> gather_run(Store& store, std::size_t position, Subject& subject) {
  const RunRecord newest = store.load(subject.run);
  std::vector<Point> points;
  std::vector<Finding> settled;
  for (const Json& each : newest.cases) {
    const std::string name = each["name"];
    if (is_broken(each))
      settled.push_back({verdict_by_status(name, {}, each).value_or(CaseVerdict{}), each, position});
    if (each["status"] != "ok") continue;
    if (is_contended(each)) {
      settled.push_back(
          {{name, Outcome::inconclusive, {}, {"another process was using the GPU"}}, each, position});
      continue;
    }
    const auto value = [&](std::size_t figure) {
      return std::log(each["seconds"][kFigures[figure]].get<double>());
    };
    points.push_back({static_cast<std::uint32_t>(position), version_of(each), {value(0), value(1)}});
    subject.findings.push_back({{name}, each, position});
  }
  std::ranges::move(settled, std::back_inserter(subject.findings));
  find_missing(store, newest, position, subject);
  return points;
}

/// A CSV history's series need not share their dates, so each is judged at its own newest point.
std::vector<Point> gather_series(std::size_t position, Subject& subject) {
  const History& history = *subject.history;
  std::vector<Point> points;
  for (const auto& [name, series] : history.series()) {
    const auto end = std::ranges::upper_bound(series, position, {}, &Point::run);
    if (end == series.begin()) continue;
    const RunInfo& run = history.lineage().runs[end[-1].run];
    const bool is_continued = history.lineage().runs[series.back().run].source != kCsvSource;
    if (is_continued || history.is_retired(name, run)) continue;
    points.push_back(end[-1]);
    subject.findings.push_back({{name}, {}, end[-1].run});
  }
  return points;
}

}  // namespace

std::vector<RunInfo> runs_in_scope(const Store& store, std::vector<RunInfo> runs,
                                   const GateRequest& request) {
  const std::string machine = request.machine.empty() ? "" : runs_named(runs, request.machine).back().machine;
  std::erase_if(runs, [&](const RunInfo& run) {
    return run.suite != request.suite || (!machine.empty() && run.machine != machine) ||
           (!request.branch.empty() && run.branch != request.branch);
  });
  if (!runs.empty()) return runs;
  throw InputError("{}: no run of the suite '{}' is stored{}", store.name(),
                   request.suite.empty() ? kNoSuite : request.suite,
                   machine.empty() && request.branch.empty() ? "" : " for that machine and branch");
}

std::vector<Subject> judge_from_history(Store& store, const GateRequest& request) {
  const std::vector<RunInfo> runs = store.runs();
  std::vector<Subject> subjects;
  for (const RunInfo& run : choose_subjects(store, runs, request)) {
    Lineage lineage = find_lineage(runs, run, request.base);
    const auto shares_it = [&](const Subject& other) {
      return std::ranges::equal(other.history->lineage().runs, lineage.runs, {}, &RunInfo::number,
                                &RunInfo::number);
    };
    const auto sharer = std::ranges::find_if(subjects, shares_it);
    const auto history = sharer != subjects.end()
                             ? sharer->history
                             : std::make_shared<const History>(store, std::move(lineage));
    Subject& subject = subjects.emplace_back(Subject{run, store.load_run(run), history});

    const std::size_t position = history->position_of(run.id).value_or(0);
    const std::vector<Point> points =
        run.source == kCsvSource ? gather_series(position, subject) : gather_run(store, position, subject);
#pragma omp parallel for schedule(dynamic)
    for (std::size_t i = 0; i < points.size(); ++i)
      judge_case(*history, points[i], request.least_effect, subject.findings[i]);
    subject.rules = {request.least_effect, 0};
    for (const Finding& finding : subject.findings) subject.rules.figures += finding.judgements.size();
  }
  return subjects;
}

}  // namespace warpmark
