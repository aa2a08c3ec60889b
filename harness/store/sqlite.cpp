#include "harness/store/sqlite.hpp"

#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

int bind_value(sqlite3_stmt* statement, int position, const Json& value) {
  if (value.is_null()) return sqlite3_bind_null(statement, position);
  if (value.is_number_float()) return sqlite3_bind_double(statement, position, value.get<double>());
  if (value.is_number()) return sqlite3_bind_int64(statement, position, value.get<sqlite3_int64>());
  const std::string text = value.is_string() ? value.get<std::string>() : to_text(value);
  return sqlite3_bind_text64(statement, position, text.data(), text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
}

Json column_value(sqlite3_stmt* statement, int column) {
  switch (sqlite3_column_type(statement, column)) {
    case SQLITE_NULL:
      return nullptr;
    case SQLITE_INTEGER:
      return sqlite3_column_int64(statement, column);
    case SQLITE_FLOAT:
      return sqlite3_column_double(statement, column);
    default:
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, column));
      return std::string(text, sqlite3_column_bytes(statement, column));
  }
}

}  // namespace

Database::Database(const std::filesystem::path& path) : name_(path.string()) {
  constexpr int kBusyMilliseconds = 120'000;
  sqlite3* connection = nullptr;
  // An absolute path cannot be taken for `:memory:` or a URI.
  const int status = sqlite3_open(absolute(path).c_str(), &connection);
  connection_.reset(connection);
  check(status);
  sqlite3_busy_timeout(connection, kBusyMilliseconds);
}

std::vector<Database::Row> Database::query(const char* sql, const Row& values) {
  sqlite3_stmt* statement = nullptr;
  check(sqlite3_prepare_v2(connection_.get(), sql, -1, &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> owner(statement, sqlite3_finalize);
  for (int i = 0; i < std::ssize(values); ++i) check(bind_value(statement, i + 1, values[i]));

  std::vector<Row> rows;
  int status = SQLITE_OK;
  while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
    Row& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement); ++i) row.push_back(column_value(statement, i));
  }
  if (status != SQLITE_DONE) check(status);
  return rows;
}

void Database::transact(bool writes, const std::function<void()>& work) {
  query(writes ? "BEGIN IMMEDIATE" : "BEGIN");
  try {
    work();
    query("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::check(int status) const {
  if (status != SQLITE_OK) throw InputError("{}: {}", name_, sqlite3_errmsg(connection_.get()));
}

}  // namespace warpmark
