// What a workload consists of. Workloads themselves include `workload.hpp`.
#pragma once

#include <any>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "harness/formats/output.hpp"
#include "harness/json.hpp"
#include "harness/measure/check.hpp"
#include "harness/measure/host.hpp"
#include "harness/parameter.hpp"
#include "kernels/runtime/context.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {

class Picture;

/// Which problem is wanted.
struct Request {
  /// Every parameter that applies, defaults included. These name the case.
  Json params = Json::object();
  /// Anything else that `Workload::open` learned from the file and the problem's constructor needs.
  Json facts = Json::object();
  /// These three exist only in the process that fills the input, not in workers.
  std::optional<std::filesystem::path> input{};
  /// The files that parameters name. `params` holds their digests.
  std::map<std::string, std::filesystem::path> files{};
  std::any opened{};

  [[nodiscard]] bool has_files() const { return input || !files.empty(); }
  [[nodiscard]] double real(const char* name) const { return params.at(name); }
  template <class Integer = int>
  [[nodiscard]] Integer integer(const char* name) const {
    return params.at(name).get<Integer>();
  }
  [[nodiscard]] bool is(const char* name, const char* choice) const {
    return params.value(name, "") == choice;
  }
  [[nodiscard]] std::uint64_t seed() const { return integer<std::uint64_t>("seed"); }
};

/// What one sample does.
struct Work {
  /// The least that must move through memory.
  double bytes = 0;
  double operations = 0;
  /// In the workload's `unit`.
  double units = 0;
  /// The ceiling that bounds `operations`: `fp32`, `fp64`, `int32`, `byte_sad`, or `gemm_` and a precision.
  std::string_view arithmetic = "fp32";
  /// For a probe: the ceiling that its rate establishes, if any.
  std::string_view ceiling{};
};

struct Accuracy {
  std::string_view precision;
  /// The largest error that `Problem::check` allows.
  double tolerance = 0;
  std::string_view ties = "none arise";
};

/// One instance of a workload. The constructor declares arrays and must be quick: every worker runs it.
class Problem {
 public:
  explicit Problem(Layout arrays = {}) : layout(std::move(arrays)) {}
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;
  virtual ~Problem() = default;

  /// Writes the inputs and the first values of state.
  virtual void fill(const Request& request, HostArrays& arrays) const = 0;
  [[nodiscard]] virtual Work work() const = 0;
  /// The scientific answer in brief.
  [[nodiscard]] virtual Json result(const HostArrays& arrays) const = 0;
  /// What a run stores of it with every case.
  [[nodiscard]] virtual Json recorded_result(const HostArrays& arrays) const { return result(arrays); }
  /// The answer in full, for `solve --output`.
  virtual void write(const Request& /*request*/, const HostArrays& /*arrays*/, Output& /*output*/) const {}
  /// The answer as a figure, for `solve --plot`.
  virtual void draw(const Request& /*request*/, const HostArrays& /*arrays*/, Picture& /*picture*/) const {}

  /// Where the `reference` variant would be too slow, computes the expected output another way and says how.
  virtual std::optional<std::string> expect_quickly(Context& /*context*/) const { return std::nullopt; }
  /// Judges a run. `got` holds its inputs too; `expected` holds only results.
  [[nodiscard]] virtual Verdict check(const HostArrays& got, const HostArrays& expected,
                                      double tolerance) const {
    return check_results(layout, got, expected, tolerance);
  }

  Layout layout;
};

using Computation = std::function<void(const Problem&, Context&)>;

struct Variant {
  std::string name;
  bool on_gpu = false;
  Computation run;
  /// Of a variant that runs on a device.
  ProgrammingModel model = ProgrammingModel::cuda;
  /// A probe's untimed work around each sample: placing its memory, and reading its evidence back.
  Computation before{};
  Computation after{};
};

/// Lets `solve` take a long input a part at a time.
class PartSolver {
 public:
  PartSolver() = default;
  PartSolver(const PartSolver&) = delete;
  PartSolver& operator=(const PartSolver&) = delete;
  virtual ~PartSolver() = default;

  /// `parts` is about how many problems like this one there will be, which decides the default variant.
  virtual HostArrays solve(const Problem& problem, const HostArrays& given, double parts) = 0;
};

/// Something optional that a workload uses, for `doctor`.
struct Dependency {
  std::string name;
  std::function<std::optional<std::string>()> why_missing;
};

/// Makes a workload a probe of the machine. Its GPU variants place their own data, so they have no transfers.
struct ProbePlan {
  /// What `warpmark probe` measures: for each entry, every combination of its `KEY=V[,V...]` settings.
  std::vector<std::vector<std::string>> surveys;
  bool is_nightly = true;
};

struct Workload {
  std::string name;
  std::string summary;
  /// Raise it when the work changes: that starts a new history.
  int version = 1;
  /// Throughput is in these per second.
  std::string unit;
  Accuracy accuracy;
  /// Every workload also gets `seed`.
  std::vector<Parameter> parameters;
  std::function<std::unique_ptr<Problem>(const Request&)> make;
  /// One must be `reference`.
  std::vector<Variant> variants;
  /// The computation written against `Context::loops`. It becomes a variant for each programming model.
  Computation portable{};

  /// What `--input` takes and what `--output` writes; empty if nothing.
  std::string reads{};
  std::string writes{};
  bool writes_folder = false;
  /// What `--plot` shows; empty if nothing.
  std::string draws{};
  /// Checks the request's files from end to end, and completes the request from them.
  std::function<void(Request& request)> open{};
  /// If set, `solve` calls this for a file in place of `open`, `make` and `fill`. The pointers may be null.
  std::function<Json(Request& request, PartSolver& solver, Output* output, Picture* picture)>
      solve_in_parts{};
  /// Puts every GPU variant and transfer into the nightly suite, not just pinned `cuda`.
  bool studies_transfers = false;
  std::vector<Dependency> dependencies{};
  std::optional<ProbePlan> probe{};
};

/// A static one of these adds a workload to the program.
struct Registration {
  explicit Registration(Workload workload);
};

}  // namespace warpmark
