// The little of SQLite that the store needs, with RAII. Errors are `InputError`s that name the file.
#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "harness/json.hpp"

namespace warpmark {

class Database {
 public:
  explicit Database(const std::filesystem::path& path);

  /// A statement that can run many times.
  class Statement {
   public:
    Statement(const Database& database, const char* sql);

    /// Starts it afresh. Values are null, numbers or strings; any other is bound as JSON text.
    Statement& with(std::initializer_list<Json> values);
    /// Runs up to the next row. Returns false once there is none.
    bool next();

    /// A null is 0, or empty.
    [[nodiscard]] std::int64_t integer(int column) const {
      return sqlite3_column_int64(handle_.get(), column);
    }
    [[nodiscard]] double real(int column) const { return sqlite3_column_double(handle_.get(), column); }
    [[nodiscard]] std::string text(int column) const;

   private:
    const Database* database_;
    std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)> handle_{nullptr, sqlite3_finalize};
  };

  [[nodiscard]] Statement query(const char* sql, std::initializer_list<Json> values = {}) const;
  /// Returns how many rows it changed.
  int execute(const char* sql, std::initializer_list<Json> values = {});
  /// The first value of the first row, or 0.
  [[nodiscard]] std::int64_t integer(const char* sql, std::initializer_list<Json> values = {}) const;
  [[nodiscard]] int changes() const { return sqlite3_changes(connection_.get()); }

  /// All of `work`, or none of it. A writer takes its lock first, so that two never deadlock.
  void transact(bool writes, const std::function<void()>& work);

 private:
  void check(int status) const;

  std::string name_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
};

}  // namespace warpmark
