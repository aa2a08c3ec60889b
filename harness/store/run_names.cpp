#include <algorithm>
#include <regex>

#include "datasets/text_table.hpp"
#include "harness/names.hpp"
#include "harness/store/store.hpp"

namespace warpmark {

std::vector<RunInfo> runs_named(const std::vector<RunInfo>& runs, const std::string& name) {
  constexpr std::size_t kShortestStart = 4;
  if (std::smatch parts;
      name.starts_with("latest") && std::regex_match(name, parts, std::regex(R"(latest(?:~(\d{1,9}))?)"))) {
    const std::size_t back = parts[1].matched ? std::stoul(parts[1]) : 0;
    if (back >= runs.size()) throw InputError("there is no run {}: only {} are stored", name, runs.size());
    return {runs[runs.size() - 1 - back]};
  }
  const auto is_start_of = [&](const std::string& whole) {
    return name.size() >= kShortestStart && whole.starts_with(name);
  };
  // Each gives what it takes the name for, or nothing. The first that fits any run decides.
  const std::vector<std::function<std::string(const RunInfo&)>> readings{
      [&](const RunInfo& run) { return run.id == name ? run.id : ""; },
      [&](const RunInfo& run) { return run.commit == name ? run.commit : ""; },
      [&](const RunInfo& run) { return run.machine == name ? run.machine : ""; },
      [&](const RunInfo& run) {
        const bool is_shortened = run.commit.size() >= 7 && name.starts_with(run.commit);
        return is_start_of(run.id) ? run.id : is_start_of(run.commit) || is_shortened ? run.commit : "";
      },
      [&](const RunInfo& run) {
        return name.size() > 2 &&
                       datasets::lower_case(run.machine).find(datasets::lower_case(name)) != std::string::npos
                   ? run.machine
                   : "";
      }};
  for (const auto& reading : readings) {
    std::vector<RunInfo> found;
    std::ranges::copy_if(runs, std::back_inserter(found),
                         [&](const RunInfo& run) { return !reading(run).empty(); });
    for (const RunInfo& run : found) {
      if (reading(run) == reading(found[0])) continue;
      throw InputError("'{}' could mean '{}' or '{}'", name, reading(found[0]), reading(run));
    }
    if (!found.empty()) return found;
  }
  throw InputError("no stored run has '{}' as its id, commit or machine", name);
}

}  // namespace warpmark
