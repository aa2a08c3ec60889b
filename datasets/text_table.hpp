// Reads rows of numbers from text as people save it: any line ends, a byte-order mark, blank rows, quotes,
// spaces, tabs, commas, semicolons or bars between the fields, and decimal commas.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/mapped_file.hpp"

namespace warpmark::datasets {

class TextTable {
 public:
  explicit TextTable(const std::filesystem::path& path);

  /// Moves to the next row that is not blank. Returns false at the end of the file.
  bool next_row();

  [[nodiscard]] std::string_view line() const { return line_; }
  /// Never empty, and no field is: a missing cell shows as a short row.
  [[nodiscard]] std::span<const std::string_view> fields() const { return fields_; }
  [[nodiscard]] bool is_comment() const { return fields_[0][0] == '#' || fields_[0][0] == '%'; }

  // These throw an error that names the place and says that the field should be `what`.
  [[nodiscard]] std::int64_t integer(std::size_t field, std::string_view what) const;
  [[nodiscard]] double real(std::size_t field, std::string_view what);

  /// Throws if the file has numbers such as 1,234 and none that shows what its commas mean.
  void check_commas() const;

  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    fail_at(line_number_, fmt::format(format, std::forward<Arguments>(arguments)...));
  }

 private:
  [[noreturn]] void fail_at(std::size_t line, std::string_view message) const;
  void split();

  std::filesystem::path path_;
  MappedFile file_;
  std::string_view rest_;
  std::string_view line_;
  std::size_t line_number_ = 0;
  std::vector<std::string_view> fields_;
  std::size_t ambiguous_line_ = 0;
  std::string_view ambiguous_number_;
  bool has_decimal_commas_ = false;
};

std::optional<double> parse_real(std::string_view text);
std::string lower_case(std::string_view text);
/// The start of a user's text, fit to be quoted in a message.
std::string excerpt(std::string_view text);

}  // namespace warpmark::datasets
