// Turns `--size`, `--input` and `--set` into requests. `run` and `solve` share it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/definitions.hpp"
#include "harness/names.hpp"

namespace warpmark {

/// Comes before the digest of a file that a parameter names.
inline constexpr std::string_view kFileMark = "file:";
inline constexpr int kMostThreads = 1024;

/// One `--set KEY=V[,V...]`.
struct Setting {
  std::string key;
  Names values;
};

/// Each key must be a parameter of at least one of `targets`.
std::vector<Setting> parse_settings(const Names& texts, const std::vector<const Workload*>& targets);

struct Choices {
  /// A position in `kSizeNames`. Without one a generated input is `medium`, and a file gets plain defaults.
  std::optional<std::size_t> size{};
  std::optional<std::filesystem::path> input{};
  std::vector<Setting> settings{};
  /// Takes every choice of the parameters that suites sweep.
  bool sweeps = false;
};

/// One request for each combination of values. Files are not opened yet.
std::vector<Request> expand_requests(const Workload& workload, const Choices& choices);

/// Every file that the request reads.
std::vector<std::filesystem::path> sources_of(const Request& request);

/// `workload/key=value,...` with sorted keys, and `input=` and a digest of the content for a file.
std::string problem_name(const Workload& workload, const Request& request, const std::string& input_digest);

}  // namespace warpmark
