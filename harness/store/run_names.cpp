#include <algorithm>
#include <regex>

#include "datasets/text_table.hpp"
#include "harness/names.hpp"
#include "harness/store/store.hpp"

namespace warpmark {
namespace {

/// Gives what it takes a name for in a run, or nothing.
using Reading = std::string (*)(const RunInfo& run, const std::string& name);

template <std::string RunInfo::* Field>
std::string exactly(const RunInfo& run, const std::string& name) {
  return run.*Field == name ? name : "";
}

std::string as_a_start(const RunInfo& run, const std::string& name) {
  if (name.size() < 4) return "";
  if (run.id.starts_with(name)) return run.id;
  const bool is_shortened = run.commit.size() >= 7 && name.starts_with(run.commit);
  return run.commit.starts_with(name) || is_shortened ? run.commit : "";
}

std::string within_a_machine(const RunInfo& run, const std::string& name) {
  return name.size() > 2 &&
                 datasets::lower_case(run.machine).find(datasets::lower_case(name)) != std::string::npos
             ? run.machine
             : "";
}

/// The first that fits any run decides.
constexpr std::array<Reading, 5> kReadings{exactly<&RunInfo::id>, exactly<&RunInfo::commit>,
                                           exactly<&RunInfo::machine>, as_a_start, within_a_machine};

}  // namespace

std::vector<RunInfo> runs_named(const std::vector<RunInfo>& runs, const std::string& name) {
  if (std::smatch parts;
      name.starts_with("latest") && std::regex_match(name, parts, std::regex(R"(latest(?:~(\d{1,9}))?)"))) {
    const std::size_t back = parts[1].matched ? std::stoul(parts[1]) : 0;
    if (back >= runs.size()) throw InputError("there is no run {}: only {} are stored", name, runs.size());
    return {runs[runs.size() - 1 - back]};
  }
  for (const Reading way : kReadings) {
    const auto reading = [&](const RunInfo& run) { return way(run, name); };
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
