#include "harness/measure/worker.hpp"

#include <omp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <fstream>

#include "harness/measure/sampler.hpp"
#include "harness/measure/shared_arrays.hpp"
#include "harness/measure/tracing.hpp"
#include "harness/measure/warnings.hpp"
#include "harness/registry.hpp"
#include "kernels/runtime/models.hpp"

namespace warpmark {
namespace {

Json problem_request(std::string_view action, const SharedProblem& problem) {
  const PlannedProblem& planned = *problem.planned;
  return {{"action", action},
          {"workload", planned.workload->name},
          {"params", planned.request.params},
          {"facts", planned.request.facts},
          {"given", problem.given.get()},
          {"expected", problem.expected.get()}};
}

Json task_request(std::string_view action, const SharedProblem& problem, const Task& task, int device,
                  double budget_seconds) {
  Json request = problem_request(action, problem);
  request.update({{"variant", task.variant->name},
                  {"title", title_of(*problem.planned, task)},
                  {"transfer", or_null(task.transfer)},
                  {"threads", task.threads},
                  {"device", device},
                  {"budget_seconds", budget_seconds},
                  {"wants_result", task.processes.empty()}});
  return request;
}

/// The worker's side of `problem_request`.
struct MappedProblem {
  MappedProblem(const Json& request, bool writes_expected)
      : workload(find_workload(plain_text(request.at("workload")))),
        problem(workload.make({.params = request.at("params"), .facts = request.at("facts")})),
        given(map_shared_arrays(request.at("given"), problem->layout, Contents::given, false)),
        expected(map_shared_arrays(request.at("expected"), problem->layout, Contents::expected,
                                   writes_expected)) {}

  const Workload& workload;
  std::unique_ptr<Problem> problem;
  HostArrays given;
  HostArrays expected;
};

Json serve_gpu(const Json& request) {
  const Gpu gpu = examine_gpu(request.at("device"));
  return {{"info", or_null(gpu.info)}, {"why_absent", gpu.why_absent}, {"warnings", gpu.warnings}};
}

Json serve_expected(const Json& request) {
  const MappedProblem mapped(request, true);
  const Problem& problem = *mapped.problem;
  const Expected expected = make_expected(mapped.workload, problem, mapped.given);
  for (std::size_t i = 0; i < problem.layout.arrays().size(); ++i) {
    if (!problem.layout.arrays()[i].is_result()) continue;
    copy_bytes(expected.arrays.buffers[i].bytes, mapped.expected.buffers[i].bytes);
  }
  return expected.method;
}

Json serve_measurement(const Json& request) {
  const MappedProblem mapped(request, false);
  const Variant& variant = find_variant(mapped.workload, plain_text(request.at("variant")));
  const Stopwatch starting;
  if (variant.on_gpu) select_device_for(variant.model, request.at("device"));
  const double context_seconds = starting.seconds();
  const Json& transfer = request.at("transfer");
  const TraceRange range(text_in(request, "title"));
  Sampler sampler(*mapped.problem, variant, mapped.given, mapped.expected,
                  {.transfer = transfer.is_null() ? std::nullopt : std::optional(transfer.get<Transfer>()),
                   .threads = request.at("threads"),
                   .budget_seconds = request.at("budget_seconds"),
                   .tolerance = mapped.workload.accuracy.tolerance,
                   .wants_result = request.at("wants_result")});
  if (request.at("action") == "trace")
    return trace_sample(sampler, variant.on_gpu && needs_card(variant.model));
  if (request.at("action") == "energy") {
    Json energy = sampler.energy();
    if (!energy.is_null()) {
      const double limit = describe_device().power_limit_watts;
      energy["power_limit_watts"] = limit > 0 ? Json(limit) : Json();
    }
    return {{"energy", energy}, {"fault", sampler.fault()}};
  }
  Measurement found = std::move(sampler).measure();
  found.context_seconds = context_seconds;
  return found;
}

Json serve(const Json& request) {
  try {
    omp_set_num_threads(usable_cores());
    const Json& action = request.at("action");
    return {{"value", action == "gpu"        ? serve_gpu(request)
                      : action == "expected" ? serve_expected(request)
                                             : serve_measurement(request)}};
  } catch (const InputError& error) {
    return {{request.at("action") == "gpu" ? "input_error" : "error", error.what()}};
  } catch (const Unavailable& reason) {
    return {{"unavailable", reason.what()}};
  } catch (const std::bad_alloc&) {
    return {{"error", "out of host memory"}};
  } catch (const std::exception& error) {
    return {{"error", error.what()}};
  }
}

}  // namespace

Gpu find_gpu_in_worker(int device) {
  constexpr double kDriverStartSeconds = 120;
  try {
    const Json reply = WorkerProcess().call({{"action", "gpu"}, {"device", device}}, kDriverStartSeconds);
    if (reply.at("info").is_null()) return {.why_absent = reply.at("why_absent")};
    return {.info = reply.at("info").get<DeviceInfo>(), .warnings = reply.at("warnings")};
  } catch (const WorkerFailure& failure) {
    return {.why_absent = fmt::format("no GPU: starting CUDA failed: {}", failure.what())};
  }
}

std::string compute_expected(WorkerProcess& worker, const SharedProblem& problem) {
  return worker.call(problem_request("expected", problem), problem.timeout_seconds);
}

Measurement measure_task(WorkerProcess& worker, const SharedProblem& problem, const Task& task, int device,
                         double budget_seconds) {
  return worker.call(task_request("measure", problem, task, device, budget_seconds), problem.timeout_seconds);
}

std::string measure_task_energy(WorkerProcess& worker, const SharedProblem& problem, Task& task, int device) {
  // The time-out is for the work, and the counter's windows come on top of it.
  constexpr double kWindowsSeconds = 10;
  const Json reply = worker.call(task_request("energy", problem, task, device, 0),
                                 problem.timeout_seconds + kWindowsSeconds);
  task.energy = reply.at("energy");
  return reply.at("fault");
}

Json trace_task(WorkerProcess& worker, const SharedProblem& problem, const Task& task, int device) {
  return worker.call(task_request("trace", problem, task, device, 0), problem.timeout_seconds);
}

void serve_parent(int socket, pid_t parent) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // The parent may have died before the line above took effect.
  if (getppid() != parent) return;
  prctl(PR_SET_NAME, "warpmark-worker");
  // If memory runs out, the kernel is to take this process and spare the parent.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  // A crash is a result here; dumping gigabytes for it would stall the run.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  // What a variant prints must not end up inside the parent's JSON.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::signal(SIGTTOU, SIG_IGN);

  const Channel channel{Descriptor(socket)};
  while (const std::optional<Json> request = channel.receive()) {
    const Json reply = serve(*request);
    std::fflush(stdout);
    channel.send(reply);
  }
}

}  // namespace warpmark
