// What the commands share that run one variant on one problem, in their own process.
#pragma once

#include "harness/measure/plan.hpp"
#include "kernels/runtime/executor.hpp"

namespace warpmark::cli {

/// Refuses lists of values. `command` is for that message.
Request single_request(const Workload& workload, const Selection& selection, std::string_view command);

struct LoadedProblem {
  /// Refuses a problem if host memory cannot hold its arrays `copies` times.
  LoadedProblem(const Workload& workload, Request& request, double copies = 1);

  std::unique_ptr<Problem> problem;
  HostArrays given;
};

/// Starts CUDA only when it is first needed.
class ExecutorSource {
 public:
  explicit ExecutorSource(int device) : device_(device) {}

  const Gpu& gpu();
  /// Throws `Unavailable` if the variant cannot run here.
  std::unique_ptr<Executor> make(const Variant& variant, const Layout& layout, const HostArrays& given);

 private:
  int device_;
  std::optional<Gpu> gpu_;
};

/// Makes an `Unavailable` from `action` the user's error.
auto insist_on(const Variant& variant, auto&& action) {
  try {
    return action();
  } catch (const Unavailable& reason) {
    throw InputError("variant '{}' cannot run here: {}", variant.name, reason.what());
  }
}

}  // namespace warpmark::cli
