// What a worker can be asked to do. Each function's other half, in the same file, runs in the worker.
#pragma once

#include <string>

#include "harness/measure/machine.hpp"
#include "harness/measure/plan.hpp"
#include "harness/measure/worker_process.hpp"

namespace warpmark {

/// A problem whose arrays are in shared memory.
struct SharedProblem {
  PlannedProblem* planned = nullptr;
  Descriptor given;
  Descriptor expected;
  double timeout_seconds = 0;
};

Gpu find_gpu_in_worker(int device);

/// Fills the expected output, and returns what produced it.
std::string compute_expected(WorkerProcess& worker, const SharedProblem& problem);

Measurement measure_task(WorkerProcess& worker, const SharedProblem& problem, const Task& task, int device,
                         double budget_seconds);

/// Sets the task's `energy`, and returns what was wrong with the answers, if anything.
std::string measure_task_energy(WorkerProcess& worker, const SharedProblem& problem, Task& task, int device);

/// What `trace_sample` returns.
Json trace_task(WorkerProcess& worker, const SharedProblem& problem, const Task& task, int device);

/// The worker's main loop. It ends with the parent.
void serve_parent(int socket, pid_t parent);

}  // namespace warpmark
