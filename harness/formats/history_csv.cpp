#include "harness/formats/history_csv.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <tuple>
#include <unordered_map>

#include "datasets/text_table.hpp"
#include "harness/formats/dates.hpp"
#include "harness/formats/output_file.hpp"

namespace warpmark {
namespace {

using datasets::TextTable;

enum Column : std::uint8_t { kSeries, kDate, kValue, kCommit, kMachine, kSuite, kBranch, kAside, kColumns };
constexpr std::array<std::string_view, kColumns> kColumnNames{"series",  "date",  "value",  "commit",
                                                              "machine", "suite", "branch", "aside"};
constexpr std::size_t kAbsent = -1;

/// Undoes `csv_cell`.
std::string text_of(std::string_view cell) {
  if (cell.size() > 1 && cell[0] == '\'' && cell.find_first_of("=+-@\t", 1) == 1) cell.remove_prefix(1);
  std::string text;
  for (std::size_t i = 0; i < cell.size(); i += cell.substr(i, 2) == "\"\"" ? 2 : 1) text += cell[i];
  return valid_utf8(text);
}

/// Numbers the different texts of a column as they first appear.
struct Dictionary {
  std::uint32_t number_of(std::string_view text) {
    if (!texts.empty() && texts[last] == text) return last;
    const auto [entry, is_new] = numbers.try_emplace(text, texts.size());
    if (is_new) texts.push_back(text);
    return last = entry->second;
  }

  std::vector<std::string_view> texts;
  std::unordered_map<std::string_view, std::uint32_t> numbers;
  std::uint32_t last = 0;
};

class HistoryReader {
 public:
  HistoryReader(const std::filesystem::path& path, const Provenance& defaults, double unit)
      : table_(path), defaults_(defaults), unit_(unit), found_{.file = path.string()} {}

  HistoryTable read() && {
    find_header();
    while (table_.next_row()) read_row();
    table_.check_decimal_marks();
    if (found_.rows.empty()) table_.fail("no row has a time above zero");
    for (const std::string_view name : series_.texts) found_.series.push_back(text_of(name));
    make_runs(read_dates());
    return std::move(found_);
  }

 private:
  /// The texts of a row's date, commit, machine, suite and branch, by number. `Row::run` refers to one at
  /// first.
  using Occasion = std::array<std::uint32_t, 5>;

  void find_header() {
    constexpr int kMostTitles = 20;
    for (const char separator : {',', ';', '\t', '|', ' '}) {
      TextTable row = table_;
      row.use_separator(separator);
      for (int titles = 0; titles <= kMostTitles && row.next_row(); ++titles) {
        columns_.fill(kAbsent);
        width_ = row.fields().size();
        for (std::size_t i = width_; i-- > 0;) {
          const auto* const name = std::ranges::find(kColumnNames, datasets::lower_case(row.fields()[i]));
          if (name != kColumnNames.end()) columns_[name - kColumnNames.begin()] = i;
        }
        if (std::max({columns_[kSeries], columns_[kDate], columns_[kValue]}) == kAbsent) continue;
        table_ = row;
        return;
      }
    }
    table_.fail("expected JSON, or CSV whose header names the columns series, date, commit and value");
  }

  [[nodiscard]] std::string_view cell(Column column) const {
    return columns_[column] < table_.fields().size() ? table_.fields()[columns_[column]] : "";
  }

  void read_row() {
    constexpr std::array<std::string_view, 8> kMissing{"", "nan", "na", "n/a", "#n/a", "null", "none", "inf"};
    if (table_.is_comment() && table_.fields().size() == 1) return;
    if (table_.fields().size() > width_)
      table_.fail("this row has {} cells, but the header has {}", table_.fields().size(), width_);
    if (table_.fields().back().starts_with('"') && std::ranges::count(table_.line(), '"') % 2 != 0) {
      table_.fail("a quote is not closed; a cell cannot hold a line break");
    }
    if (cell(kSeries).empty()) table_.fail("the series has no name");
    if (cell(kDate).empty()) table_.fail("the date is missing");
    const std::string_view value = cell(kValue);
    const bool is_missing =
        value.size() <= 4 && std::ranges::count(kMissing, datasets::lower_case(value)) > 0;
    const double seconds = is_missing ? 0 : unit_ * table_.real(columns_[kValue], "the value");
    if (seconds <= 0 || !cell(kAside).empty()) {
      ++found_.left_out;
      return;
    }
    const Occasion occasion{dates_.number_of(cell(kDate)), commits_.number_of(cell(kCommit)),
                            scopes_[0].number_of(cell(kMachine)), scopes_[1].number_of(cell(kSuite)),
                            scopes_[2].number_of(cell(kBranch))};
    const auto [entry, is_new] = occasion_numbers_.try_emplace(occasion, occasions_.size());
    if (is_new) occasions_.push_back(occasion);
    found_.rows.push_back({entry->second, series_.number_of(cell(kSeries)), seconds});
  }

  /// One date such as 31/01/2024 shows how the file spells all the others.
  [[nodiscard]] std::vector<Time> read_dates() const {
    std::array<std::vector<Time>, 2> times;
    for (const std::string_view text : dates_.texts) {
      const DateReadings readings = read_date(text);
      const std::size_t count = std::max(times[0].size(), times[1].size());
      if (readings.day_first && times[0].size() == count) times[0].push_back(*readings.day_first);
      if (readings.month_first && times[1].size() == count) times[1].push_back(*readings.month_first);
      if (std::max(times[0].size(), times[1].size()) > count) continue;
      table_.fail_at(
          text,
          fmt::format("{} is not a date in the file's spelling; write 2024-01-31 or 2024-01-31T03:00:00Z",
                      datasets::excerpt(text)));
    }
    if (times[0].size() != times[1].size() || times[0] == times[1])
      return times[times[0].size() < times[1].size() ? 1 : 0];
    const std::string_view text =
        dates_.texts[std::ranges::mismatch(times[0], times[1]).in1 - times[0].begin()];
    table_.fail_at(text,
                   fmt::format("in {} either the day or the month could be first; write dates as 2024-01-31",
                               datasets::excerpt(text)));
  }

  void make_runs(const std::vector<Time>& times) {
    std::vector<HistoryTable::Row>& rows = found_.rows;
    const auto moment = [&](const HistoryTable::Row& row) {
      const Occasion& occasion = occasions_[row.run];
      return std::tuple(row.series, occasion[2], occasion[3], occasion[4], times[occasion[0]]);
    };
    if (!std::ranges::is_sorted(rows, {}, moment)) std::ranges::stable_sort(rows, {}, moment);
    std::vector<std::vector<std::uint32_t>> runs_of(occasions_.size());
    decltype(moment(rows[0])) last{};
    std::uint32_t ordinal = 0;
    for (HistoryTable::Row& row : rows) {
      ordinal = std::exchange(last, moment(row)) == moment(row) ? ordinal + 1 : 0;
      constexpr std::uint32_t kNone = -1;
      std::vector<std::uint32_t>& runs = runs_of[row.run];
      // Ordinals rise along a series, so an occasion's runs are few, or in order.
      auto run = std::ranges::lower_bound(runs, ordinal, {},
                                          [&](std::uint32_t each) { return found_.runs[each].ordinal; });
      if (run == runs.end() || found_.runs[*run].ordinal != ordinal) run = runs.insert(run, kNone);
      if (*run == kNone) {
        *run = found_.runs.size();
        found_.runs.push_back({provenance_of(occasions_[row.run], times), ordinal});
      }
      row.run = *run;
    }
  }

  [[nodiscard]] Provenance provenance_of(const Occasion& occasion, const std::vector<Time>& times) const {
    const auto text_or = [](const Dictionary& column, std::uint32_t number, const std::string& fallback) {
      return column.texts[number].empty() ? fallback : text_of(column.texts[number]);
    };
    return {text_or(scopes_[0], occasion[2], defaults_.machine),
            text_or(scopes_[1], occasion[3], defaults_.suite),
            text_or(scopes_[2], occasion[4], defaults_.branch), text_or(commits_, occasion[1], ""),
            format_time(times[occasion[0]])};
  }

  TextTable table_;
  const Provenance& defaults_;
  double unit_;
  std::array<std::size_t, kColumns> columns_{};
  std::size_t width_ = 0;
  Dictionary series_;
  Dictionary dates_;
  Dictionary commits_;
  std::array<Dictionary, 3> scopes_;
  std::vector<Occasion> occasions_;
  std::map<Occasion, std::uint32_t> occasion_numbers_;
  HistoryTable found_;
};

}  // namespace

Json HistoryTable::Run::record() const {
  Json run = foreign_run(kCsvSource, provenance, fmt::format("{} {}", provenance.started, ordinal));
  run["ordinal"] = ordinal;
  return run;
}

HistoryTable read_history_csv(const std::filesystem::path& path, const Provenance& defaults, double unit) {
  return HistoryReader(path, defaults, unit).read();
}

std::string history_csv_rows(const RunRecord& record, const std::string& aside) {
  const auto cell = [](const Json& value) {
    return value.is_null() ? "" : value.is_number() ? value.dump() : csv_cell(plain_text(value));
  };
  const Json& run = record.run;
  std::string rows;
  for (const Json& each : record.cases) {
    const auto seconds = [&](const char* figure) {
      return each["status"] == "ok" ? cell(each["seconds"][figure]) : "";
    };
    rows += fmt::format("{},{},{},{},{},{},{},{},{},{},{}\n", cell(each["name"]), cell(run["started"]),
                        cell(member(run, "commit")), seconds("total"), seconds("compute"),
                        cell(each["status"]), cell(member(run, "machine", "name")),
                        csv_cell(text_in(run, "suite", kNoSuite)), cell(member(run, "branch")),
                        aside.empty() && is_contended(each) ? "contended" : aside, cell(run["id"]));
  }
  return rows;
}

}  // namespace warpmark
