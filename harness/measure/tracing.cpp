#include "harness/measure/tracing.hpp"

namespace warpmark {

void trace_cases(std::span<const SharedProblem> problems, int device, const RunObserver& observer,
                 TraceFile& file) {
  WorkerProcess worker;
  for (const SharedProblem& shared : problems) {
    PlannedProblem& planned = *shared.planned;
    for (const Case& each : planned.cases) {
      Task& task = planned.tasks[each.total];
      if (task.status != Status::ok) continue;
      try {
        const Json reply = trace_task(worker, shared, task, device);
        if (const std::string fault = reply.at("fault"); !fault.empty()) {
          task.status = Status::wrong;
          task.reason = fault;
          worker.stop();
          observer.changed(planned);
        } else {
          file.add(each.name, reply.at("trace").get<Trace>());
        }
      } catch (const std::runtime_error& failure) {
        file.note(fmt::format("{} is left out: {}", each.name, failure.what()));
      }
    }
  }
}

std::string title_of(const PlannedProblem& planned, const Task& task) {
  const auto found =
      std::ranges::find(planned.cases, &task, [&](const Case& each) { return &planned.tasks[each.total]; });
  return found != planned.cases.end() ? found->name
                                      : fmt::format("{}/{}/compute", planned.name, task.variant->name);
}

Json trace_sample(Sampler& sampler, bool on_gpu) {
  TraceRecorder recorder;
  if (on_gpu) recorder.watch_device();
  // The first run loads kernels and touches memory, and CUPTI sets up its buffers in it.
  sampler.run_once();
  if (sampler.check()) {
    recorder.take();
    sampler.run_once();
    sampler.check();
  }
  return {{"trace", recorder.take()}, {"fault", sampler.fault()}};
}

}  // namespace warpmark
