// `report`: the findings on the terminal, and the page and its figures in a folder.
#include "harness/report/report.hpp"

#include "harness/cli/commands.hpp"
#include "harness/cli/plotter.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/process.hpp"
#include "harness/report/folder.hpp"

namespace warpmark::cli {
namespace {

Json describe_store(const Options& options) {
  const report::Selection selection{options.runs, options.machines, options.selection.workloads,
                                    options.prices};
  const bool selects = !selection.runs.empty() || !selection.machines.empty() ||
                       !selection.workloads.empty() || !selection.prices.empty();
  // SQLite takes a file of no bytes for an empty database.
  if (!selects && is_regular_file(options.database) && file_size(options.database) == 0)
    return report::make_report(nullptr, {}, selection);
  Store store = Store::open(options.database);
  if (!selects && store.is_empty()) return report::make_report(nullptr, {}, selection);
  return report::make_report(&store, report::survey(store, selection), selection);
}

void print_findings(const Json& document) {
  const auto print_group = [&](const Json& machine) {
    bool has_title = machine.is_null();
    for (const Json& finding : document["findings"]) {
      if (finding["machine"] != machine) continue;
      if (!std::exchange(has_title, true)) fmt::print("{}", wrap(printable(plain_text(machine))));
      fmt::print("{}", wrap(fmt::format("  - {}", printable(plain_text(finding["text"])))));
    }
  };
  print_group(nullptr);
  for (const Json& machine : document["machines"]) print_group(machine["label"]);
}

}  // namespace

int report(const Options& options) {
  Json document = describe_store(options);
  const std::filesystem::path folder = options.output.value_or("report");
  const TemporaryFolder finished;
  draw_report(document, finished.path());
  report::write_csv_files(document, finished.path());
  const Names files = report::publish(finished.path(), folder);
  if (options.json) {
    // Only the page's small charts need every night's time.
    if (document["tables"].contains("series")) {
      for (Json& series : document["tables"]["series"]) series.erase("seconds");
    }
    document["files"] = files;
    print_json(document);
  } else {
    print_findings(document);
    fmt::print("{}\n", (folder / "index.html").string());
  }
  return kExitFine;
}

}  // namespace warpmark::cli
