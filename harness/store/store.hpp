// Results in an SQLite file. Each run and case is kept as its JSON record, whole, beside columns for queries.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/formats/run_document.hpp"
#include "harness/store/sqlite.hpp"

namespace warpmark {

enum class Imported : std::uint8_t { added, already_stored, completed };

class Store {
 public:
  /// Refuses, without touching it, a file that is not a warpmark store or is from a newer release.
  static Store open_or_create(const std::filesystem::path& path) { return {path, true}; }
  static Store open(const std::filesystem::path& path) { return {path, false}; }

  /// Adds or replaces the run's record and these of its cases, in one transaction.
  void save(const RunRecord& record);

  /// All or nothing. A run that is stored already is replaced only by a later state of itself.
  std::vector<Imported> import_runs(const std::vector<RunRecord>& records);

  /// Oldest first.
  std::vector<std::string> run_ids();
  /// `name` is `latest`, an id or the start of one.
  std::string resolve(const std::string& name);
  RunRecord load(const std::string& id);

 private:
  Store(const std::filesystem::path& path, bool create);

  void write(const RunRecord& record);
  std::optional<RunRecord> read(const std::string& id);

  std::string name_;
  Database database_;
};

}  // namespace warpmark
