#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/process.hpp"

namespace warpmark {

/// Runs none of the repository's hooks, and speaks English.
inline Completed run_git(std::vector<std::string> words, const std::filesystem::path& folder = {}) {
  words.insert(words.begin(), {"env", "LC_ALL=C", "git", "-c", "core.hooksPath=/dev/null"});
  return run_command({std::move(words), folder});
}

/// What `name` means in the repository of a folder, if it is a commit there.
inline std::optional<std::string> find_commit(const std::string& name,
                                              const std::filesystem::path& folder = {}) {
  const Completed done =
      run_git({"rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}"}, folder);
  return done.status == 0 ? std::optional(done.output.substr(0, done.output.find('\n'))) : std::nullopt;
}

}  // namespace warpmark
