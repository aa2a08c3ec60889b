// Reads rows of numbers from text as people save it: any line ends, a byte-order mark, blank rows, quotes,
// spaces, tabs, commas, semicolons or bars between the fields, and decimal commas.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/mapped_file.hpp"

namespace warpmark::datasets {

/// A copy keeps its own place in the same file.
class TextTable {
 public:
  explicit TextTable(const std::filesystem::path& path);

  /// From here on only `separator` parts fields; a space stands for any run of blanks. Empty fields are then
  /// kept, except at the end of a row. Until this is called any separator will do, and no field is empty.
  void use_separator(char separator) { separator_ = separator; }
  [[nodiscard]] char separator() const { return separator_; }

  /// Moves to the next row that is not blank. Returns false at the end of the file.
  bool next_row();

  /// Reads the current row and all after it, in parallel pieces. `read_row(table, part)` adds a row to its
  /// piece's `Part`, and `merge(part)` gets the parts in order. The first error in the file is the one
  /// thrown.
  template <class Part>
  void read_rest(auto&& read_row, auto&& merge) {
    read_pieces([&](TextTable& piece) {
      Part part{};
      while (piece.next_row()) read_row(piece, part);
      return [&merge, part = std::move(part)] { merge(part); };
    });
  }
  /// From samples, and on the high side, for reserving memory.
  [[nodiscard]] std::size_t estimate_lines_left() const;

  [[nodiscard]] std::string_view line() const { return line_; }
  /// Never empty.
  [[nodiscard]] std::span<const std::string_view> fields() const { return fields_; }
  [[nodiscard]] bool is_comment() const { return fields_[0].starts_with('#') || fields_[0].starts_with('%'); }

  // These throw an error that names the place and says that the field should be `what`.
  [[nodiscard]] std::int64_t integer(std::size_t field, std::string_view what) const;
  [[nodiscard]] double real(std::size_t field, std::string_view what);

  /// Throws if the file has numbers such as 1,234 and leaves open what their marks mean.
  void check_decimal_marks() const;

  template <class... Arguments>
  [[noreturn]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) const {
    fail_at(line_, fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  /// `place` is a part of the file's text.
  [[noreturn]] void fail_at(std::string_view place, std::string_view message) const;

 private:
  /// The first numbers of the file that could be read in two ways, and what shows which is meant.
  struct Marks {
    std::string_view doubtful_comma;
    std::string_view doubtful_point;
    bool has_decimal_commas = false;

    void add(const Marks& later);
  };

  /// `read_piece` returns the step that merges what it read.
  void read_pieces(const std::function<std::function<void()>(TextTable&)>& read_piece);
  void split_at_any_separator();
  void split_at_one_separator();
  double unusual_real(std::string_view text, std::string_view what);

  std::filesystem::path path_;
  MappedFile file_;
  std::string_view rest_;
  std::string_view line_;
  char separator_ = 0;
  std::vector<std::string_view> fields_;
  Marks marks_;
};

/// Takes a decimal point or a decimal comma.
std::optional<double> parse_real(std::string_view text);
std::string lower_case(std::string_view text);
/// The start of a user's text, fit to be quoted in a message.
std::string excerpt(std::string_view text);

/// Bounds the memory that one endless line can take. A longer row is cut off there.
inline constexpr std::size_t kMostFields = 1 << 16;

}  // namespace warpmark::datasets
