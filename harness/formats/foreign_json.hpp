// The JSON of Google Benchmark and of NVBench. A file is one process, and so gives one time for each case.
#pragma once

#include "harness/formats/run_document.hpp"

namespace warpmark {

// The readers throw an `InputError` that names `file` and the entry at fault.

std::vector<Json> read_gbench_cases(const Json& document, const std::string& file);
/// Named for the executable, so that each one's cases are expected of it alone.
std::string gbench_source(const Json& document);

/// A repetition for each process. A GPU case's `compute` is a benchmark of its own.
Json make_gbench_document(const RunRecord& record);
inline constexpr std::string_view kComputeSuffix = "/compute";

/// By the name of the device. Cases that use none have an empty one.
std::vector<std::pair<std::string, std::vector<Json>>> read_nvbench_cases(const Json& document,
                                                                          const std::string& file);
std::string nvbench_source(const Json& document);

/// How many seconds `ns`, `us`, `ms` or `s` is.
std::optional<double> seconds_in(std::string_view unit);

}  // namespace warpmark
