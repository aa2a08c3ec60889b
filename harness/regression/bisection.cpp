#include "harness/regression/bisection.hpp"

#include <cmath>
#include <regex>

#include "harness/analysis/difference.hpp"
#include "harness/regression/duel.hpp"
#include "harness/regression/git.hpp"
#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

std::string commit_named(const std::string& name) {
  if (const std::optional<std::string> commit = find_commit(name)) return *commit;
  throw InputError("git knows no commit '{}' in the repository of this folder", name);
}

/// A checkout with its own HEAD, index and bisection.
class Worktree {
 public:
  explicit Worktree(const std::string& commit) : path_(folder_.path() / folder_.path().filename()) {
    const Completed done = run_git({"worktree", "add", "--detach", path_, commit});
    if (done.status != 0) throw InputError("git could not make a worktree: {}", done.last_words());
  }
  Worktree(const Worktree&) = delete;
  Worktree& operator=(const Worktree&) = delete;
  ~Worktree() {
    try {
      run_git({"worktree", "remove", "--force", path_});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): git prunes what is left, in time.
    }
  }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::string head() const { return find_commit("HEAD", path_).value_or(""); }

  /// A build may have changed tracked files, which would stop the checkout of the next commit.
  [[nodiscard]] Completed bisect(Names words) const {
    run_git({"reset", "--hard", "--quiet"}, path_);
    words.insert(words.begin(), "bisect");
    return run_git(words, path_);
  }

 private:
  TemporaryFolder folder_;
  std::filesystem::path path_;
};

struct Step {
  /// `good`, `bad` or `skip`, as git takes them.
  std::string verdict;
  std::string reason;
  std::optional<double> change{};
};

class Bisection {
 public:
  explicit Bisection(const BisectRequest& request)
      : request_(request), good_(commit_named(request.good)), bad_(commit_named(request.bad)) {
    if (good_ == bad_ || run_git({"merge-base", "--is-ancestor", good_, bad_}).status != 0) {
      throw InputError("the good commit {} must be an ancestor of the bad one, {}", request.good,
                       request.bad);
    }
  }

  Json run() && {
    const Worktree good_tree(good_);
    const Contestant good = prepare_good(good_tree);
    const Worktree tree(bad_);
    const Step start = note(tree, judge(good, tree));
    if (start.verdict != "bad") {
      throw InputError("the bad commit {} was not shown to be slower than the good one: {}", request_.bad,
                       start.reason);
    }
    slowdown_ = start.change.value_or(std::log(4.0));

    Completed answer = tree.bisect({"start", bad_, good_, "--"});
    while (answer.status == 0 && answer.output.find("is the first") == std::string::npos) {
      answer = tree.bisect({note(tree, judge(good, tree)).verdict});
    }
    return conclude(answer);
  }

 private:
  /// Throws a `ContestantFailure` if the commit does not build.
  [[nodiscard]] Contestant build(const Worktree& tree) const {
    request_.say(fmt::format("building {:.12}", tree.head()));
    const Completed done = run_command({{"/bin/sh", "-c", request_.build}, tree.path()});
    if (done.status != 0) throw ContestantFailure("it does not build: " + done.last_words(), done);
    Names words = request_.program;
    words[0] = tree.path() / words[0];
    return Contestant({words, {}, timeout_seconds_});
  }

  Contestant prepare_good(const Worktree& tree) {
    try {
      Contestant good = build(tree);
      const Stopwatch clock;
      const std::vector<Json> cases = good.measure({request_.case_name});
      timeout_seconds_ = request_.timeout_seconds.value_or(10 + 10 * clock.seconds());
      if (cases.size() == 1 && cases[0]["status"] == "ok") return good;
      throw InputError("the good commit cannot time the case {}: {}", request_.case_name,
                       cases.empty() ? "it has none of that name" : text_in(cases[0], "reason"));
    } catch (const ContestantFailure& failure) {
      throw InputError("the good commit {} cannot be used: {}", request_.good, failure.what());
    }
  }

  /// The bad commit must prove slower. Then each other commit belongs to whichever of the two it is nearer.
  [[nodiscard]] Outcome decide(double change, const Interval& interval) const {
    if (slowdown_)
      return interval.low > *slowdown_ / 4 && change > *slowdown_ / 2       ? Outcome::slower
             : interval.high < 0.75 * *slowdown_ && change < *slowdown_ / 2 ? Outcome::same
                                                                            : Outcome::inconclusive;
    return outcome_of(change, interval, interval.low > 0 || interval.high < 0, request_.least_effect);
  }

  Step judge(const Contestant& good, const Worktree& tree) {
    try {
      const DuelRules rules{
          {request_.case_name},
          request_.budget_seconds,
          [this](double change, const Interval& interval) { return decide(change, interval); },
          [](double /*done*/, const std::string& /*activity*/) {}};
      const Section section = duel(good, build(tree), rules);
      return section.cases.empty() ? Step{"skip", "the case was skipped"} : step_of(section.cases[0]);
    } catch (const ContestantFailure& failure) {
      // Skipping the commits that are too slow to finish would leave git to try them one by one.
      return {failure.timed_out ? "bad" : "skip", failure.what()};
    }
  }

  Step step_of(const CaseVerdict& verdict) {
    if (verdict.figures.empty()) {
      const std::string reason =
          verdict.notes.empty() ? std::string(name_of(verdict.outcome)) : verdict.notes[0];
      return {verdict.outcome == Outcome::broken && reason.find("timed out") != std::string::npos ? "bad"
                                                                                                  : "skip",
              reason};
    }
    if (!slowdown_) figure_ = verdict.decisive();
    const FigureVerdict& figure = verdict.figures[std::min(figure_, verdict.figures.size() - 1)];
    const bool is_open = figure.outcome == Outcome::inconclusive;
    const bool is_bad =
        figure.outcome == Outcome::slower || (is_open && slowdown_ && figure.change > *slowdown_ / 2);
    return {is_bad ? "bad" : "good",
            fmt::format("{} {}{}", kFigures[figure_], format_change(figure.change),
                        is_open ? ", still in doubt when the time ran out" : ""),
            figure.change};
  }

  Step note(const Worktree& tree, Step step) {
    const std::string commit = tree.head();
    request_.say(fmt::format("{:.12} {}: {}", commit, step.verdict, step.reason));
    steps_.push_back({{"commit", commit},
                      {"verdict", step.verdict},
                      {"ratio", step.change ? Json(std::exp(*step.change)) : Json()},
                      {"reason", step.reason}});
    return step;
  }

  /// git names either the first bad commit, or on lines of their own all that it could be.
  [[nodiscard]] Json conclude(const Completed& answer) const {
    const std::regex hash(R"((?:^|\n)([0-9a-f]{40,64})(?=\s))");
    Json candidates = Json::array();
    for (std::sregex_iterator each(answer.output.begin(), answer.output.end(), hash);
         each != std::sregex_iterator(); ++each) {
      const std::string subject = run_git({"log", "-1", "--format=%s", each->str(1)}).output;
      candidates.push_back({{"commit", each->str(1)}, {"subject", subject.substr(0, subject.find('\n'))}});
    }
    if (candidates.empty()) throw InputError("git bisect failed: {}", answer.last_words());
    return {{"case", request_.case_name},
            {"first_bad", candidates.size() == 1 ? candidates[0]["commit"] : Json()},
            {"candidates", candidates},
            {"steps", steps_}};
  }

  const BisectRequest& request_;
  std::string good_;
  std::string bad_;
  double timeout_seconds_ = std::numeric_limits<double>::infinity();
  /// Of the bad commit, and the figure that shows it.
  std::optional<double> slowdown_;
  std::size_t figure_ = 0;
  Json steps_ = Json::array();
};

}  // namespace

Json bisect_commits(const BisectRequest& request) { return Bisection(request).run(); }

}  // namespace warpmark
