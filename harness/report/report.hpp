// A report as data: findings in sentences, and the rows of its figures and tables. `plots/` draws it.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <vector>

#include "harness/report/survey.hpp"

namespace warpmark::report {

/// Rows that stay on one page of a figure, and the results behind them.
struct Block {
  std::vector<Json> rows{};
  std::vector<const Result*> results{};

  void add(const Result& result, Json row) {
    results.push_back(&result);
    rows.push_back(std::move(row));
  }
};

struct Figure {
  /// Names its files, and the code that draws it.
  std::string kind;
  /// Null if it compares machines.
  const Machine* machine = nullptr;
  std::size_t blocks_per_page = 1;
  std::vector<Block> blocks{};
  /// For the caption: what it leaves out.
  std::string note{};
  /// Any more are left out, so that a report stays quick and small with hundreds of workloads.
  std::size_t most_pages = 2;
  /// False if its results do not tell its rows' dates and commits.
  bool is_dated = true;
};

enum class Tone : std::uint8_t { plain, warning, broken };

class Report {
 public:
  explicit Report(const std::vector<Machine>& machines);

  /// `numbers` holds what the sentence says, as further keys. A null `machine` means several.
  void find(std::string_view topic, const Machine* machine, const std::string& text,
            const Json& numbers = Json::object(), Tone tone = Tone::plain);
  /// Nothing is added for a figure without blocks.
  void add(const Figure& figure);
  /// Adds a row, after a first column for the machine.
  void add(const char* table, const Machine& machine, const Json& row);

  [[nodiscard]] Json document() && { return std::move(document_); }

 private:
  [[nodiscard]] std::string file_name(const Figure& figure) const;

  const std::vector<Machine>& machines_;
  Json document_;
};

/// All of it. `store` may be null if there are no machines.
Json make_report(Store* store, const std::vector<Machine>& machines, const Selection& selection);

// The parts, each of which adds nothing where it has no data.
void add_cases(Report& report, const Machine& machine);
void add_caveats(Report& report, const Machine& machine);
void add_speedups(Report& report, const Machine& machine);
void add_breakdown(Report& report, const Machine& machine);
void add_sizes(Report& report, const Machine& machine);
void add_probes(Report& report, const std::vector<Machine>& machines);
void add_roofline(Report& report, const Machine& machine);
void add_energy(Report& report, const Machine& machine);
void add_models(Report& report, const Machine& machine);
void add_reductions(Report& report, const Machine& machine);
void add_comparisons(Report& report, const std::vector<Machine>& machines);
/// With `is_cut`, a history ends at the machine's last chosen run and follows its branch.
void add_history(Report& report, const Machine& machine, Store& store, bool is_cut);

// What the parts share.

/// Null for what `amount` gives as unknown, and for quotients of it.
Json known(double value);
/// The columns that say which case a row is about.
Json identify(const Problem& problem, const Result& result);
/// Sets `key`, `key_low` and `key_high` to a ratio and its 95% interval, which is null without a
/// `difference`.
void put_ratio(Json& row, const std::string& key, double ratio, const std::optional<Difference>& difference);
/// `values` must not be empty.
double geometric_mean(const std::vector<double>& values);
bool has_gpu_time(const Problem& problem);

/// Such as `3.2x`.
std::string times(double ratio);
/// Such as `3.2x to 14x`, or one figure if both ends read the same.
std::string range_of(const std::vector<double>& values, std::string (*format)(double) = times);
std::string percent(double fraction);
/// Such as `1 case` and `2 cases`.
std::string count_of(std::size_t count, std::string_view noun);
/// Such as `a, b and 3 more`.
std::string listing(Names items, std::size_t most = 12);
/// The note of a figure that shows only some problems.
std::string describe(const Choice& choice);

}  // namespace warpmark::report
