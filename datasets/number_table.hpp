// A table of finite numbers: CSV or its kin, a NIST StRD data file, or a .npy array of one or two axes.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "datasets/npy.hpp"

namespace warpmark::datasets {

class NumberTable {
 public:
  /// Checks every cell. The table has at least one row and one column.
  explicit NumberTable(const std::filesystem::path& path);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return names_.size(); }
  /// From the header, or else `column 1` and so on. Unnamed columns that come before the named ones hold row
  /// labels, and are not part of the table.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Where files of this kind put the response: first in NIST's, last in all others.
  [[nodiscard]] std::size_t response_column() const { return is_nist_ ? 0 : columns() - 1; }

  /// Fills `cells` with whole rows, from `first_row` on.
  void copy_to(std::span<double> cells, std::size_t first_row = 0) const;

 private:
  void read_array(const std::filesystem::path& path);
  void read_text(const std::filesystem::path& path);

  std::size_t rows_ = 0;
  std::vector<std::string> names_;
  bool is_nist_ = false;
  std::optional<NpyFile> array_;
  std::vector<double> cells_;
};

}  // namespace warpmark::datasets
