// Registers every case that can run here with Google Benchmark. An iteration is one of the harness's own
// samples, reset, timed and checked in the same way, but all in this one process.
#include <benchmark/benchmark.h>
#include <omp.h>

#include "harness/build_stamp.hpp"
#include "harness/cli/commands.hpp"
#include "harness/formats/foreign_json.hpp"
#include "harness/measure/executors.hpp"
#include "harness/measure/sampler.hpp"

namespace warpmark::cli {
namespace {

class Benchmarks {
 public:
  void add_all() {
    for (const PlannedProblem& planned : plan_.problems) {
      for (const Case& each : planned.cases) {
        const Task& total = planned.tasks[each.total];
        if (total.status == Status::skipped) continue;
        add(each.name, planned, total);
        // A variant's transfers share one `compute`.
        if (total.transfer == Transfer::pinned)
          add(each.name + std::string(kComputeSuffix), planned, planned.tasks[each.compute]);
      }
    }
    benchmark::AddCustomContext("machine", plain_text(describe_machine(plan_.gpu, "")["name"]));
    benchmark::AddCustomContext("commit", std::string(build_stamp().commit));
    if (!plan_.gpu.info) benchmark::AddCustomContext("gpu_cases_skipped", plan_.gpu.why_absent);
  }

  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  void add(const std::string& name, const PlannedProblem& planned, const Task& task) {
    const auto run = [this, &planned, &task](benchmark::State& state) {
      try {
        time(state, planned, task);
      } catch (const std::exception& error) {
        has_failed_ = has_failed_ || dynamic_cast<const Unavailable*>(&error) == nullptr;
        timed_task_ = nullptr;
        state.SkipWithError(error.what());
      }
    };
    benchmark::RegisterBenchmark(name.c_str(), run)->UseManualTime()->Unit(benchmark::kMicrosecond);
  }

  void time(benchmark::State& state, const PlannedProblem& planned, const Task& task) {
    if (timed_task_ != &task) prepare(planned, task);
    for ([[maybe_unused]] const auto iteration : state) state.SetIterationTime(sampler_->run_once().seconds);
    if (!sampler_->check()) throw std::runtime_error("wrong: " + sampler_->fault());
    if (const std::string name = honest_name(*task.variant); name != task.variant->name) state.SetLabel(name);
    const Work work = planned.problem->work();
    state.SetBytesProcessed(static_cast<std::int64_t>(work.bytes) * state.iterations());
    state.counters[planned.workload->unit] = {work.units, benchmark::Counter::kIsIterationInvariantRate};
  }

  /// Google Benchmark calls a function several times, so one problem and one sampler are kept between calls.
  void prepare(const PlannedProblem& planned, const Task& task) {
    sampler_.reset();
    const Problem& problem = *planned.problem;
    if (std::exchange(filled_, nullptr) != &planned) {
      given_ = expected_ = {};
      given_ = allocate_given(problem.layout);
      omp_set_num_threads(usable_cores());
      problem.fill(planned.request, given_);
      expected_ = make_expected(*planned.workload, problem, given_).arrays;
    }
    filled_ = &planned;
    sampler_ = std::make_unique<Sampler>(problem, *task.variant, given_, expected_,
                                         Sampling{.transfer = task.transfer,
                                                  .threads = task.threads,
                                                  .tolerance = planned.workload->accuracy.tolerance});
    if (!sampler_->prepare()) throw std::runtime_error("wrong: " + sampler_->fault());
    timed_task_ = &task;
  }

  Plan plan_ = make_plan({.suite = "full"}, [] { return find_gpu(0); });
  const PlannedProblem* filled_ = nullptr;
  HostArrays given_;
  HostArrays expected_;
  const Task* timed_task_ = nullptr;
  std::unique_ptr<Sampler> sampler_;
  bool has_failed_ = false;
};

}  // namespace

int gbench(int count, char** words) {
  benchmark::Initialize(&count, words);
  if (benchmark::ReportUnrecognizedArguments(count, words)) return kExitBadInput;
  Benchmarks benchmarks;
  benchmarks.add_all();
  if (benchmark::RunSpecifiedBenchmarks() == 0) return kExitBadInput;
  benchmark::Shutdown();
  return benchmarks.has_failed() ? kExitBrokenCase : kExitFine;
}

}  // namespace warpmark::cli
