#include "harness/regression/contestant.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "harness/formats/foreign_json.hpp"
#include "harness/formats/json_file.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

std::string filter_for(const Names& cases) {
  Names patterns;
  for (const std::string& name : cases) {
    std::string& pattern = patterns.emplace_back();
    for (const char letter : name) {
      if (std::string_view(R"(\^$.|?*+()[{)").find(letter) != std::string_view::npos) pattern += '\\';
      pattern += letter;
    }
  }
  return fmt::format("--benchmark_filter=^({})$", fmt::join(patterns, "|"));
}

}  // namespace

Contestant::Contestant(Command command) : command_(std::move(command)) {
  const Completed help = run_command({{program(), "--help"}, command_.folder, command_.timeout_seconds});
  const auto says = [&](std::string_view word) {
    return (help.output + help.errors).find(word) != std::string::npos;
  };
  is_gbench_ = says("--benchmark_filter");
  if (is_gbench_ || says("warpmark")) return;
  throw ContestantFailure(fmt::format("{}: not a warpmark build or a Google Benchmark executable ({})",
                                      program(), help.last_words()),
                          help);
}

std::vector<Json> Contestant::measure(const Names& cases) const {
  return is_gbench_ ? measure_gbench(cases) : measure_warpmark(cases);
}

std::vector<Json> Contestant::measure_gbench(const Names& cases) const {
  // Its compiler of patterns runs out of room on a long one, and timing all cases is merely slower.
  constexpr std::size_t kLongestFilter = 8000;
  const Exchange results;
  Command command = command_;
  // Many short processes tell more than a few long ones. Versions before 1.8 take the number without a unit.
  command.words.insert(command.words.begin() + 1, "--benchmark_min_time=0.05");
  if (const std::string filter = filter_for(cases); !cases.empty() && filter.size() < kLongestFilter)
    command.words.push_back(filter);
  command.words.insert(command.words.end(),
                       {"--benchmark_out_format=json", "--benchmark_out=" + results.path()});
  const Completed done = run_command(command);
  try {
    const Json document = parse_json(results.text(), program());
    if (member(document, "benchmarks").is_array()) return read_gbench_cases(document, program());
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): how the process ended says more.
  }
  if (done.status == 0 && !cases.empty()) return {};
  throw ContestantFailure(fmt::format("{} gave no results: {}", program(), done.last_words()), done);
}

std::vector<Json> Contestant::measure_warpmark(const Names& cases) const {
  const TemporaryFolder folder;
  Command command = command_;
  command.words.insert(command.words.begin() + 1,
                       {"run", "--rounds", "1", "--json", "--db", folder.path() / "scratch.db"});
  for (const std::string& name : cases) command.words.push_back("--case=" + name);
  const Completed done = run_command(command);
  if (done.output.empty() || (done.status != 0 && done.status != 3)) {
    throw ContestantFailure(fmt::format("{} gave no results: {}", program(), done.last_words()), done);
  }
  return read_document(parse_json(done.output, program()), program()).records.back().cases;
}

}  // namespace warpmark
