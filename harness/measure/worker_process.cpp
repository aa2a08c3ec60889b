#include "harness/measure/worker_process.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "harness/process.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

std::string describe_death(int status) {
  if (WIFEXITED(status)) return fmt::format("the worker exited with status {}", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGKILL) return "the worker was killed, which is what happens when memory runs out";
  return fmt::format("crashed: {} (signal {})", strsignal(WTERMSIG(status)), WTERMSIG(status));
}

}  // namespace

void WorkerProcess::start() {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), "creating a socket pair");
  channel_ = Channel(Descriptor(ends[0]));
  const Descriptor workers_end(ends[1]);
  checked(fcntl(ends[0], F_SETFD, FD_CLOEXEC), "preparing a socket");

  // This name stays the running program even if a build replaces the file.
  id_ = checked(spawn("/proc/self/exe", {program_invocation_name, std::string(kWorkerCommand),
                                         std::to_string(workers_end.get()), std::to_string(getpid())}),
                "starting a worker");
}

int WorkerProcess::stop() {
  int status = 0;
  if (id_ == 0) return status;
  kill(-id_, SIGKILL);
  waitpid(std::exchange(id_, 0), &status, 0);
  return status;
}

Json WorkerProcess::call(const Json& request, double timeout_seconds) {
  if (id_ == 0) start();
  channel_.send(request);
  if (!channel_.wait(timeout_seconds)) {
    stop();
    throw WorkerFailure(fmt::format("timed out after {:.3g} s", timeout_seconds));
  }
  std::optional<Json> reply = channel_.receive();
  if (!reply) throw WorkerFailure(describe_death(stop()));
  if (reply->contains("value")) return std::move(reply->at("value"));
  if (reply->contains("unavailable")) throw Unavailable(plain_text(reply->at("unavailable")));
  // CUDA errors are sticky, so a process that met any error is not used again.
  stop();
  if (reply->contains("input_error")) throw InputError("{}", plain_text(reply->at("input_error")));
  throw WorkerFailure(plain_text(reply->at("error")));
}

}  // namespace warpmark
