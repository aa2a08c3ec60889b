// What a run will measure. Planning finds all bad input, so it comes before any long work and before the
// store.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/definitions.hpp"
#include "harness/measure/case_names.hpp"
#include "harness/measure/machine.hpp"
#include "harness/measure/measurement.hpp"
#include "harness/measure/suite.hpp"
#include "harness/names.hpp"

namespace warpmark {

enum class Status : std::uint8_t { ok, wrong, failed, skipped };
NLOHMANN_JSON_SERIALIZE_ENUM(Status, {{Status::ok, "ok"},
                                      {Status::wrong, "wrong"},
                                      {Status::failed, "failed"},
                                      {Status::skipped, "skipped"}})

/// One figure that each round measures in its own process: a CPU variant, a GPU variant's `total` under a
/// transfer, or without one its `compute`.
struct Task {
  const Variant* variant = nullptr;
  std::optional<Transfer> transfer{};
  int threads = 1;

  Status status = Status::ok;
  std::string reason{};
  std::vector<Measurement> processes{};
  /// Of one sample of `total`; null if it was not measured.
  Json energy{};

  /// One for each process.
  [[nodiscard]] std::vector<double> medians() const;
  [[nodiscard]] double sampling_seconds() const;
};

/// Refers to its problem's tasks by position. For a CPU variant the two are the same.
struct Case {
  std::string name;
  std::size_t total = 0;
  std::size_t compute = 0;
};

struct PlannedProblem {
  const Workload* workload = nullptr;
  std::string name;
  /// The named size that the parameters equal, if any.
  std::optional<std::string> size{};
  std::string input_digest{};
  Request request{};
  std::unique_ptr<Problem> problem{};
  std::vector<Task> tasks{};
  std::vector<Case> cases{};
  /// What the expected output came from.
  std::string checked_against{};
};

/// The user's words, unchecked.
struct Selection {
  Names workloads{};
  std::string suite{};
  Names sizes{};
  std::optional<std::filesystem::path> input{};
  Names settings{};
  Names variants{};
  Names transfers{};
  std::vector<int> threads{};
  /// Exactly these, and no baseline. The rest of the selection then only says where their files are.
  Names cases{};
  PathsByDigest paths{};
};

struct Plan {
  const Suite* suite = nullptr;
  Gpu gpu;
  std::vector<PlannedProblem> problems;
};

/// `find_card` is slow, so it is called only once the selection has proved valid.
Plan make_plan(const Selection& selection, const std::function<Gpu()>& find_card);

}  // namespace warpmark
