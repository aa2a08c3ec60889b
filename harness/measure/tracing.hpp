// `run --trace`: one more run of each case, after its times are taken and in a worker of its own.
#pragma once

#include "harness/formats/trace_file.hpp"
#include "harness/measure/runner.hpp"
#include "harness/measure/sampler.hpp"
#include "harness/measure/worker.hpp"

namespace warpmark {

/// A wrong answer makes its case `wrong`, as it does in any run. Other failures may be the tracer's, and only
/// leave a note.
void trace_cases(std::span<const SharedProblem> problems, int device, const RunObserver& observer,
                 TraceFile& file);

/// For a profiler: the name of the task's case.
std::string title_of(const PlannedProblem& planned, const Task& task);

/// The worker's side: warms up, and records one checked sample. Returns `trace` and `fault`.
Json trace_sample(Sampler& sampler, bool on_gpu);

}  // namespace warpmark
