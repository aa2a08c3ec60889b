#include "datasets/number_table.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "datasets/text_table.hpp"

namespace warpmark::datasets {
namespace {

/// How many rows are looked at to find the separator and the header.
constexpr std::size_t kSampledRows = 100;

/// Spreadsheets' errors, such as #N/A, are cells and not comments.
bool is_comment(const TextTable& row) {
  const std::string_view first = row.fields()[0];
  return row.is_comment() && (first.size() < 3 || std::isupper(static_cast<unsigned char>(first[1])) == 0 ||
                              std::islower(static_cast<unsigned char>(first[2])) != 0);
}

/// A word for a missing value belongs to the data, where it will be reported, and not to a header.
bool is_value(std::string_view cell) {
  constexpr std::array<std::string_view, 5> kMissing{"na", "n/a", "#n/a", "null", "none"};
  return parse_real(cell) || std::ranges::count(kMissing, lower_case(cell)) > 0;
}

struct SampledRow {
  explicit SampledRow(const TextTable& row)
      : place(row),
        width(row.fields().size()),
        filled(width - std::ranges::count(row.fields(), std::string_view())),
        values(is_comment(row) ? 0 : std::ranges::count_if(row.fields(), is_value)) {}

  TextTable place;
  std::size_t width;
  std::size_t filled;
  std::size_t values;
};

using Sample = std::vector<SampledRow>;

/// The first rows, under the separator that turns the largest share of their cells into numbers.
Sample sample_rows(const TextTable& start) {
  Sample best;
  double best_score = -1;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    TextTable table = start;
    table.use_separator(separator);
    Sample sample;
    double score = 0;
    for (std::size_t rows = 0; rows < kSampledRows && table.next_row(); rows += is_comment(table) ? 0 : 1) {
      // Of many comments only the last can be a header.
      if (!sample.empty() && is_comment(table) && is_comment(sample.back().place)) sample.pop_back();
      const SampledRow& row = sample.emplace_back(table);
      // The larger weight of a row with several cells makes 1,5 two numbers; it is one only if rows say so.
      const double weight = row.width > 1 ? 1 : 0.01;
      if (row.values > 0) score += weight * static_cast<double>(row.values) / static_cast<double>(row.filled);
    }
    if (score > best_score) {
      best_score = score;
      best = std::move(sample);
    }
  }
  return best;
}

std::vector<std::string> words_of(const TextTable& row) {
  std::vector<std::string> words(row.fields().begin(), row.fields().end());
  if (!is_comment(row)) return words;
  words[0].erase(0, words[0].find_first_not_of("#% "));
  if (words[0].empty()) words.erase(words.begin());
  return words;
}

/// What pandas writes above columns that have no names, told from data by the row below.
bool counts_columns(const SampledRow& row, const SampledRow& below) {
  std::vector<std::string> words = words_of(row.place);
  if (words[0].empty()) words.erase(words.begin());
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i] != std::to_string(i)) return false;
  }
  const auto is_whole = [](std::string_view cell) {
    return cell.find_first_of(".,") == std::string_view::npos;
  };
  return row.filled < row.width || (row.width >= 3 && std::ranges::none_of(below.place.fields(), is_whole));
}

/// Where the data starts, and what its columns are called; those without a name have an empty one.
struct Outline {
  TextTable first_row;
  std::vector<std::string> names;
};

Outline find_outline(const std::filesystem::path& path, const Sample& sample) {
  const auto most_values = std::ranges::max_element(sample, {}, &SampledRow::values);
  if (most_values == sample.end() || most_values->values == 0) {
    throw InputError("{}: no rows of numbers found", path.string());
  }
  const auto plain =
      std::ranges::find_if(sample, [](const SampledRow& row) { return row.values == row.filled; });
  if (sample.end() - plain >= 2 && counts_columns(plain[0], plain[1])) {
    return {plain[1].place, words_of(plain->place)};
  }
  // Rows between the header and the first plain one are damaged data, which must not pass for titles.
  const std::size_t width = most_values->width;
  const auto data = std::min(plain, most_values);
  for (auto row = data; row-- != sample.begin();) {
    if (row->values > 0) continue;
    std::vector<std::string> names = words_of(row->place);
    // R gives its quoted row labels no place in the header.
    if (names.size() + 1 == width && row->place.line().starts_with('"') &&
        data->place.line().starts_with('"')) {
      names.emplace(names.begin());
    }
    const bool is_spaced = row->place.separator() == ' ' || is_comment(row->place);
    if (names.size() == width || (names.size() > 1 && !is_spaced)) return {row[1].place, std::move(names)};
  }
  const auto first = std::find_if(sample.begin(), data, [&](const SampledRow& row) {
    return 2 * row.values > row.filled || (row.values > 0 && row.width == width);
  });
  return {first->place, std::vector<std::string>(width)};
}

/// The description that opens a NIST file holds numbers too. The last line that starts so is the header.
Outline find_nist_outline(TextTable table) {
  table.use_separator(' ');
  while (table.next_row()) {
    if (table.fields().size() < 2 || table.fields()[0] != "Data:" || table.fields()[1] != "y") continue;
    std::vector<std::string> names(table.fields().begin() + 1, table.fields().end());
    if (table.next_row()) return {table, std::move(names)};
  }
  table.fail("this NIST file has no data under a `Data: y ...` line");
}

std::string numbered(std::size_t column) { return fmt::format("column {}", column + 1); }

}  // namespace

NumberTable::NumberTable(const std::filesystem::path& path) {
  is_npy(path) ? read_array(path) : read_text(path);
}

void NumberTable::read_array(const std::filesystem::path& path) {
  const Shape& shape = array_.emplace(path).shape();
  if (shape.empty() || shape.size() > 2 || (shape.size() == 2 && shape[1] >= kMostFields)) {
    throw InputError("{}: a table has one or two axes and under {} columns, but the array is {}",
                     path.string(), kMostFields, shape_text(shape));
  }
  array_->require_finite();
  rows_ = shape[0];
  while (columns() < array_->size() / rows_) names_.push_back(numbered(columns()));
}

void NumberTable::read_text(const std::filesystem::path& path) {
  const TextTable start(path);
  TextTable opening = start;
  is_nist_ = opening.next_row() && opening.line().starts_with("NIST/ITL StRD");
  Outline outline = is_nist_ ? find_nist_outline(start) : find_outline(path, sample_rows(start));
  TextTable& table = outline.first_row;
  const std::size_t width = outline.names.size();
  if (width >= kMostFields) table.fail("a table must have under {} columns", kMostFields);

  const auto named = std::ranges::find_if_not(outline.names, &std::string::empty);
  const std::size_t labels = named == outline.names.end() ? 0 : named - outline.names.begin();
  std::vector<std::string> places;
  for (std::size_t i = labels; i < width; ++i) {
    const std::string& name = outline.names[i];
    names_.push_back(name.empty() ? numbered(i - labels) : name);
    places.push_back(name.empty() ? numbered(i) : fmt::format("{} ({})", numbered(i), excerpt(name)));
  }

  cells_.reserve(
      std::min(table.estimate_lines_left() * columns(), static_cast<std::size_t>(file_size(path))));
  table.read_rest<std::vector<double>>(
      [&](TextTable& row, std::vector<double>& cells) {
        if (is_comment(row)) return;
        const std::size_t found = row.fields().size();
        if (found > width) row.fail("this row has {} cells, but the table has {} columns", found, width);
        for (std::size_t i = labels; i < found; ++i) cells.push_back(row.real(i, places[i - labels]));
        if (found < width) row.fail("{} is empty", places[std::max(found, labels) - labels]);
      },
      [&](const std::vector<double>& cells) { cells_.insert(cells_.end(), cells.begin(), cells.end()); });
  table.check_decimal_marks();
  rows_ = cells_.size() / columns();
}

void NumberTable::copy_to(std::span<double> cells, std::size_t first_row) const {
  if (array_) return array_->read(cells, first_row);
  std::ranges::copy(std::span(cells_).subspan(first_row * columns(), cells.size()), cells.begin());
}

}  // namespace warpmark::datasets
