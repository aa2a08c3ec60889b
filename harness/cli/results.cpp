// The commands that take stored results out, or bring them in.
#include <map>
#include <set>

#include "harness/cli/commands.hpp"
#include "harness/formats/dates.hpp"
#include "harness/formats/foreign_json.hpp"
#include "harness/store/store.hpp"

namespace warpmark::cli {
namespace {

/// A run at a time, so that years of them need the memory of one.
void write_json(Store& store, const std::vector<RunInfo>& runs, OutputFile& file) {
  std::set<std::string> ids;
  for (const RunInfo& run : runs) ids.insert(run.id);
  Json document = make_document(store.load(runs.back()));
  for (Json& decision : store.decisions()) {
    if (!decision.contains("run") || ids.contains(text_in(decision, "run")))
      document["decisions"].push_back(std::move(decision));
  }
  std::string text = to_text(document);
  text.pop_back();
  file.write(text);
  for (std::size_t i = 0; i + 1 < runs.size(); ++i) {
    const RunRecord record = store.load(runs[i]);
    file.write((i == 0 ? ",\"earlier_runs\":[\n" : ",\n") +
               to_text({{"run", record.run}, {"cases", record.cases}}));
  }
  file.write(runs.size() > 1 ? "]}\n" : "}\n");
}

void write_csv(Store& store, const std::vector<RunInfo>& runs, OutputFile& file) {
  file.write(kHistoryCsvHeader);
  for (const RunInfo& run : runs) file.write(history_csv_rows(store.load(run, Samples::left_out), run.aside));
}

Provenance provenance_of(const Options& options) {
  Provenance given{options.machine, options.selection.suite.empty() ? "nightly" : options.selection.suite,
                   options.branch, options.commit, ""};
  if (options.date.empty()) return given;
  const DateReadings readings = read_date(options.date);
  if (!readings.day_first || readings.day_first != readings.month_first)
    throw InputError("write --date as 2027-01-02T03:00:00Z, not '{}'", options.date);
  given.started = format_time(*readings.day_first);
  return given;
}

}  // namespace

int export_runs(const Options& options) {
  const std::filesystem::path path = options.output.value_or("/dev/stdout");
  const Names formats{"json", "csv", "gbench"};
  const std::string& format = formats[index_by_name(!options.format.empty()      ? options.format
                                                    : path.extension() == ".csv" ? "csv"
                                                                                 : "json",
                                                    formats, "format")];
  if (options.json && !options.output && format == "csv")
    throw InputError("with --json, CSV needs --output FILE");
  Store store = Store::open(options.database);
  std::vector<RunInfo> runs = store.runs();
  std::set<std::string> chosen;
  for (const std::string& name : options.runs) {
    for (const RunInfo& run : runs_named(runs, name)) chosen.insert(run.id);
  }
  if (!chosen.empty()) std::erase_if(runs, [&](const RunInfo& run) { return !chosen.contains(run.id); });
  if (format == "gbench" && options.runs.size() > 1)
    throw InputError("a Google Benchmark file holds one run");
  if (format == "gbench") runs = {runs.back()};

  require_different_files(path, options.database);
  OutputFile file(path);
  if (format == "gbench") {
    file.write(to_text(make_gbench_document(store.load(runs[0])), 1) + "\n");
  } else {
    (format == "csv" ? write_csv : write_json)(store, runs, file);
  }
  file.commit();
  if (options.output && options.json) {
    Names ids(runs.size());
    std::ranges::transform(runs, ids.begin(), &RunInfo::id);
    print_json({{"output", path.string()}, {"runs", ids}});
  } else if (options.output) {
    fmt::print("{} run{} written to {}\n", runs.size(), runs.size() == 1 ? "" : "s", path.string());
  }
  return kExitFine;
}

int import_runs(const Options& options) {
  const std::optional<double> unit = seconds_in(options.unit);
  if (!unit) throw InputError("--unit must be ns, us, ms or s, not '{}'", options.unit);
  Results results;
  for (const std::string& file : options.files) read_results(file, provenance_of(options), *unit, results);
  Json document{{"runs", Json::array()}, {"histories", Json::array()}};
  for (const RunRecord& record : results.document.records) {
    document["runs"].push_back({{"id", record.run["id"]},
                                {"machine", member(record.run, "machine", "name")},
                                {"cases", record.cases.size()}});
  }
  for (const HistoryTable& table : results.tables) {
    document["histories"].push_back({{"file", table.file},
                                     {"series", table.series.size()},
                                     {"points", table.rows.size()},
                                     {"left_out", table.left_out}});
  }
  const ImportReport report = Store::open_or_create(options.database).import_results(std::move(results));
  for (std::size_t i = 0; i < report.runs.size(); ++i) {
    Json& run = document["runs"][i];
    run["outcome"] = report.runs[i] == Imported::added       ? "added"
                     : report.runs[i] == Imported::completed ? "completed"
                                                             : "already stored";
    if (!options.json)
      fmt::print("run {} on {}, {} cases: {}\n", to_text(run["id"]), to_text(run["machine"]),
                 run["cases"].dump(), plain_text(run["outcome"]));
  }
  for (std::size_t i = 0; i < report.new_rows.size(); ++i) {
    Json& table = document["histories"][i];
    table["added"] = report.new_rows[i];
    if (options.json) continue;
    fmt::print("{}: {} series, {} points, {} of them new{}\n", plain_text(table["file"]),
               table["series"].dump(), table["points"].dump(), report.new_rows[i],
               table["left_out"] == 0
                   ? ""
                   : fmt::format("; {} rows left out, with no time above zero or marked aside",
                                 table["left_out"].dump()));
  }
  if (options.json) print_json(document);
  return kExitFine;
}

int prune(const Options& options) {
  Store store = Store::open(options.database);
  std::vector<RunInfo> runs = store.runs();
  std::ranges::reverse(runs);
  std::map<std::pair<std::string, std::string>, std::size_t> kept;
  std::vector<RunInfo> old;
  for (const RunInfo& run : runs) {
    if (run.source != kCsvSource && ++kept[{run.machine, run.suite}] > options.kept_runs) old.push_back(run);
  }
  const std::size_t cases = store.drop_samples(old);
  options.json ? print_json({{"cases", cases}})
               : fmt::print("The raw samples of {} cases were dropped.\n", cases);
  return kExitFine;
}

}  // namespace warpmark::cli
