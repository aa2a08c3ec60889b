// Measures one figure of one case in this process: no time is kept without a right answer.
#pragma once

#include <optional>

#include "harness/definitions.hpp"
#include "harness/measure/measurement.hpp"
#include "kernels/runtime/executor.hpp"

namespace warpmark {

struct Sampling {
  /// For a GPU variant: `total` under this transfer, or `compute` if there is none.
  std::optional<Transfer> transfer{};
  int threads = 1;
  double budget_seconds = 0.1;
  double tolerance = 0;
  bool wants_result = false;
};

struct Expected {
  HostArrays arrays;
  /// What they came from, for the record.
  std::string method;
};

Expected make_expected(const Workload& workload, const Problem& problem, const HostArrays& given);

/// It refers to the problem, the variant and the arrays for as long as it lives.
class Sampler {
 public:
  Sampler(const Problem& problem, const Variant& variant, const HostArrays& given, const HostArrays& expected,
          const Sampling& sampling);

  /// Prepares, and then samples until the stopping rule is met.
  Measurement measure() &&;
  /// Prepares, and then repeats the sample for the card's energy counter. Null if there is none, or on a
  /// fault.
  Json energy();

  // For a caller with a loop of its own. The first and the last return false on a wrong answer.
  bool prepare();
  Timing run_once();
  bool check();
  [[nodiscard]] const std::string& fault() const { return found_.fault; }

 private:
  void sample(bool with_copies);
  void note_clocks();

  const Problem& problem_;
  const Variant& variant_;
  bool on_gpu_;
  Body body_;
  const HostArrays& expected_;
  Sampling sampling_;
  int helper_threads_;
  HostArrays input_;
  std::unique_ptr<Executor> executor_;
  Measurement found_;
  std::byte poison_{0xff};
  double check_seconds_ = 0;
};

}  // namespace warpmark
