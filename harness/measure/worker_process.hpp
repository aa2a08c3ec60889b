#pragma once

#include <sys/types.h>

#include <stdexcept>
#include <string_view>

#include "harness/measure/channel.hpp"

namespace warpmark {

/// The first argument that makes the program a worker; the socket's number and the parent's id follow.
inline constexpr std::string_view kWorkerCommand = "--worker";

/// Says how a worker failed: an error, a crash or a time-out.
class WorkerFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The parent's handle on a worker: this program again, started on the first call and after each failure.
/// Calls alternate strictly with the parent's own work, which therefore never disturbs a measurement.
class WorkerProcess {
 public:
  WorkerProcess() = default;
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess() { stop(); }

  /// Throws `WorkerFailure`, or the `InputError` or `Unavailable` that the worker met.
  Json call(const Json& request, double timeout_seconds);

  /// Returns the wait status. The next call starts a fresh process.
  int stop();

 private:
  void start();

  pid_t id_ = 0;
  Channel channel_;
};

}  // namespace warpmark
