#include "harness/regression/explanation.hpp"

#include <fmt/ranges.h>

#include "harness/names.hpp"
#include "harness/regression/compare.hpp"

namespace warpmark {
namespace {

/// Text that a shell takes as one word.
std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return word + "'";
}

/// What can move a time apart from the source.
Json circumstances(const Json& run, const Json& each) {
  const Json& gpu = member(run, "machine", "gpu");
  const Json& sampling = member(each, "sampling");
  const auto occurs = [](const Json& count) {
    return count.is_number() ? Json(count > 0 ? "yes" : "no") : Json();
  };
  const bool on_gpu = ran_on_gpu(each);
  const auto if_on_gpu = [&](const Json& value) { return on_gpu ? value : Json(); };
  return {{"driver", if_on_gpu(member(gpu, "driver"))},
          {"CUDA driver", if_on_gpu(member(gpu, "cuda_driver"))},
          {"CUDA runtime", if_on_gpu(member(gpu, "cuda_runtime"))},
          {"CUDA compiler", if_on_gpu(member(run, "software", "cuda_compiler"))},
          {"GPU", if_on_gpu(member(gpu, "name"))},
          {"top SM clock (MHz)", if_on_gpu(member(gpu, "max_sm_mhz"))},
          {"top memory clock (MHz)", if_on_gpu(member(gpu, "max_memory_mhz"))},
          {"SM clock (MHz)", member(sampling, "sm_mhz")},
          {"memory clock (MHz)", member(sampling, "memory_mhz")},
          {"throttling", occurs(member(sampling, "throttled"))},
          {"another process on the GPU", occurs(member(sampling, "other_processes"))},
          {"compiler", member(run, "software", "compiler")},
          {"build type", member(run, "software", "build_type")},
          {"system", member(run, "software", "os")},
          {"CPU", member(run, "machine", "cpu", "model")},
          {"usable cores", member(run, "machine", "cpu", "usable_cores")},
          {"node", member(run, "node")}};
}

class Explainer {
 public:
  Explainer(Store& store, const Subject& subject) : store_(store), runs_(subject.history->lineage().runs) {}

  void explain_slowdown(Finding& finding) {
    CaseVerdict& verdict = finding.verdict;
    const Judgement& judged = finding.judgements[verdict.decisive()];
    const RunInfo& good = runs_[finding.point_runs[judged.first_bad - 1]];
    const RunInfo& bad = runs_[finding.point_runs[judged.first_bad]];
    verdict.details.update({{"last_good", text_or_null(good.commit)},
                            {"first_bad", text_or_null(bad.commit)},
                            {"last_good_run", good.id},
                            {"first_bad_run", bad.id},
                            {"drift", judged.is_drift},
                            {"bisect", nullptr},
                            {"changed", Json::object()}});
    verdict.notes.push_back(
        fmt::format("{}last good: {}; first bad: {}",
                    judged.is_drift ? "it drifts, and passed the halfway mark here; " : "",
                    label_of(record_of(good)), label_of(record_of(bad))));
    if (judged.level_start > judged.first_bad && !judged.is_drift) {
      verdict.notes.push_back("its present level starts at " +
                              label_of(record_of(runs_[finding.point_runs[judged.level_start]])));
    }
    if (bad.source != kCsvSource) add_circumstances(verdict, good, bad);
    if (good.commit.empty() || bad.commit.empty()) return;
    if (good.commit == bad.commit) {
      verdict.notes.emplace_back(bad.aside == "dirty"
                                     ? "both are of one commit, but the bad one has uncommitted changes"
                                     : "both are of one commit, so the source is not the cause");
      return;
    }
    const std::string command = fmt::format(
        "warpmark bisect --good {} --bad {} --case {}{}", shell_word(good.commit), shell_word(bad.commit),
        shell_word(verdict.name), bad.source.empty() ? "" : " --build COMMAND --program PATH");
    verdict.details["bisect"] = command;
    verdict.notes.push_back(command);
  }

 private:
  const Json& record_of(const RunInfo& run) {
    Json& record = records_[run.number];
    if (record.is_null()) (record = store_.load_run(run)).erase("planned");
    return record;
  }

  void add_circumstances(CaseVerdict& verdict, const RunInfo& good, const RunInfo& bad) {
    const Json before = circumstances(record_of(good), store_.load_case(good, verdict.name));
    const Json after = circumstances(record_of(bad), store_.load_case(bad, verdict.name));
    Names changes;
    for (const auto& item : after.items()) {
      const Json& earlier = before[item.key()];
      if (earlier == item.value() || earlier.is_null() || item.value().is_null()) continue;
      verdict.details["changed"][item.key()] = Json::array({earlier, item.value()});
      changes.push_back(
          fmt::format("{} from {} to {}", item.key(), plain_text(earlier), plain_text(item.value())));
    }
    if (!changes.empty())
      verdict.notes.push_back(fmt::format("also changed then: {}", fmt::join(changes, "; ")));
  }

  Store& store_;
  const std::vector<RunInfo>& runs_;
  std::map<std::int64_t, Json> records_;
};

}  // namespace

Section explain(Store& store, Subject subject) {
  const RunInfo& run = subject.run;
  const Lineage& lineage = subject.history->lineage();
  Section section{fmt::format("{} on {}, branch {}",
                              run.source == kCsvSource ? "Imported series" : label_of(subject.record),
                              run.machine, lineage.branch)};
  section.details = {{"machine", run.machine}};
  if (!lineage.note.empty()) section.notes.push_back(lineage.note + ".");
  if (!run.aside.empty()) section.notes.push_back(fmt::format("This run ({}) joins no baseline.", run.aside));

  Explainer explainer(store, subject);
  for (Finding& finding : subject.findings) {
    CaseVerdict& verdict = finding.verdict;
    verdict.details["run"] = lineage.runs[finding.run].id;
    if (verdict.outcome != Outcome::broken && !verdict.figures.empty()) verdict.conclude();
    if (verdict.outcome == Outcome::slower) explainer.explain_slowdown(finding);
    if (verdict.outcome == Outcome::inconclusive && verdict.notes.empty()) {
      verdict.notes.emplace_back(
          finding.is_suspect() ? "it is slow, but history alone needs more nights to tell this from noise"
                               : "there are too few earlier points to know its noise");
    }
    section.cases.push_back(std::move(verdict));
  }
  return section;
}

}  // namespace warpmark
