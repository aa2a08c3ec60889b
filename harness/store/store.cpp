#include "harness/store/store.hpp"

#include <algorithm>
#include <fstream>
#include <map>

#include "harness/names.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

constexpr int kStoreFormat = 1;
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
  database.query(
      "CREATE TABLE runs (id TEXT PRIMARY KEY, started TEXT NOT NULL, suite TEXT, machine TEXT, "
      "commit_id TEXT, record TEXT NOT NULL)");
  // The samples come last, so that queries on the other columns need not read them.
  database.query(
      "CREATE TABLE cases (run TEXT NOT NULL REFERENCES runs, name TEXT NOT NULL, status TEXT NOT NULL, "
      "total REAL, compute REAL, record TEXT NOT NULL, samples TEXT, PRIMARY KEY (run, name))");
  database.query(fmt::format("PRAGMA application_id = {}", big_endian(kApplicationId)).c_str());
  database.query(fmt::format("PRAGMA user_version = {}", kStoreFormat).c_str());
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

/// Ignores the order of keys and of cases.
bool same_content(const RunRecord& first, const RunRecord& second) {
  const auto canonical = [](const RunRecord& record) {
    nlohmann::json content{{"run", nlohmann::json(record.run)}};
    for (const Json& each : record.cases)
      content["cases"][plain_text(each.at("name"))] = nlohmann::json(each);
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
  database_.transact(create, [&] {
    const auto pragma = [&](const char* sql) { return database_.query(sql).at(0).at(0).get<std::int64_t>(); };
    if (create && pragma("SELECT count(*) FROM sqlite_master") == 0 && pragma("PRAGMA application_id") == 0) {
      create_tables(database_);
    }
    require_known_format(path, pragma("PRAGMA application_id"), pragma("PRAGMA user_version"));
  });
}

void Store::write(const RunRecord& record) {
  const Json& run = record.run;
  database_.query(
      "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (id) DO UPDATE SET record = ?6 WHERE "
      "record != ?6",
      {run.at("id"), run.at("started"), member(run, "suite"), member(run, "machine", "name"),
       member(run, "commit"), run});
  for (Json each : record.cases) {
    const Json samples = member(each, "samples");
    if (!samples.is_null()) each.erase("samples");
    database_.query(
        "INSERT INTO cases VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (run, name) DO UPDATE "
        "SET status = ?3, total = ?4, compute = ?5, record = ?6, samples = ?7 WHERE record != ?6",
        {run.at("id"), each.at("name"), each.at("status"), member(each, "seconds", "total"),
         member(each, "seconds", "compute"), each, samples});
  }
}

std::optional<RunRecord> Store::read(const std::string& id) {
  const auto runs = database_.query("SELECT record FROM runs WHERE id = ?", {id});
  if (runs.empty()) return std::nullopt;
  RunRecord record{Json::parse(plain_text(runs[0][0])), {}};
  for (const auto& row :
       database_.query("SELECT record, samples FROM cases WHERE run = ? ORDER BY rowid", {id})) {
    Json& each = record.cases.emplace_back(Json::parse(plain_text(row[0])));
    if (!row[1].is_null()) each["samples"] = Json::parse(plain_text(row[1]));
  }
  sort_as_planned(record);
  return record;
}

void Store::save(const RunRecord& record) {
  database_.transact(true, [&] { write(record); });
}

std::vector<Imported> Store::import_runs(const std::vector<RunRecord>& records) {
  std::vector<Imported> outcomes;
  database_.transact(true, [&] {
    for (const RunRecord& record : records) {
      const std::string id = record.run.at("id");
      const std::optional<RunRecord> stored = read(id);
      if (!stored || (is_unfinished(*stored) && progress_of(*stored) < progress_of(record))) {
        write(record);
        outcomes.push_back(stored ? Imported::completed : Imported::added);
      } else if (is_unfinished(record) || same_content(*stored, record)) {
        outcomes.push_back(Imported::already_stored);
      } else {
        throw InputError("{}: run {} is already stored with other contents; nothing was imported", name_, id);
      }
    }
  });
  return outcomes;
}

std::vector<std::string> Store::run_ids() {
  std::vector<std::string> ids;
  for (const auto& row : database_.query("SELECT id FROM runs ORDER BY julianday(started), rowid")) {
    ids.push_back(row[0]);
  }
  if (ids.empty()) reject_empty(name_);
  return ids;
}

std::string Store::resolve(const std::string& name) {
  Names ids = run_ids();
  if (name == "latest") return ids.back();
  if (std::ranges::find(ids, name) != ids.end()) return name;
  std::erase_if(ids, [&](const std::string& id) { return !id.starts_with(name); });
  if (ids.size() != 1)
    throw InputError("{}: {} runs have an id that starts with '{}'", name_, ids.size(), name);
  return ids[0];
}

RunRecord Store::load(const std::string& id) {
  std::optional<RunRecord> record;
  database_.transact(false, [&] { record = read(id); });
  if (!record) throw InputError("{}: there is no run {}", name_, id);
  return std::move(*record);
}

}  // namespace warpmark
