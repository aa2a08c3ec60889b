// The little of SQLite that the store needs, with RAII. Errors are `InputError`s that name the file.
#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "harness/json.hpp"

namespace warpmark {

class Database {
 public:
  using Row = std::vector<Json>;

  explicit Database(const std::filesystem::path& path);

  /// Runs one statement. Values and results are null, numbers or strings; other values are bound as JSON
  /// text.
  std::vector<Row> query(const char* sql, const Row& values = {});

  /// All of `work`, or none of it. A writer takes its lock first, so that two never deadlock.
  void transact(bool writes, const std::function<void()>& work);

 private:
  void check(int status) const;

  std::string name_;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> connection_{nullptr, sqlite3_close};
};

}  // namespace warpmark
