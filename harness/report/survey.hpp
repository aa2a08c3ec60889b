// What a report covers: for each chosen machine, the newest result of each case.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/analysis/difference.hpp"
#include "harness/analysis/roofline.hpp"
#include "harness/names.hpp"
#include "harness/store/store.hpp"

namespace warpmark::report {

/// A number above zero, or else 0. Imported records may hold anything under an optional key.
inline double amount(const Json& value) { return value.is_number() && value > 0 ? value.get<double>() : 0; }

/// `emulated` is a GPU model's code on a CPU device, which is ranked with neither. `foreign` is another
/// tool's result, of which only a time is known.
enum class Side : std::uint8_t { gpu, cpu, emulated, foreign };

struct Result {
  Json record;
  std::shared_ptr<const Json> run;
  std::string name;
  std::string workload;
  std::string variant;
  std::string transfer;
  std::string status;
  Side side = Side::cpu;
  bool is_probe = false;
  /// Verified, and taken undisturbed. Only such results enter figures and findings.
  bool is_timed = false;
  double total = 0;
  double compute = 0;
  /// The case that its speedups refer to, as its own run measured it.
  std::optional<Estimate> baseline{};

  [[nodiscard]] const Json& at(const auto*... keys) const { return member(record, keys...); }
  [[nodiscard]] double seconds(std::string_view figure) const { return figure == "total" ? total : compute; }
  /// How many of the workload's results one sample gives; 0 if unknown.
  [[nodiscard]] double units() const;
  /// Their name, such as `frames`.
  [[nodiscard]] std::string unit() const;
  /// `fp32`, `fp64`, `integer` or `other`, by the arithmetic that dominates.
  [[nodiscard]] std::string precision() const;
};

using ResultTest = std::function<bool(const Result&)>;

/// The cases with the same workload, parameters and input. Probes have none.
struct Problem {
  std::string workload;
  /// The workload with its input and its parameters that are not numbers. A family's problems differ in size.
  std::string family;
  /// The family, and what tells this problem from the others in it.
  std::string label;
  /// A position in `kSizeNames`.
  std::optional<std::size_t> size;
  double bytes = 0;
  /// How many of its parameters differ from the defaults. A file counts as one.
  int departures = 0;
  std::vector<const Result*> results{};

  /// Among the timed results that pass `test`; null if there is none.
  [[nodiscard]] const Result* fastest(const ResultTest& test, std::string_view figure = "total") const;
  [[nodiscard]] const Result* fastest(Side side, std::string_view figure = "total") const;
};

struct Machine {
  std::string name;
  /// As short as the other machines' names allow.
  std::string label{};
  /// The chosen runs, oldest first.
  std::vector<RunInfo> runs{};
  /// The newest run's record.
  std::shared_ptr<const Json> newest{};
  std::vector<std::unique_ptr<Result>> results{};
  /// By workload, and within it from the largest down.
  std::vector<Problem> problems{};
  /// The newest entry of `run.break_even` for each problem, variant and transfer.
  std::vector<Json> searches{};
  Ceilings ceilings{};
  /// 0 if none was given.
  double price = 0;
  /// Cases that were last measured under an earlier version of their workload, and are left out.
  std::size_t outdated = 0;
};

/// As typed. An empty list means all.
struct Selection {
  Names runs;
  Names machines;
  Names workloads;
  Names prices;
};

/// In the order of `selection.machines`, or else of their first runs.
std::vector<Machine> survey(Store& store, const Selection& selection);

/// Whether this program knows the parameter to have another default. Parameters of size have none.
bool departs_from_default(const std::string& workload, const std::string& key, const std::string& value);

/// Sorts a machine's results into its `problems`.
void group_problems(Machine& machine);

using Problems = std::vector<const Problem*>;
using ProblemTest = std::function<bool(const Problem&)>;

/// For each workload, the problems that pass `test` at the largest size at which any does. The one that
/// is closest to the defaults comes first, and stands for the workload where there is room for only one.
std::vector<Problems> headlines(const Machine& machine, const ProblemTest& test);

struct Choice {
  Problems problems;
  /// How many passed the test.
  std::size_t eligible = 0;
};

/// For a figure with room for about `room` problems: all that pass `test` if they fit, and otherwise an equal
/// share of each workload's headlines, which is at least one.
Choice choose(const Machine& machine, const ProblemTest& test, std::size_t room);

}  // namespace warpmark::report
