#include "harness/store/store.hpp"

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

constexpr int kStoreFormat = 2;
constexpr std::string_view kApplicationId = "wrpm";

std::int64_t big_endian(std::string_view bytes) {
  std::int64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

void require_known_format(const std::filesystem::path& path, std::int64_t application, std::int64_t format) {
  if (application != big_endian(kApplicationId))
    throw InputError("{}: not a warpmark database", path.string());
  if (format > kStoreFormat) {
    throw InputError("{}: written by a newer warpmark (format {}; this one reads up to {})", path.string(),
                     format, kStoreFormat);
  }
}

[[noreturn]] void reject_empty(const std::string& name) {
  throw InputError("{}: no results are stored there; start with `warpmark run`", name);
}

/// Reads SQLite's file header directly, because merely opening a database can rewrite it from its journal.
std::filesystem::path vetted(const std::filesystem::path& path, bool create) {
  if (!exists(path) || (is_regular_file(path) && file_size(path) == 0)) {
    if (!create) reject_empty(path.string());
    return path;
  }
  if (!is_regular_file(path)) throw InputError("{}: not a warpmark database", path.string());
  constexpr std::size_t kUserVersionAt = 60;
  constexpr std::size_t kApplicationIdAt = 68;
  std::string header(kApplicationIdAt + 4, '\0');
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw InputError("{}: {}", path.string(), std::generic_category().message(errno));
  stream.read(header.data(), std::ssize(header));
  require_known_format(path, big_endian(header.substr(kApplicationIdAt, 4)),
                       big_endian(header.substr(kUserVersionAt, 4)));
  return path;
}

void create_tables(Database& database) {
  database.execute(
      "CREATE TABLE runs (number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, started TEXT NOT NULL, "
      "ordinal INTEGER, "
      "machine TEXT, suite TEXT, branch TEXT, commit_id TEXT, source TEXT, aside TEXT, imported INTEGER, "
      "record TEXT NOT NULL)");
  // The samples come last, so that queries on the other columns need not read them.
  database.execute(
      "CREATE TABLE cases (run TEXT NOT NULL REFERENCES runs (id), name TEXT NOT NULL, status TEXT NOT NULL, "
      "total REAL, compute REAL, record TEXT NOT NULL, samples TEXT, PRIMARY KEY (run, name))");
  database.execute("CREATE TABLE series (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)");
  database.execute(
      "CREATE TABLE points (run INTEGER REFERENCES runs, series INTEGER REFERENCES series, total REAL NOT "
      "NULL, "
      "compute REAL, fastest REAL, version INTEGER, PRIMARY KEY (run, series)) WITHOUT ROWID");
  database.execute("CREATE TABLE decisions (id TEXT PRIMARY KEY, record TEXT NOT NULL)");
  database.execute(fmt::format("PRAGMA application_id = {}", big_endian(kApplicationId)).c_str());
  database.execute(fmt::format("PRAGMA user_version = {}", kStoreFormat).c_str());
}

/// Cases are stored as they finish, and shown as they were planned.
void sort_as_planned(RunRecord& record) {
  std::map<Json, std::size_t> positions;
  for (const Json& name : member(record.run, "planned")) positions.emplace(name, positions.size());
  std::ranges::stable_sort(record.cases, {}, [&](const Json& each) {
    const auto found = positions.find(each.at("name"));
    return found == positions.end() ? positions.size() : found->second;
  });
}

/// Ignores the order of keys and of cases, and samples, which either side may have pruned.
bool same_content(const RunRecord& first, const RunRecord& second) {
  const auto canonical = [](const RunRecord& record) {
    nlohmann::json content{{"run", nlohmann::json(record.run)}};
    for (const Json& each : record.cases) {
      (content["cases"][plain_text(each.at("name"))] = nlohmann::json(each)).erase("samples");
    }
    return content;
  };
  return canonical(first) == canonical(second);
}

/// Grows as a run goes on.
std::pair<bool, std::size_t> progress_of(const RunRecord& record) {
  std::size_t news = record.cases.size();
  for (const Json& each : record.cases) news += member(each, "samples", "total").size();
  return {!is_unfinished(record), news};
}

}  // namespace

Store::Store(const std::filesystem::path& path, bool create)
    : name_(path.string()), database_(vetted(path, create)) {
  const auto format = [&] { return database_.integer("PRAGMA user_version"); };
  database_.transact(create || format() < kStoreFormat, [&] {
    const auto application = [&] { return database_.integer("PRAGMA application_id"); };
    if (create && database_.integer("SELECT count(*) FROM sqlite_master") == 0 && application() == 0)
      create_tables(database_);
    require_known_format(path, application(), format());
    if (format() == 1) upgrade_from_format_1();
  });
}

void Store::upgrade_from_format_1() {
  database_.execute("ALTER TABLE cases RENAME TO old_cases");
  database_.execute("ALTER TABLE runs RENAME TO old_runs");
  create_tables(database_);
  database_.execute("INSERT INTO cases SELECT * FROM old_cases ORDER BY rowid");
  for (auto old = database_.query("SELECT id, record FROM old_runs ORDER BY rowid"); old.next();) {
    write_run(Json::parse(old.text(1)), false);
    if (const auto record = read(old.text(0), Samples::included)) write(*record, false);
  }
  database_.execute("DROP TABLE old_cases");
  database_.execute("DROP TABLE old_runs");
}

std::int64_t Store::write_run(const Json& run, bool is_imported) {
  const Json& ordinal = member(run, "ordinal");
  database_.execute(
      "INSERT INTO runs VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11) "
      "ON CONFLICT (id) DO UPDATE SET record = ?11 WHERE record != ?11",
      {run.at("id"), run.at("started"), ordinal.is_number() ? ordinal : Json(0),
       member(run, "machine", "name"), member(run, "suite"), member(run, "branch"), member(run, "commit"),
       member(run, "source"), text_or_null(why_aside(run)), is_imported ? 1 : 0, run});
  return database_.integer("SELECT number FROM runs WHERE id = ?", {run.at("id")});
}

std::int64_t Store::series_number(const std::string& name) {
  database_.execute("INSERT OR IGNORE INTO series (name) VALUES (?)", {name});
  return database_.integer("SELECT number FROM series WHERE name = ?", {name});
}

void Store::write(const RunRecord& record, bool is_imported) {
  const std::int64_t run = write_run(record.run, is_imported);
  Database::Statement write_case(
      database_,
      "INSERT INTO cases VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (run, name) DO UPDATE "
      "SET status = ?3, total = ?4, compute = ?5, record = ?6, samples = ?7 WHERE record != ?6");
  Database::Statement write_point(database_, "INSERT OR REPLACE INTO points VALUES (?, ?, ?, ?, ?, ?)");
  Database::Statement drop_point(database_, "DELETE FROM points WHERE run = ? AND series = ?");
  for (Json each : record.cases) {
    const Json total = member(each, "seconds", "total");
    const Json compute = member(each, "seconds", "compute");
    const std::int64_t series = series_number(each.at("name"));
    if (each.at("status") == "ok" && !is_contended(each)) {
      const std::vector<double> fastest = fastest_times(each);
      write_point
          .with({run, series, total, has_own_compute(each) ? compute : Json(),
                 fastest.empty() ? Json() : Json(std::ranges::min(fastest)), version_of(each)})
          .next();
    } else {
      drop_point.with({run, series}).next();
    }
    if (text_in(record.run, "source") == kCsvSource) continue;
    const Json samples = member(each, "samples");
    if (!samples.is_null()) each.erase("samples");
    write_case.with({record.run.at("id"), each.at("name"), each.at("status"), total, compute, each, samples})
        .next();
  }
}

std::optional<RunRecord> Store::read(const std::string& id, Samples samples) {
  auto run = database_.query("SELECT record, source, number FROM runs WHERE id = ?", {id});
  if (!run.next()) return std::nullopt;
  RunRecord record{Json::parse(run.text(0)), {}};
  if (run.text(1) == kCsvSource) {
    auto points = database_.query(
        "SELECT name, total FROM points JOIN series ON series = number WHERE run = ?", {run.integer(2)});
    while (points.next()) record.cases.push_back(foreign_case(points.text(0), points.real(1)));
    return record;
  }
  auto cases =
      database_.query("SELECT record, iif(?2, samples, NULL) FROM cases WHERE run = ?1 ORDER BY rowid",
                      {id, samples == Samples::included ? 1 : 0});
  while (cases.next()) {
    Json& each = record.cases.emplace_back(Json::parse(cases.text(0)));
    if (const std::string text = cases.text(1); !text.empty()) each["samples"] = Json::parse(text);
  }
  sort_as_planned(record);
  return record;
}

void Store::save(const RunRecord& record) {
  database_.transact(true, [&] { write(record, false); });
}

void Store::save(const std::vector<Json>& decisions) {
  database_.transact(true, [&] {
    for (const Json& each : decisions) {
      database_.execute("INSERT INTO decisions VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET record = ?2",
                        {each.at("id"), each});
    }
  });
}

Imported Store::import_record(const RunRecord& record) {
  const std::string id = record.run.at("id");
  const std::string source = text_in(record.run, "source");
  const std::optional<RunRecord> stored = read(id, Samples::included);
  if (!stored || source == kCsvSource ||
      (is_unfinished(*stored) && progress_of(*stored) < progress_of(record))) {
    write(record, true);
    return !stored ? Imported::added : source == kCsvSource ? Imported::already_stored : Imported::completed;
  }
  // Another tool's run has a digest of its content for an id.
  if (is_unfinished(record) || !source.empty() || same_content(*stored, record))
    return Imported::already_stored;
  throw InputError("{}: run {} is already stored with other contents; nothing was imported", name_, id);
}

std::size_t Store::import_table(HistoryTable& table) {
  std::vector<std::int64_t> runs(table.runs.size());
  std::vector<std::int64_t> series(table.series.size());
  std::ranges::transform(table.runs, runs.begin(),
                         [&](const HistoryTable::Run& run) { return write_run(run.record(), true); });
  std::ranges::transform(table.series, series.begin(),
                         [&](const std::string& name) { return series_number(name); });
  // In the order of the table's key, each row goes onto the page of the one before.
  std::ranges::sort(table.rows, {}, [&](const HistoryTable::Row& row) {
    return std::pair{runs[row.run], series[row.series]};
  });
  Database::Statement insert(database_, "INSERT OR IGNORE INTO points VALUES (?, ?, ?, NULL, NULL, 0)");
  Database::Statement stored(database_, "SELECT total FROM points WHERE run = ? AND series = ?");
  std::size_t added = 0;
  for (const HistoryTable::Row& row : table.rows) {
    insert.with({runs[row.run], series[row.series], row.seconds}).next();
    added += database_.changes();
    if (database_.changes() > 0 || !stored.with({runs[row.run], series[row.series]}).next() ||
        stored.real(0) == row.seconds)
      continue;
    throw InputError("{}: series {:?} is already stored with another value for {}; nothing was imported",
                     table.file, table.series[row.series], table.runs[row.run].provenance.started);
  }
  return added;
}

ImportReport Store::import_results(Results results) {
  ImportReport report;
  database_.transact(true, [&] {
    for (const RunRecord& record : results.document.records) report.runs.push_back(import_record(record));
    for (HistoryTable& table : results.tables) report.new_rows.push_back(import_table(table));
    for (const Json& each : results.document.decisions) {
      // Undoing is the only change that a decision can undergo.
      database_.execute(
          "INSERT INTO decisions VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET record = ?2 WHERE ?3",
          {each.at("id"), each, member(each, "undone").is_null() ? 0 : 1});
    }
  });
  return report;
}

std::size_t Store::drop_samples(const std::vector<RunInfo>& runs) {
  std::size_t count = 0;
  database_.transact(true, [&] {
    for (const RunInfo& run : runs)
      count +=
          database_.execute("UPDATE cases SET samples = NULL WHERE run = ? AND samples NOT NULL", {run.id});
  });
  if (count > 0) database_.execute("VACUUM");
  return count;
}

std::vector<RunInfo> Store::runs() {
  std::set<std::string> excluded;
  for (const Json& each : decisions()) {
    if (each["kind"] == "exclude" && member(each, "undone").is_null()) excluded.insert(text_in(each, "run"));
  }
  std::vector<RunInfo> found;
  auto row = database_.query(
      "SELECT number, id, started, machine, suite, branch, commit_id, source, aside, imported FROM runs "
      "ORDER BY julianday(started), ordinal, number");
  while (row.next()) {
    found.push_back({row.integer(0), row.text(1), row.text(2), row.text(3), row.text(4), row.text(5),
                     row.text(6), row.text(7),
                     excluded.contains(row.text(1)) ? std::string(kExcluded) : row.text(8),
                     row.integer(9) != 0});
  }
  if (found.empty()) reject_empty(name_);
  return found;
}

RunRecord Store::load(const RunInfo& run, Samples samples) {
  std::optional<RunRecord> record;
  database_.transact(false, [&] { record = read(run.id, samples); });
  if (!record) throw InputError("{}: there is no run {}", name_, run.id);
  return std::move(*record);
}

Json Store::load_run(const RunInfo& run) {
  auto row = database_.query("SELECT record FROM runs WHERE id = ?", {run.id});
  return row.next() ? Json::parse(row.text(0)) : Json();
}

Json Store::load_case(const RunInfo& run, const std::string& name) {
  auto row = database_.query("SELECT record FROM cases WHERE run = ? AND name = ?", {run.id, name});
  return row.next() ? Json::parse(row.text(0)) : Json();
}

std::vector<Json> Store::newest_probes(const std::string& machine) {
  std::map<std::string, RunInfo> newest;
  auto names =
      database_.query("SELECT name FROM cases WHERE run = ? AND name GLOB 'probe-*' AND status = 'ok'");
  const std::vector<RunInfo> all =
      database_.integer("SELECT count(*) FROM runs") > 0 ? runs() : std::vector<RunInfo>{};
  for (const RunInfo& run : all) {
    // Uncommitted changes to a workload do not move the machine's limits.
    if (run.machine != machine || (!run.aside.empty() && run.aside != "dirty")) continue;
    for (names.with({run.id}); names.next();) newest[names.text(0)] = run;
  }
  std::vector<Json> records;
  for (const RunInfo& run : all) {
    for (const auto& [name, found] : newest) {
      if (found.number == run.number) records.push_back(load_case(run, name));
    }
  }
  return records;
}

std::vector<std::pair<std::string, bool>> Store::list_cases(const RunInfo& run) {
  auto row = run.source == kCsvSource
                 ? database_.query("SELECT name, 0 FROM points JOIN series ON series = number WHERE run = ?",
                                   {run.number})
                 : database_.query("SELECT name, status = 'skipped' FROM cases WHERE run = ?", {run.id});
  std::vector<std::pair<std::string, bool>> found;
  while (row.next()) found.emplace_back(row.text(0), row.integer(1) != 0);
  return found;
}

std::vector<Json> Store::decisions() {
  std::vector<Json> found;
  for (auto row = database_.query("SELECT record FROM decisions ORDER BY rowid"); row.next();)
    found.push_back(Json::parse(row.text(0)));
  return found;
}

std::map<std::int64_t, std::string> Store::series_names() {
  std::map<std::int64_t, std::string> names;
  for (auto row = database_.query("SELECT number, name FROM series"); row.next();)
    names[row.integer(0)] = row.text(1);
  return names;
}

void Store::read_points(const std::vector<RunInfo>& runs,
                        const std::function<void(std::size_t, const StoredPoint&)>& visit) {
  database_.transact(false, [&] {
    Database::Statement row(database_,
                            "SELECT series, version, total, compute, fastest FROM points WHERE run = ?");
    for (std::size_t i = 0; i < runs.size(); ++i) {
      for (row.with({runs[i].number}); row.next();)
        visit(i, {row.integer(0), static_cast<int>(row.integer(1)), row.real(2), row.real(3), row.real(4)});
    }
  });
}

}  // namespace warpmark
