// Which runs make up a history: those of one machine, suite and branch, after what the branch inherits.
#pragma once

#include <string>
#include <vector>

#include "harness/store/store.hpp"

namespace warpmark {

struct Lineage {
  /// Oldest first, with those that are set aside.
  std::vector<RunInfo> runs;
  std::string branch;
  /// Says how the inherited runs were chosen, if git could not.
  std::string note{};
};

/// The runs of the same machine and suite.
std::vector<RunInfo> peers_of(const std::vector<RunInfo>& runs, const RunInfo& run);

/// The branch that the others inherit from: `main` or `master`, or else the first that was measured.
std::string trunk_of(const std::vector<RunInfo>& peers);

/// Other tools' runs that name no branch belong to the trunk.
std::string branch_of(const RunInfo& run, const std::string& trunk);

/// The newest run of each machine and suite on `branch`, or on its trunk if that is empty.
std::vector<RunInfo> tips_of(const std::vector<RunInfo>& runs, const std::string& branch = "");

/// The history of `tip`'s branch. With a `base` it is only what `tip` inherits from there.
Lineage find_lineage(const std::vector<RunInfo>& runs, const RunInfo& tip, const std::string& base = "");

}  // namespace warpmark
