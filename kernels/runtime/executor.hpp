// Runs a variant on one problem's arrays, and times it. Constructing an executor is the case's `setup`.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "kernels/runtime/context.hpp"
#include "kernels/runtime/transfer.hpp"

namespace warpmark {

using Body = std::function<void(Context&)>;

struct Copies {
  double seconds = 0;
  std::size_t bytes = 0;
  std::size_t count = 0;
};

struct Timing {
  double seconds = 0;
  Copies h2d{};
  Copies d2h{};
  std::map<std::string, double, std::less<>> host_stages{};
};

/// What a variant really runs on.
struct Processor {
  bool is_gpu = false;
  /// Empty for the host's own threads.
  std::string name{};
};

class Executor : public Context {
 public:
  /// Restores state, fills outputs and scratch with `poison`, and puts caches and pages in their start state.
  virtual void reset(std::byte poison) = 0;
  virtual Timing run(const Body& body) = 0;
  /// The inputs and the last run's results.
  virtual const HostArrays& results() = 0;

  /// Learns how a variant that has already run once can be timed. Leaves the arrays in need of a reset.
  virtual void calibrate(const Body& /*body*/) {}
  /// Whether runs time their copies, which slows them a little. They always count them.
  virtual void time_copies(bool /*enabled*/) {}
  /// How `Timing::seconds` is obtained, for the record.
  [[nodiscard]] virtual std::string timer() const { return "wall"; }
  /// Whether a run changes what the next one does: the layout has state, or pages migrate.
  [[nodiscard]] virtual bool needs_reset() const = 0;
  [[nodiscard]] virtual Processor processor() const { return {}; }

  [[nodiscard]] double setup_seconds() const { return setup_seconds_; }
};

// Each executor refers to `layout` and `given` for as long as it lives. GPU ones use the selected device.

/// For CPU variants.
std::unique_ptr<Executor> make_host_executor(const Layout& layout, const HostArrays& given);
/// Measures `total`: from input in host memory to output in host memory.
std::unique_ptr<Executor> make_transfer_executor(const Layout& layout, const HostArrays& given,
                                                 Transfer transfer,
                                                 ProgrammingModel model = ProgrammingModel::cuda);
/// Measures `compute`: the data is already on the device.
std::unique_ptr<Executor> make_compute_executor(const Layout& layout, const HostArrays& given,
                                                ProgrammingModel model = ProgrammingModel::cuda);

}  // namespace warpmark
