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

}  // namespace

Database::Statement::Statement(const Database& database, const char* sql) : database_(&database) {
  sqlite3_stmt* handle = nullptr;
  database.check(sqlite3_prepare_v2(database.connection_.get(), sql, -1, &handle, nullptr));
  handle_.reset(handle);
}

Database::Statement& Database::Statement::with(std::initializer_list<Json> values) {
  sqlite3_reset(handle_.get());
  int position = 0;
  for (const Json& value : values) database_->check(bind_value(handle_.get(), ++position, value));
  return *this;
}

bool Database::Statement::next() {
  const int status = sqlite3_step(handle_.get());
  if (status != SQLITE_ROW && status != SQLITE_DONE) database_->check(status);
  return status == SQLITE_ROW;
}

std::string Database::Statement::text(int column) const {
  const auto* letters = reinterpret_cast<const char*>(sqlite3_column_text(handle_.get(), column));
  return letters == nullptr ? "" : std::string(letters, sqlite3_column_bytes(handle_.get(), column));
}

Database::Database(const std::filesystem::path& path) : name_(path.string()) {
  constexpr int kBusyMilliseconds = 120'000;
  sqlite3* connection = nullptr;
  // An absolute path cannot be taken for `:memory:` or a URI.
  const int status =
      sqlite3_open_v2(absolute(path).c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(status);
  sqlite3_busy_timeout(connection, kBusyMilliseconds);
}

Database::Statement Database::query(const char* sql, std::initializer_list<Json> values) const {
  Statement statement(*this, sql);
  statement.with(values);
  return statement;
}

int Database::execute(const char* sql, std::initializer_list<Json> values) {  // NOLINT(*-function-const)
  query(sql, values).next();
  return changes();
}

std::int64_t Database::integer(const char* sql, std::initializer_list<Json> values) const {
  Statement statement = query(sql, values);
  return statement.next() ? statement.integer(0) : 0;
}

void Database::transact(bool writes, const std::function<void()>& work) {
  execute(writes ? "BEGIN IMMEDIATE" : "BEGIN");
  try {
    work();
    execute("COMMIT");
  } catch (...) {
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::check(int status) const {
  if (status != SQLITE_OK) throw InputError("{}: {}", name_, sqlite3_errmsg(connection_.get()));
}

}  // namespace warpmark
