// warpmark's own JSON: what `run --json` and `export` write, and what `import` and the plots read.
#pragma once

#include <filesystem>
#include <vector>

#include "harness/json.hpp"

namespace warpmark {

inline constexpr int kJsonFormat = 1;

struct RunRecord {
  Json run;
  std::vector<Json> cases;
};

/// Still going, or interrupted.
inline bool is_unfinished(const RunRecord& record) {
  return record.run.contains("finished") && record.run["finished"].is_null();
}

/// The last of `records` is the document's `run` and `cases`; any others go under `earlier_runs`.
Json make_document(const std::vector<RunRecord>& records);

/// Throws an `InputError` that names the line or the key at fault.
std::vector<RunRecord> read_document(const std::filesystem::path& path);

}  // namespace warpmark
