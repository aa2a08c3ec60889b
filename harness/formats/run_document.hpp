// warpmark's own JSON: what `run --json` and `export` write, and what `import` and the plots read.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "harness/json.hpp"

namespace warpmark {

inline constexpr int kJsonFormat = 1;

/// The times of a case that are followed over the nights.
inline constexpr std::array<const char*, 2> kFigures{"total", "compute"};

/// The `source` of runs from a CSV history. They hold a time for each case, and nothing else.
inline constexpr std::string_view kCsvSource = "csv";
/// What the command line calls the `suite` of a run that has none.
inline constexpr std::string_view kNoSuite = "none";
/// The `branch` of a build made in the middle of a `git bisect`.
inline constexpr std::string_view kBisecting = "(bisecting)";

struct RunRecord {
  Json run;
  std::vector<Json> cases;
};

struct Document {
  std::vector<RunRecord> records{};
  std::vector<Json> decisions{};
};

/// Still going, or interrupted.
inline bool is_unfinished(const RunRecord& record) {
  return record.run.contains("finished") && record.run["finished"].is_null();
}

/// Why a run's times must stay out of every baseline; empty if they need not.
std::string why_aside(const Json& run);

inline bool is_broken(const Json& each) { return each["status"] == "wrong" || each["status"] == "failed"; }
inline bool is_probe(const Json& each) { return text_in(each, "workload").starts_with("probe-"); }
inline bool is_contended(const Json& each) { return member(each, "sampling", "contended") == true; }
inline bool ran_on_gpu(const Json& each) {
  const Json& kind = member(each, "device", "kind");
  return kind.is_null() ? !member(each, "transfer").is_null() : kind == "gpu";
}
/// Whether `compute` is a time of its own, and not a copy of `total`.
inline bool has_own_compute(const Json& each) {
  return member(each, "seconds", "compute") != member(each, "seconds", "total");
}
/// Of the workload and the timing method together; 0 if unknown. Times of different versions are not
/// comparable.
int version_of(const Json& each);
/// A figure's time in each process; just its one time if no more is known.
std::vector<double> process_times(const Json& each, const char* figure);

/// Each process's fastest sample of `total`; empty if unknown.
std::vector<double> fastest_times(const Json& each);

/// A case from another tool, which has one time or else a status other than `ok`.
Json foreign_case(const std::string& name, std::optional<double> seconds, const std::string& status = "ok",
                  const std::string& reason = "");

/// What the user says about results from other tools, which say little themselves.
struct Provenance {
  std::string machine;
  std::string suite;
  std::string branch;
  std::string commit;
  std::string started;
};

/// The id is a digest of `content` and the rest, so that the same results are not stored twice.
Json foreign_run(std::string_view source, const Provenance& provenance, std::string_view content);

Json make_document(const RunRecord& record);

/// Throws an `InputError` that names the key at fault.
Document read_document(const Json& document, const std::string& file);

}  // namespace warpmark
