// The commands, apart from the parsing of their options. Each returns the exit status.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "harness/measure/plan.hpp"

namespace warpmark::cli {

inline constexpr int kExitFine = 0;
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
  std::string machine;
  std::string commit;
  std::string branch;
  std::optional<std::filesystem::path> output;
  Names runs;
  Names files;
};

int list(const Options& options);
int run(const Options& options);
int solve(const Options& options);
int report(const Options& options);
int doctor(const Options& options);
int export_runs(const Options& options);
int import_runs(const Options& options);

inline void print_json(const Json& document) { fmt::print("{}\n", to_text(document, 1)); }

}  // namespace warpmark::cli
