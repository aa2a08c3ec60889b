// The commands that take stored results out, or bring them in.
#include "harness/cli/commands.hpp"
#include "harness/cli/plotter.hpp"
#include "harness/store/store.hpp"

namespace warpmark::cli {

int report(const Options& options) {
  if (options.runs.size() > 1) throw InputError("report draws one run at a time");
  Store store = Store::open(options.database);
  RunRecord record = store.load(store.resolve(options.runs.empty() ? "latest" : options.runs[0]));
  for (Json& each : record.cases) each.erase("samples");
  const std::vector<std::string> files =
      draw_report(make_document({record}), options.output.value_or("report"));
  if (options.json) {
    print_json({{"run", record.run["id"]}, {"files", files}});
  } else {
    for (const std::string& file : files) fmt::print("{}\n", file);
  }
  return kExitFine;
}

int export_runs(const Options& options) {
  Store store = Store::open(options.database);
  const Names chosen = names_of(options.runs, [&](const std::string& name) { return store.resolve(name); });
  Names ids = store.run_ids();
  if (!chosen.empty())
    std::erase_if(ids, [&](const std::string& id) { return std::ranges::count(chosen, id) == 0; });
  std::vector<RunRecord> records;
  for (const std::string& id : ids) records.push_back(store.load(id));
  if (!options.output) {
    print_json(make_document(records));
    return kExitFine;
  }

  require_different_files(*options.output, options.database);
  OutputFile file(*options.output);
  file.write(to_text(make_document(records)) + "\n");
  file.commit();
  if (options.json) {
    print_json({{"output", options.output->string()}, {"runs", ids}});
  } else {
    fmt::print("{} run{} written to {}\n", ids.size(), ids.size() == 1 ? "" : "s", options.output->string());
  }
  return kExitFine;
}

int import_runs(const Options& options) {
  std::vector<RunRecord> records;
  for (const std::string& file : options.files)
    std::ranges::move(read_document(file), std::back_inserter(records));
  const std::vector<Imported> outcomes = Store::open_or_create(options.database).import_runs(records);

  Json runs = Json::array();
  for (std::size_t i = 0; i < records.size(); ++i) {
    const char* outcome = outcomes[i] == Imported::added       ? "added"
                          : outcomes[i] == Imported::completed ? "completed"
                                                               : "already stored";
    runs.push_back({{"id", records[i].run["id"]}, {"cases", records[i].cases.size()}, {"outcome", outcome}});
    if (!options.json)
      fmt::print("run {}, {} cases: {}\n", to_text(records[i].run["id"]), records[i].cases.size(), outcome);
  }
  if (options.json) print_json({{"runs", runs}});
  return kExitFine;
}

}  // namespace warpmark::cli
