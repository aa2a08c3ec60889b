#include "datasets/esri_grid.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "datasets/text_table.hpp"

namespace warpmark::datasets {
namespace {

bool is_keyword(std::string_view field) {
  constexpr std::array<std::string_view, 10> kWords{"ncols",     "nrows",       "xllcorner", "yllcorner",
                                                    "xllcenter", "yllcenter",   "cellsize",  "dx",
                                                    "dy",        "nodata_value"};
  return std::ranges::count(kWords, lower_case(field)) > 0;
}

/// Moves to the header, past a few lines of title.
bool find_header(TextTable& table) {
  constexpr int kMostTitles = 20;
  for (int row = 0; row < kMostTitles && table.next_row(); ++row) {
    if (is_keyword(table.fields()[0])) return true;
  }
  return false;
}

class Header {
 public:
  /// Leaves the table on the first row of values.
  explicit Header(TextTable& table) : table_(table) {
    while (is_keyword(table.fields()[0])) {
      const std::string word = lower_case(table.fields()[0]);
      if (table.fields().size() != 2) table.fail("{} takes one number", word);
      // GDAL writes `nan` here for a raster of floats. A cell that holds it is refused as it is.
      const bool is_nan = word == "nodata_value" && std::isnan(parse_real(table.fields()[1]).value_or(0));
      if (!entries_.emplace(word, Entry{is_nan ? NAN : table.real(1, word), table.line()}).second)
        table.fail("{} is given twice", word);
      if (!table.next_row()) table.fail("the grid has no values");
    }
  }

  [[nodiscard]] bool has(const char* word) const { return entries_.contains(word); }

  /// Of `word`, or else of `other`.
  [[nodiscard]] double value(const char* word, const char* other = "") const {
    return entry(word, other).value;
  }

  [[nodiscard]] double length(const char* other) const {
    const Entry& size = entry("cellsize", other);
    if (size.value <= 0) table_.fail_at(size.line, "the size of a cell must be positive");
    return size.value;
  }

  [[nodiscard]] std::size_t count(const char* word, std::size_t most) const {
    const Entry& count = entry(word, "");
    if (count.value < 2 || count.value > static_cast<double>(most) ||
        count.value != std::floor(count.value)) {
      table_.fail_at(count.line, fmt::format("{} must be a whole number from 2 to {}", word, most));
    }
    return static_cast<std::size_t>(count.value);
  }

 private:
  struct Entry {
    double value;
    std::string_view line;
  };

  [[nodiscard]] const Entry& entry(const char* word, const char* other) const {
    const auto found = entries_.find(has(word) ? word : other);
    if (found == entries_.end())
      table_.fail("expected {} in the header, not {}", word, excerpt(table_.fields()[0]));
    return found->second;
  }

  TextTable& table_;
  std::map<std::string, Entry> entries_;
};

}  // namespace

double EsriGrid::at(double east, double north) const {
  const std::size_t column = std::min(static_cast<std::size_t>(east), columns - 2);
  const std::size_t row = std::min(static_cast<std::size_t>(north), rows - 2);
  const auto along = [&](std::size_t from_south) {
    const double* const west = &values[(rows - 1 - from_south) * columns + column];
    return std::lerp(west[0], west[1], east - static_cast<double>(column));
  };
  return std::lerp(along(row), along(row + 1), north - static_cast<double>(row));
}

bool is_esri_grid(const std::filesystem::path& path) {
  TextTable table(path);
  return find_header(table);
}

EsriGrid read_esri_grid(const std::filesystem::path& path) {
  TextTable table(path);
  if (!find_header(table)) throw InputError("{}: an ESRI ASCII grid starts with ncols", path.string());
  const Header header(table);
  EsriGrid grid{.columns = header.count("ncols", kMostFields - 1),
                .rows = header.count("nrows", TriangleMesh::kMostTriangles),
                .origin = {header.value("xllcorner", "xllcenter"), header.value("yllcorner", "yllcenter")},
                .names_corner = header.has("xllcorner"),
                .spacing = {header.length("dx"), header.length("dy")},
                .values = {}};
  constexpr double kUsualMissing = -9999;
  const double missing = header.has("nodata_value") ? header.value("nodata_value") : kUsualMissing;
  const std::size_t cells = grid.columns * grid.rows;
  if (cells > file_size(path) / 2)
    table.fail("the file is too short for {} x {} values", grid.columns, grid.rows);
  grid.values.reserve(cells);

  // The format lets rows wrap. Where the first does not, none may, or a missing value would shear the grid.
  const bool is_row_by_line = table.fields().size() == grid.columns;
  do {
    const std::size_t width = table.fields().size();
    if (is_row_by_line && width != grid.columns)
      table.fail("this row has {} values, but ncols is {}", width, grid.columns);
    if (grid.values.size() + width > cells)
      table.fail("more values than the {} x {} of the header", grid.columns, grid.rows);
    for (std::size_t field = 0; field < width; ++field) {
      const double value = table.real(field, "an elevation");
      if (value == missing) {
        table.fail("row {}, column {} is NODATA ({}); fill the gaps or crop the grid",
                   grid.values.size() / grid.columns + 1, grid.values.size() % grid.columns + 1,
                   table.fields()[field]);
      }
      grid.values.push_back(value);
    }
  } while (table.next_row());
  if (grid.values.size() < cells)
    table.fail("the grid ends after {} of its {} values", grid.values.size(), cells);
  table.check_decimal_marks();
  return grid;
}

}  // namespace warpmark::datasets
