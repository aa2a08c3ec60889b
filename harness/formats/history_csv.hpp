// Histories as CSV: a row for each time, under the header `series,date,commit,value`.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "harness/formats/run_document.hpp"

namespace warpmark {

/// Rows of one date and commit make a run.
struct HistoryTable {
  struct Run {
    Provenance provenance;
    /// Counts a series' rows of one date, which keeps them in the file's order.
    std::uint32_t ordinal = 0;

    [[nodiscard]] Json record() const;
  };
  struct Row {
    std::uint32_t run = 0;
    std::uint32_t series = 0;
    double seconds = 0;
  };

  std::string file;
  std::vector<Run> runs{};
  std::vector<std::string> series{};
  std::vector<Row> rows{};
  /// Rows whose time is zero, negative or missing, or that are marked as set aside.
  std::size_t left_out = 0;
};

/// `defaults` stand in for columns that the file lacks. Values are multiplied by `unit`.
HistoryTable read_history_csv(const std::filesystem::path& path, const Provenance& defaults, double unit);

inline constexpr std::string_view kHistoryCsvHeader =
    "series,date,commit,value,compute,status,machine,suite,branch,aside,run\n";

/// `aside` says why the run stays out of baselines, if it does.
std::string history_csv_rows(const RunRecord& record, const std::string& aside);

}  // namespace warpmark
