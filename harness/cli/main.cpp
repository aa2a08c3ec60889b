// The command line: options, and the exit status of each kind of error.
#include <omp.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "harness/cli/commands.hpp"
#include "harness/measure/worker.hpp"
#include "harness/process.hpp"

namespace warpmark::cli {
namespace {

class CommandLine {
 public:
  CommandLine() {
    // Unknown words are collected, so that the error can suggest the nearest known one.
    app_.allow_extras();
    app_.require_subcommand(0, 1);
    app_.set_version_flag("--version", "warpmark " WARPMARK_VERSION);
    app_.footer(
        "Exit status: 0 fine; 1 a regression; 2 bad usage or input; 3 a case was wrong, failed or went "
        "missing.");

    add_device(add("list", "Show workloads, variants, parameters and what can run here", list, "list motion"))
        .add_option("workloads", options_.selection.workloads, "Only these workloads");
    add_run();
    add_probe();
    add_solve();
    add_debug();
    add_report();

    CLI::App& doctor_command = add_device(
        add("doctor", "Say what is missing here, and what would spoil measurements", doctor, "doctor"));
    add_requirement(doctor_command);
    add_threads(doctor_command);

    add_exchange();
    add_verdicts();
    add_decisions();
    add_experiments();
  }

  int execute(int count, char** words) {
    // What follows `--` belongs to the programs that these two time.
    if (count > 1 && (words[1] == std::string_view("ab") || words[1] == std::string_view("bisect"))) {
      const auto own = static_cast<int>(std::find(words, words + count, std::string_view("--")) - words);
      options_.arguments.assign(words + std::min(own + 1, count), words + count);
      count = own;
    }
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

  void add_threads(CLI::App& command) {
    add_list(command, "--threads", options_.selection.threads, "CPU threads")
        ->check(CLI::Range(1, kMostThreads));
  }

  void add_settings(CLI::App& command) {
    command.add_option("--set", options_.selection.settings, "A parameter; see `warpmark list`")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
  }

  void add_problem(CLI::App& command) {
    Selection& selection = options_.selection;
    add_list(command, "--size", selection.sizes, "small, medium (default) or large");
    command.add_option("--input", selection.input, "Your own file in place of a generated input")
        ->type_name("FILE");
    add_settings(command);
    add_list(command, "--variant", selection.variants, "Implementation; see `warpmark list`");
    add_threads(command);
    add_device(command);
  }

  void add_trace(CLI::App& command) {
    command
        .add_option("--trace", options_.trace,
                    "Write a timeline of host phases, copies and kernels for Perfetto")
        ->type_name("FILE");
  }

  void add_run() {
    CLI::App& command =
        add_store(add("run", "Verify, time, record and print a table; lists are comma-separated and sweep",
                      run, "run motion --size large --set search=full,diamond --transfer pinned"));
    Selection& selection = options_.selection;
    command.add_option("workloads", selection.workloads, "Workloads (default: all)")->delimiter(',');
    add_trace(command);
    command.add_option("--suite", selection.suite,
                       "quick (the default if nothing else is chosen), nightly or full");
    add_problem(command);
    add_list(command, "--transfer", selection.transfers,
             "pageable, pinned, zero-copy, managed, overlapped or system");
    add_cases(command, "Exactly this case, by its full name; may be repeated");
    command.add_flag_function(
        "--energy,!--no-energy", [this](std::int64_t votes) { options_.measures_energy = votes > 0; },
        "Measure each GPU case's energy (default: except in quick and nightly, and for --case)");
    CLI::Option* search = command.add_flag("--break-even", options_.searches_break_even,
                                           "Also search the size from which the GPU wins");
    add_list(command, "--vary", options_.varied, "Parameters that the search scales (default: the main ones)")
        ->needs(search);
    command
        .add_option("--budget", options_.budget_seconds, "Seconds for each problem's search (default: 60)")
        ->check(CLI::Range(0.001, 1e7))
        ->needs(search);
    command
        .add_option("--fraction", options_.fraction,
                    "Share of a program's time that this work takes, for the whole program's speedup")
        ->check(CLI::Range(0.0, 1.0));
    add_recording(command);
  }

  void add_probe() {
    CLI::App& command = add_store(add_device(add("probe", "Measure this machine's ceilings, and store them",
                                                 probe, "probe --folder /dev/shm --folder /scratch")));
    command.add_option("probes", options_.selection.workloads, "Probes (default: all)")->delimiter(',');
    command.add_option("--folder", options_.folders, "Also time reading and writing here; may be repeated")
        ->type_name("DIR")
        ->allow_extra_args(false);
    add_settings(command);
    add_recording(command);
  }

  void add_recording(CLI::App& command) {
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
    command.add_option("--plot", options_.plot, "Draw the answer into a .png, .svg or .pdf file")
        ->type_name("FILE");
    add_trace(command);
  }

  void add_debug() {
    CLI::App& command = add("debug", "Find the first stage at which a variant differs from the reference",
                            debug, "debug hydro --variant cuda-naive");
    command.add_option("workload", options_.selection.workloads, "The workload")->required();
    add_problem(command);
    command.get_option("--size")->description("small (default), medium or large");
    command.get_option("--variant")->required();
    command.add_option(
        "--tolerance", options_.tolerance,
        "What counts as rounding, as a share of a field's scale (default: 1e-11, or 1e-5 for float32)");
  }

  void add_report() {
    CLI::App& command = add_store(add("report", "Write the findings, figures and tables as one HTML page",
                                      report, "report --machine h100,h200 --price h100=25000,h200=31000"));
    command.add_option("-o,--output", options_.output, "Folder to write into (default: report)")
        ->type_name("DIR");
    add_list(command, "--run", options_.runs, "Ids, commits, latest or latest~N (default: all)");
    // These three split their own lists, because names may hold commas.
    command.add_option("--machine", options_.machines, "Machines; the first is the reference (default: all)")
        ->allow_extra_args(false);
    command.add_option("--workload", options_.selection.workloads, "Workloads (default: all)")
        ->allow_extra_args(false);
    command.add_option("--price", options_.prices, "What a machine costs, for results per unit of money")
        ->type_name("MACHINE=AMOUNT")
        ->allow_extra_args(false);
  }

  CLI::Option* add_cases(CLI::App& command, const std::string& help) {
    return command.add_option("--case", options_.selection.cases, help)
        ->type_name("NAME")
        ->allow_extra_args(false);
  }

  void add_exchange() {
    CLI::App& out = add_store(add("export", "Write stored runs as JSON or CSV", export_runs,
                                  "export --run latest --output run.json"));
    out.add_option("-o,--output", options_.output, "File to write (default: standard output)")
        ->type_name("FILE");
    out.add_option("--format", options_.format,
                   "json, csv or gbench (default: csv for a .csv file, else json)");
    out.add_option("--run,runs", options_.runs, "Ids, commits, machines or latest (default: all)");

    CLI::App& in =
        add_store(add("import", "Store results of warpmark, Google Benchmark or NVBench, or a CSV history",
                      import_runs, "import results.json --machine lab-a100 --commit $(git rev-parse HEAD)"));
    in.add_option("files", options_.files, "JSON files, or CSV with the columns series,date,commit,value")
        ->required();
    in.add_option("--machine", options_.machine,
                  "Machine of other tools' results (default: NVBench's device, or 'imported')");
    in.add_option("--suite", options_.selection.suite, "Their suite (default: nightly)");
    in.add_option("--branch", options_.branch, "Their branch (default: the main one)");
    in.add_option("--commit", options_.commit, "Commit of a Google Benchmark or NVBench file");
    in.add_option("--date", options_.date, "Its date (default: the file's own, or now)");
    in.add_option("--unit", options_.unit, "Of a CSV file's values: ns, us, ms or s (default)");

    add_store(
        add("prune", "Drop the raw samples of old runs; their summaries stay", prune, "prune --keep 30"))
        .add_option("--keep", options_.kept_runs,
                    "Newest runs of each machine and suite to leave whole (default: 30)")
        ->check(CLI::NonNegativeNumber);
  }

  CLI::App& add_least_effect(CLI::App& command) {
    command.add_option("--min-effect", options_.least_percent, "Smallest change that counts (default: 2)")
        ->type_name("PERCENT")
        ->transform([](const std::string& text) { return text.substr(0, text.find('%')); })
        ->check(CLI::Range(0.0, 1e4));
    return command;
  }

  CLI::App& add_forms(CLI::App& command) {
    command.add_option("--markdown", options_.markdown, "Also write the verdicts for a pull request")
        ->type_name("FILE");
    command.add_option("--junit", options_.junit, "Also write them as JUnit XML")->type_name("FILE");
    return add_least_effect(command);
  }

  CLI::App& add_scope(CLI::App& command, const std::string& usual_suite) {
    command.add_option("--suite", options_.selection.suite,
                       "Only runs of this suite, or of 'none' (default: " + usual_suite + ")");
    command.add_option("--machine", options_.machine, "Only runs of this machine");
    command.add_option("--branch", options_.branch, "Only runs of this branch");
    return add_store(command);
  }

  void add_verdicts() {
    add_forms(add_store(add("compare", "Compare runs with the first of them, case by case", compare,
                            "compare latest~1 latest")))
        .add_option("runs", options_.runs, "Ids, commits, machines, files, latest or latest~N")
        ->required()
        ->expected(2, -1);

    CLI::App& gate = add_forms(add_scope(
        add("check", "Judge the latest run against its machine's history", check, "check --junit check.xml"),
        "nightly"));
    gate.add_option("--run", options_.run, "Judge this run instead");
    gate.add_option("--base", options_.base, "Judge it against what it inherits from this branch or commit")
        ->type_name("REF");
    gate.add_flag("--allow-new", options_.allows_new, "Pass even if no case has a history yet");
    gate.add_flag("--history-alone", options_.history_alone, "Do not measure suspects again");

    add_scope(add("history", "Show series and their change points", history, "history motion"), "all")
        .add_option("cases", options_.selection.cases,
                    "Workloads, case names or wildcard patterns (default: all)");
  }

  CLI::App& add_reason(CLI::App& command) {
    command.add_option("--reason", options_.reason, "Why; it is kept with the decision");
    command.add_flag("--undo", options_.undoes, "Take back the newest such decision");
    command.add_flag("--list", options_.lists, "Show the decisions so far");
    return command;
  }

  void add_decisions() {
    CLI::App& command = add_least_effect(
        add_reason(add_scope(add("accept", "Take a change as the new level, or retire or rename a case",
                                 accept, "accept 'motion/*' --reason 'checks the frame edges now'"),
                             "nightly")));
    command.add_option("cases", options_.selection.cases, "Workloads, case names or wildcard patterns");
    command.add_option("--run", options_.run, "Take the level of this run (default: the latest)");
    command.add_flag("--retire", options_.retires, "The cases are gone on purpose")
        ->excludes(command.add_option("--rename", options_.new_name, "The case goes on under this name")
                       ->type_name("NAME"));

    add_reason(add_store(add("exclude", "Set a bad run aside", exclude,
                             "exclude latest --reason 'a backup was running'")))
        .add_option("runs", options_.runs, "Ids, commits, latest or latest~N");
  }

  void add_limits(CLI::App& command, const std::string& budget_help, const std::string& usual_timeout) {
    command.add_option("--budget", options_.budget_seconds, budget_help + " (default: 60)")
        ->check(CLI::Range(0.001, 1e7));
    command
        .add_option("--timeout", options_.timeout_seconds,
                    "Seconds after which a process counts as hung (default: " + usual_timeout + ")")
        ->check(CLI::Range(0.001, 1e7));
  }

  void add_experiments() {
    CLI::App& duel = add_forms(
        add("ab", "Time two programs in turn until each case has a verdict; arguments after -- go to both",
            ab, "ab old/bin/warpmark new/bin/warpmark -- motion --variant cuda --transfer pinned"));
    duel.add_option("programs", options_.runs, "OLD and NEW: warpmark builds or Google Benchmark executables")
        ->required()
        ->expected(2);
    add_cases(duel, "Only this case; may be repeated");
    add_limits(duel, "Seconds after which open cases are inconclusive", "600");

    CLI::App& search = add_least_effect(
        add("bisect", "Name the first commit at which a case is slow; arguments after -- go to the program",
            bisect, "bisect --good v1.2 --bad HEAD --case triad/n=16777216,seed=1/cuda/pinned"));
    search.add_option("--good", options_.good, "A commit at which the case is fast")->required();
    search.add_option("--bad", options_.bad, "A later one at which it is slow")->required();
    add_cases(search, "The case, by its full name")->required()->expected(1);
    search.add_option("--build", options_.build,
                      "Shell command that builds a fresh checkout (default: warpmark's release preset)");
    search.add_option("--program", options_.program,
                      "What it builds, from the checkout's root (default: " + options_.program + ")");
    add_limits(search, "Seconds for the timing of each commit", "10, plus 10 times the good commit's");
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
    // One file under two names, because the kernels are most of a bundle.
    const bool is_gbench =
        std::string_view(program_invocation_short_name).find("gbench") != std::string_view::npos ||
        (count > 1 && std::string_view(words[1]).starts_with("--benchmark_"));
    const int status = is_gbench ? cli::gbench(count, words) : cli::CommandLine().execute(count, words);
    return std::fflush(stdout) == 0 ? status
                                    : cli::complain("standard output cannot be written", cli::kExitBadInput);
  } catch (const Interrupted& interruption) {
    std::raise(interruption.signal);
    return cli::complain(interruption.what(), cli::kExitBrokenCase);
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
