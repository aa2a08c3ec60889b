#include "harness/regression/lineage.hpp"

#include <algorithm>
#include <set>
#include <sstream>

#include "harness/regression/git.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

constexpr std::string_view kDetached = "(detached)";

/// The commits that another descends from, itself included, by the repository of the current folder.
class Ancestry {
 public:
  explicit Ancestry(const std::string& commit) {
    const std::optional<std::string> known = commit.empty() ? std::nullopt : find_commit(commit);
    std::istringstream lines(known ? run_git({"rev-list", *known}).output : "");
    commits_.insert(std::istream_iterator<std::string>(lines), {});
  }

  [[nodiscard]] bool is_known() const { return !commits_.empty(); }

  /// A stored commit may be shortened.
  [[nodiscard]] bool has(const std::string& commit) const {
    const auto found = commits_.lower_bound(commit);
    return !commit.empty() && found != commits_.end() && found->starts_with(commit);
  }

 private:
  std::set<std::string> commits_;
};

/// `origin/main` is measured as `main`. A commit or a tag is looked for on the trunk.
std::string base_branch(const std::vector<RunInfo>& peers, const std::string& base,
                        const std::string& trunk) {
  for (std::string_view name = base;; name.remove_prefix(name.find('/') + 1)) {
    if (std::ranges::count(peers, name, &RunInfo::branch) > 0) return std::string(name);
    if (name.find('/') == std::string_view::npos) break;
  }
  const bool is_stored = std::ranges::count(peers, base, &RunInfo::commit) > 0;
  if (is_stored || base == trunk || find_commit(base)) return trunk;
  throw InputError(
      "--base {}: no run of this machine and suite is on such a branch, and git knows no such commit here",
      base);
}

}  // namespace

std::vector<RunInfo> peers_of(const std::vector<RunInfo>& runs, const RunInfo& run) {
  std::vector<RunInfo> peers;
  std::ranges::copy_if(runs, std::back_inserter(peers), [&](const RunInfo& each) {
    return each.machine == run.machine && each.suite == run.suite;
  });
  return peers;
}

std::string trunk_of(const std::vector<RunInfo>& peers) {
  for (const char* usual : {"main", "master"}) {
    if (std::ranges::count(peers, usual, &RunInfo::branch) > 0) return usual;
  }
  const auto first = std::ranges::find_if(peers, [](const RunInfo& run) {
    return run.aside.empty() && (run.source.empty() || !run.branch.empty());
  });
  return first == peers.end() ? "main" : branch_of(*first, "");
}

std::string branch_of(const RunInfo& run, const std::string& trunk) {
  return !run.branch.empty() ? run.branch : run.source.empty() ? std::string(kDetached) : trunk;
}

std::vector<RunInfo> tips_of(const std::vector<RunInfo>& runs, const std::string& branch) {
  std::map<std::pair<std::string, std::string>, std::vector<RunInfo>> groups;
  for (const RunInfo& run : runs) groups[{run.machine, run.suite}].push_back(run);
  std::vector<RunInfo> tips;
  for (const auto& [scope, peers] : groups) {
    const std::string trunk = trunk_of(peers);
    const auto tip = std::ranges::find(peers.rbegin(), peers.rend(), branch.empty() ? trunk : branch,
                                       [&](const RunInfo& run) { return branch_of(run, trunk); });
    if (tip != peers.rend()) tips.push_back(*tip);
  }
  return tips;
}

Lineage find_lineage(const std::vector<RunInfo>& runs, const RunInfo& tip, const std::string& base) {
  std::vector<RunInfo> peers = peers_of(runs, tip);
  const std::string trunk = trunk_of(peers);
  Lineage found{{}, branch_of(tip, trunk)};
  const auto is_own = [&](const RunInfo& run) {
    return base.empty() ? branch_of(run, trunk) == found.branch : run.id == tip.id;
  };
  const std::string parent = base.empty() ? trunk : base_branch(peers, base, trunk);
  const bool inherits = !base.empty() || found.branch != trunk;

  // Up to the merge base means among the ancestors of both.
  const Ancestry of_tip(inherits ? tip.commit : "");
  const Ancestry of_base(base);
  if (inherits && !of_tip.is_known()) {
    found.note = fmt::format(
        "git does not know this run's commit here, so it inherits the runs of {} by their dates", parent);
  }
  bool has_forked = false;
  for (RunInfo& run : peers) {
    has_forked = has_forked || is_own(run);
    const bool is_before = of_tip.is_known() && !run.commit.empty()
                               ? of_tip.has(run.commit) && (!of_base.is_known() || of_base.has(run.commit))
                               : !has_forked;
    const bool is_inherited = inherits && branch_of(run, trunk) == parent && is_before && !is_own(run);
    if (is_inherited || is_own(run)) found.runs.push_back(std::move(run));
  }
  // The base may have been measured after the run that starts from it.
  if (!base.empty()) std::ranges::stable_partition(found.runs, std::not_fn(is_own));
  return found;
}

}  // namespace warpmark
