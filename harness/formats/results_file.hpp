// Any file of results, told by its content.
#pragma once

#include <filesystem>

#include "harness/formats/history_csv.hpp"

namespace warpmark {

struct Results {
  Document document{};
  std::vector<HistoryTable> tables{};
};

/// Adds warpmark's, Google Benchmark's or NVBench's JSON, or a CSV history, to `results`. `given` and
/// `csv_unit` apply to the last three.
void read_results(const std::filesystem::path& path, const Provenance& given, double csv_unit,
                  Results& results);

}  // namespace warpmark
