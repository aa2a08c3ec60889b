// Measures one figure of one case in this process: no time is kept without a right answer.
#pragma once

#include <optional>

#include "harness/measure/measurement.hpp"
#include "harness/workload.hpp"
#include "kernels/runtime/transfer.hpp"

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

Measurement take_samples(const Problem& problem, const Variant& variant, const HostArrays& given,
                         const HostArrays& expected, const Sampling& sampling);

}  // namespace warpmark
