// The command line: options, and the exit status of each kind of error.
#include <omp.h>

#include <CLI/CLI.hpp>

#include "harness/cli/commands.hpp"
#include "harness/measure/worker.hpp"

namespace warpmark::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    // Unknown words are collected, so that the error can suggest the nearest known one.
    app_.allow_extras();
    app_.require_subcommand(0, 1);
    app_.set_version_flag("--version", "warpmark " WARPMARK_VERSION);
    app_.footer("Exit status: 0 fine; 2 bad usage or input; 3 a case was wrong or failed.");

    add_device(add("list", "Show workloads, variants, parameters and what can run here", list, "list motion"))
        .add_option("workloads", options_.selection.workloads, "Only these workloads");
    add_run();
    add_solve();

    CLI::App& report_command =
        add_store(add("report", "Draw a run's figures and its HTML page", report, "report --output report"));
    report_command.add_option("-o,--output", options_.output, "Folder to write into (default: report)")
        ->type_name("DIR");
    add_list(report_command, "--run", options_.runs, "Run id, or its start (default: latest)");

    add_requirement(add_device(
        add("doctor", "Say what is missing here, and what would spoil measurements", doctor, "doctor")));

    CLI::App& export_command = add_store(
        add("export", "Write stored runs as JSON", export_runs, "export --run latest --output run.json"));
    export_command.add_option("-o,--output", options_.output, "File to write (default: standard output)")
        ->type_name("FILE");
    add_list(export_command, "--run,runs", options_.runs, "Run ids, their starts, or latest (default: all)");

    add_store(add("import", "Store runs from warpmark's JSON", import_runs, "import loaner-node.json"))
        .add_option("files", options_.files, "Files from `export` or `run --json`")
        ->required();
  }

  int execute(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::ParseError& error) {
      if (error.get_exit_code() == 0) return app_.exit(error);
      reject_unknown_words();
      throw InputError("{}; see --help", error.what());
    }
    reject_unknown_words();
    if (app_.get_subcommands().empty()) {
      fmt::print(stderr, "{}", app_.help());
      return kExitBadInput;
    }
    if (!requirement_.empty())
      options_.requires_gpu = index_by_name(requirement_, {"gpu"}, "requirement") == 0;
    return commands_.at(app_.get_subcommands().front())(options_);
  }

 private:
  CLI::App& add(const std::string& name, const std::string& help, int (*action)(const Options&),
                const std::string& example) {
    CLI::App& command = *app_.add_subcommand(name, help);
    command.footer("Example: warpmark " + example);
    command.add_flag("--json", options_.json, "Print one JSON document and nothing else");
    commands_[&command] = action;
    return command;
  }

  /// Takes one comma-separated word each time, so that it never swallows a workload's name.
  template <class T>
  static CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<T>& values,
                               const std::string& help) {
    return command.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
  }

  CLI::App& add_store(CLI::App& command) {
    command.add_option("--db", options_.database, "Results store (default: warpmark.db)")->type_name("FILE");
    return command;
  }

  CLI::App& add_device(CLI::App& command) {
    command.add_option("--device", options_.device, "CUDA device number (default: 0)")
        ->check(CLI::Range(0, 1023));
    return command;
  }

  void add_requirement(CLI::App& command) {
    command.add_option("--require", requirement_, "Exit with status 3 if there is no GPU")->type_name("gpu");
  }

  void add_problem(CLI::App& command) {
    constexpr int kMostThreads = 1024;
    Selection& selection = options_.selection;
    add_list(command, "--size", selection.sizes, "small, medium (default) or large");
    command.add_option("--input", selection.input, "Your own file in place of a generated input")
        ->type_name("FILE");
    command.add_option("--set", selection.settings, "A parameter; see `warpmark list`")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    add_list(command, "--variant", selection.variants, "Implementation; see `warpmark list`");
    add_list(command, "--threads", selection.threads, "CPU threads")->check(CLI::Range(1, kMostThreads));
    add_device(command);
  }

  void add_run() {
    CLI::App& command =
        add_store(add("run", "Verify, time, record and print a table; lists are comma-separated and sweep",
                      run, "run motion --size large --set search=full,diamond --transfer pinned"));
    Selection& selection = options_.selection;
    command.add_option("workloads", selection.workloads, "Workloads (default: all)")->delimiter(',');
    command.add_option("--suite", selection.suite,
                       "quick (the default if nothing else is chosen), nightly or full");
    add_problem(command);
    add_list(command, "--transfer", selection.transfers,
             "pageable, pinned, zero-copy, managed, overlapped or system");
    add_requirement(command);
    command.add_option("--rounds", options_.rounds, "Exactly this many processes per case")
        ->check(CLI::Range(1, 1000));
    command.add_option("--timeout", options_.timeout_seconds, "Seconds after which a case counts as hung")
        ->check(CLI::Range(0.001, 1e6));
    command.add_option("--machine", options_.machine, "Name to record (default: GPU, CPU and usable cores)");
    command.add_option("--commit", options_.commit, "Commit to record (default: the build's)");
    command.add_option("--branch", options_.branch, "Branch to record (default: the build's)");
  }

  void add_solve() {
    CLI::App& command = add("solve", "Compute once and give the answer", solve,
                            "solve dijkstra --input roads.gr --set source=1 --output paths.csv");
    command.add_option("workload", options_.selection.workloads, "The workload")->required();
    add_problem(command);
    command.add_option("-o,--output", options_.output, "File or folder for the whole answer")
        ->type_name("PATH");
  }

  void reject_unknown_words() const {
    const CLI::App& scope = app_.get_subcommands().empty() ? app_ : *app_.get_subcommands().front();
    for (const std::string& word : app_.remaining(true)) {
      if (word == "--") continue;
      if (word.starts_with('-')) {
        if (&scope != &app_ && std::ranges::count(app_.remaining(), word) > 0) {
          throw InputError("options go after the command: warpmark {} {}", scope.get_name(), word);
        }
        const auto named =
            scope.get_options([](const CLI::Option* option) { return !option->get_lnames().empty(); });
        reject_name(
            word.substr(0, word.find('=')),
            names_of(named, [](const CLI::Option* option) { return "--" + option->get_lnames().front(); }),
            "option");
      }
      if (&scope != &app_) throw InputError("unexpected argument '{}'; see --help", word);
      reject_name(word, names_of(app_.get_subcommands({}), &CLI::App::get_name), "command");
    }
  }

  CLI::App app_{"Verifies and times scientific workloads on CPU and GPU, and shows what the copies cost.",
                "warpmark"};
  Options options_;
  std::string requirement_;
  std::map<const CLI::App*, int (*)(const Options&)> commands_;
};

int complain(std::string_view message, int status) {
  std::fprintf(stderr, "warpmark: %.*s\n", static_cast<int>(message.size()), message.data());
  return status;
}

}  // namespace
}  // namespace warpmark::cli

int main(int count, char** words) {
  using namespace warpmark;
  try {
    if (count == 4 && words[1] == kWorkerCommand) {
      serve_parent(std::stoi(words[2]), std::stoi(words[3]));
      return cli::kExitFine;
    }
    omp_set_num_threads(usable_cores());
    const int status = cli::CommandLine().execute(count, words);
    return std::fflush(stdout) == 0 ? status
                                    : cli::complain("standard output cannot be written", cli::kExitBadInput);
  } catch (const InputError& error) {
    return cli::complain(error.what(), cli::kExitBadInput);
  } catch (const std::system_error& error) {
    return cli::complain(error.what(), cli::kExitBadInput);
  } catch (const std::bad_alloc&) {
    return cli::complain("out of host memory", cli::kExitBadInput);
  } catch (const std::exception& error) {
    return cli::complain(error.what(), cli::kExitBrokenCase);
  }
}
