#pragma once

#include <fmt/compile.h>

#include <filesystem>
#include <optional>
#include <string_view>

#include "kernels/runtime/descriptor.hpp"

namespace warpmark {

/// A file that takes its name only once it is complete, so a failure never replaces a good one with half of
/// another. Devices and pipes are written directly.
class OutputFile {
 public:
  /// Throws an `InputError` at once if the place cannot be written.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// `format` is an `FMT_COMPILE` string.
  void print(const auto& format, const auto&... arguments) {
    fmt::format_to(fmt::appender(pending_), format, arguments...);
    if (pending_.size() > kFlushBytes) flush();
  }

  void write(std::string_view bytes);
  /// Replaces the first bytes, for a header whose counts are known only at the end.
  void rewrite_start(std::string_view bytes);

  void flush();
  void commit();

 private:
  static constexpr std::size_t kFlushBytes = std::size_t{1} << 20;

  void send(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_;
  bool is_nameless_ = false;
  Descriptor file_;
  fmt::memory_buffer pending_;
};

/// A user's text as one CSV cell, which no spreadsheet takes for a formula.
std::string csv_cell(std::string_view text);

/// Refuses an output that would replace a file that the command reads.
void require_different_files(const std::filesystem::path& output, const std::filesystem::path& source);
void require_distinct_outputs(std::initializer_list<std::optional<std::filesystem::path>> outputs);

}  // namespace warpmark
