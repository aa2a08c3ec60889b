#include "harness/formats/results_file.hpp"

#include "harness/formats/dates.hpp"
#include "harness/formats/foreign_json.hpp"
#include "harness/formats/json_file.hpp"
#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/mapped_file.hpp"

namespace warpmark {
namespace {

constexpr std::string_view kUnnamedMachine = "imported";

std::vector<RunRecord> read_foreign(const Json& document, const std::string& file, std::string_view content,
                                    Provenance given) {
  if (given.started.empty()) {
    // Google Benchmark put the month first before it took up ISO 8601.
    const std::optional<Time> date = read_date(text_in(member(document, "context"), "date")).month_first;
    given.started = date ? format_time(*date) : now();
  }
  if (document["benchmarks"].empty()) throw InputError("{}: it lists no benchmarks", file);
  const bool is_nvbench = document.contains("devices") || document["benchmarks"][0].contains("states");
  const auto devices = is_nvbench ? read_nvbench_cases(document, file)
                                  : std::vector{std::pair{std::string(), read_gbench_cases(document, file)}};
  std::vector<RunRecord> records;
  for (const auto& [device, cases] : devices) {
    Provenance own = given;
    if (given.machine.empty()) own.machine = device.empty() ? kUnnamedMachine : device;
    if (!given.machine.empty() && devices.size() > 1 && !device.empty()) own.machine += ", " + device;
    records.push_back(
        {foreign_run(is_nvbench ? nvbench_source(document) : gbench_source(document), own, content), cases});
  }
  if (records.empty()) throw InputError("{}: it lists no results", file);
  return records;
}

}  // namespace

void read_results(const std::filesystem::path& path, const Provenance& given, double csv_unit,
                  Results& results) {
  if (is_regular_file(path) && file_size(path) == 0) {
    throw InputError("{}: the file is empty, as Google Benchmark leaves it when its filter matches nothing",
                     path.string());
  }
  const MappedFile file(path);
  const std::size_t first = file.text().find_first_not_of("\xEF\xBB\xBF \t\r\n");
  if (path.extension() != ".json" && (first == std::string_view::npos || file.text()[first] != '{')) {
    Provenance defaults = given;
    if (defaults.machine.empty()) defaults.machine = kUnnamedMachine;
    results.tables.push_back(read_history_csv(path, defaults, csv_unit));
    return;
  }
  const Json parsed = parse_json(file.text(), path);
  Document document = member(parsed, "benchmarks").is_array()
                          ? Document{read_foreign(parsed, path, file.text(), given)}
                          : read_document(parsed, path);
  std::ranges::move(document.records, std::back_inserter(results.document.records));
  std::ranges::move(document.decisions, std::back_inserter(results.document.decisions));
}

}  // namespace warpmark
