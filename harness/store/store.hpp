// Results in an SQLite file. Each run and case is kept as its JSON record, whole. Beside them a narrow table
// of times lets years of history be read without opening a record.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "harness/formats/results_file.hpp"
#include "harness/store/sqlite.hpp"

namespace warpmark {

enum class Imported : std::uint8_t { added, already_stored, completed };

struct ImportReport {
  /// For each record.
  std::vector<Imported> runs;
  /// For each table, how many of its times were new.
  std::vector<std::size_t> new_rows;
};

/// Strings are empty where the run has no such thing.
struct RunInfo {
  std::int64_t number = 0;
  std::string id;
  std::string started;
  std::string machine;
  std::string suite;
  std::string branch;
  std::string commit;
  /// The tool that measured it, if not warpmark.
  std::string source;
  /// Why it stays out of baselines.
  std::string aside;
  bool is_imported = false;
};

inline constexpr std::string_view kExcluded = "excluded";

/// A verified time that was taken undisturbed.
struct StoredPoint {
  std::int64_t series = 0;
  int version = 0;
  double total = 0;
  /// These two are 0 where the case has no such time of its own.
  double compute = 0;
  double fastest = 0;
};

enum class Samples : std::uint8_t { left_out, included };

class Store {
 public:
  /// Refuses, without touching it, a file that is not a warpmark store or is from a newer release.
  static Store open_or_create(const std::filesystem::path& path) { return {path, true}; }
  static Store open(const std::filesystem::path& path) { return {path, false}; }

  [[nodiscard]] const std::string& name() const { return name_; }

  /// Adds or replaces the run's record and these of its cases, in one transaction.
  void save(const RunRecord& record);
  /// Adds or replaces decisions, by their `id`, in one transaction.
  void save(const std::vector<Json>& decisions);
  /// All or nothing. A run that is stored already is replaced only by a later state of itself.
  ImportReport import_results(Results results);
  /// Drops the raw samples of runs, and gives the space back. Returns how many cases had some.
  std::size_t drop_samples(const std::vector<RunInfo>& runs);

  [[nodiscard]] bool is_empty() const { return database_.integer("SELECT count(*) FROM runs") == 0; }
  /// Oldest first, and never empty.
  std::vector<RunInfo> runs();
  RunRecord load(const RunInfo& run, Samples samples = Samples::included);
  Json load_run(const RunInfo& run);
  /// Without its samples; null if the run has no record of it.
  Json load_case(const RunInfo& run, const std::string& name);
  /// The newest verified record of each probe case on a machine, oldest first and without samples.
  std::vector<Json> newest_probes(const std::string& machine);
  /// The name of each of a run's cases and whether it was skipped, without opening their records.
  std::vector<std::pair<std::string, bool>> list_cases(const RunInfo& run);
  /// In the order in which they were made, undone ones too.
  std::vector<Json> decisions();

  std::map<std::int64_t, std::string> series_names();
  /// `visit` gets each point with the position of its run.
  void read_points(const std::vector<RunInfo>& runs,
                   const std::function<void(std::size_t, const StoredPoint&)>& visit);

 private:
  Store(const std::filesystem::path& path, bool create);

  void upgrade_from_format_1();
  std::int64_t write_run(const Json& run, bool is_imported);
  void write(const RunRecord& record, bool is_imported);
  Imported import_record(const RunRecord& record);
  std::size_t import_table(HistoryTable& table);
  std::int64_t series_number(const std::string& name);
  std::optional<RunRecord> read(const std::string& id, Samples samples);

  std::string name_;
  Database database_;
};

/// The runs that a user's word means, oldest first: `latest`, `latest~N`, an id, a commit or the start of
/// either, or a machine. Never empty.
std::vector<RunInfo> runs_named(const std::vector<RunInfo>& runs, const std::string& name);

}  // namespace warpmark
