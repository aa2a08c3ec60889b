// The commands, apart from the parsing of their options. Each returns the exit status.
#pragma once

#include <cmath>
#include <filesystem>
#include <optional>
#include <string>

#include "harness/measure/plan.hpp"

namespace warpmark {
struct GateRequest;
}

namespace warpmark::cli {

inline constexpr int kExitFine = 0;
inline constexpr int kExitRegression = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitBrokenCase = 3;

/// Each command reads the options that it declares.
struct Options {
  bool json = false;
  std::filesystem::path database = "warpmark.db";
  Selection selection;
  int device = 0;
  bool requires_gpu = false;
  std::optional<int> rounds;
  std::optional<double> timeout_seconds;
  std::optional<bool> measures_energy;
  bool searches_break_even = false;
  Names varied;
  std::optional<double> fraction;
  Names folders;
  std::string machine;
  std::string commit;
  std::string branch;
  std::optional<std::filesystem::path> output;
  std::optional<std::filesystem::path> plot;
  std::optional<std::filesystem::path> trace;
  std::optional<double> tolerance;
  Names runs;
  Names machines;
  Names prices;
  Names files;
  std::string format;
  std::string unit = "s";
  std::string date;
  std::size_t kept_runs = 30;

  double least_percent = 2;
  std::optional<std::filesystem::path> markdown;
  std::optional<std::filesystem::path> junit;
  std::string run;
  std::string base;
  bool allows_new = false;
  bool history_alone = false;

  std::string reason;
  std::string new_name;
  bool retires = false;
  bool undoes = false;
  bool lists = false;

  double budget_seconds = 60;
  /// For the programs that `ab` and `bisect` time.
  Names arguments;
  std::string good;
  std::string bad;
  std::string build =
      "cmake --preset release -DWARPMARK_TESTS=OFF && cmake --build --preset release --target warpmark";
  std::string program = "build/release/bin/warpmark";

  /// As a logarithm.
  [[nodiscard]] double least_effect() const { return std::log1p(least_percent / 100); }
};

int list(const Options& options);
int run(const Options& options);
int probe(const Options& options);
int solve(const Options& options);
int debug(const Options& options);
int report(const Options& options);
int doctor(const Options& options);
int export_runs(const Options& options);
int import_runs(const Options& options);
int prune(const Options& options);
int compare(const Options& options);
int check(const Options& options);
int history(const Options& options);
int accept(const Options& options);
int exclude(const Options& options);
int ab(const Options& options);
int bisect(const Options& options);
/// Takes Google Benchmark's command line.
int gbench(int count, char** words);

GateRequest gate_request(const Options& options);
/// A pattern is a whole name, the part of one before a slash, or a shell's wildcard pattern.
bool matches_any(const std::string& name, const Names& patterns);
std::string describe_decision(const Json& decision);

inline void print_json(const Json& document) { fmt::print("{}\n", to_text(document, 1)); }

}  // namespace warpmark::cli
