#include "harness/measure/runner.hpp"

#include "harness/measure/shared_arrays.hpp"
#include "harness/measure/tracing.hpp"
#include "harness/measure/worker.hpp"

namespace warpmark {
namespace {

bool is_alive(const Task& task) { return task.status == Status::ok; }

/// A minute, plus the time of a machine a hundred times slower than usual.
double default_timeout(const Problem& problem) {
  const Work work = problem.work();
  return 60 + work.operations / 1e9 + (work.bytes + static_cast<double>(problem.layout.bytes())) / 5e7;
}

class Runner {
 public:
  Runner(Plan& plan, const RunSettings& settings, const RunObserver& observer)
      : plan_(plan), settings_(settings), observer_(observer) {}

  /// Problems share their rounds, and with them the cost of starting CUDA, as far as memory allows.
  void run() {
    constexpr std::size_t kMostProblems = 100;
    const double room = std::min(4e9, available_host_memory() / 4);
    std::vector<SharedProblem> batch;
    double held = 0;
    for (PlannedProblem& planned : plan_.problems) {
      if (std::ranges::none_of(planned.tasks, is_alive)) continue;
      const auto bytes = static_cast<double>(planned.problem->layout.bytes());
      if (held + bytes > room || batch.size() == kMostProblems) {
        finish_batch(std::exchange(batch, {}));
        held = 0;
      }
      batch.push_back(share(planned));
      held += bytes;
    }
    finish_batch(batch);
  }

 private:
  SharedProblem share(PlannedProblem& planned) const {
    report("preparing " + planned.name);
    const Layout& layout = planned.problem->layout;
    SharedProblem shared{&planned, create_shared_arrays(layout, Contents::given),
                         create_shared_arrays(layout, Contents::expected),
                         settings_.timeout_seconds.value_or(default_timeout(*planned.problem))};
    HostArrays given = map_shared_arrays(shared.given.get(), layout, Contents::given, true);
    planned.problem->fill(planned.request, given);
    planned.request.opened.reset();
    return shared;
  }

  void finish_batch(const std::vector<SharedProblem>& batch) const {
    run_batch(batch);
    if (observer_.trace == nullptr) return;
    report("tracing");
    trace_cases(batch, settings_.device, observer_, *observer_.trace);
  }

  void run_batch(const std::vector<SharedProblem>& batch) const {
    WorkerProcess worker;
    for (const SharedProblem& shared : batch) prepare_expected(worker, shared);
    for (int round = 1; round <= settings_.budget.most_rounds; ++round) {
      worker.stop();
      for (const SharedProblem& shared : batch) {
        for (Task& task : shared.planned->tasks) {
          if (is_finished(task)) continue;
          report(fmt::format("round {}: {}", round, shared.planned->name));
          measure(worker, shared, task);
          observer_.changed(*shared.planned);
        }
      }
    }
    if (!settings_.measures_energy) return;
    // It comes last, because it heats the card.
    for (const SharedProblem& shared : batch) {
      for (Task& task : shared.planned->tasks) {
        if (!is_alive(task) || !task.transfer) continue;
        report("energy: " + shared.planned->name);
        attempt(worker, task, [&] { return measure_task_energy(worker, shared, task, settings_.device); });
        observer_.changed(*shared.planned);
      }
    }
  }

  void prepare_expected(WorkerProcess& worker, const SharedProblem& shared) const {
    PlannedProblem& planned = *shared.planned;
    report("preparing " + planned.name);
    try {
      planned.checked_against = compute_expected(worker, shared);
    } catch (const WorkerFailure& failure) {
      for (Task& task : planned.tasks) {
        if (is_alive(task))
          end(task, Status::failed, fmt::format("making the expected output failed: {}", failure.what()));
      }
      observer_.changed(planned);
    }
  }

  /// `measuring` returns what was wrong with the answers, if anything.
  static void attempt(WorkerProcess& worker, Task& task, auto&& measuring) {
    try {
      const std::string fault = measuring();
      if (fault.empty()) return;
      end(task, Status::wrong, fault);
      // A variant that writes the wrong things may have written them anywhere.
      worker.stop();
    } catch (const WorkerFailure& failure) {
      end(task, Status::failed, failure.what());
    } catch (const Unavailable& reason) {
      end(task, Status::skipped, reason.what());
    }
  }

  void measure(WorkerProcess& worker, const SharedProblem& shared, Task& task) const {
    attempt(worker, task, [&] {
      task.processes.push_back(
          measure_task(worker, shared, task, settings_.device, settings_.budget.process_seconds));
      return task.processes.back().fault;
    });
    // Every transfer depends on `compute`, and a hang would cost its time-out again for each.
    const bool is_compute = task.variant->on_gpu && !task.transfer;
    if (is_alive(task) || !is_compute) return;
    for (Task& other : shared.planned->tasks) {
      if (other.variant == task.variant && is_alive(other)) end(other, task.status, task.reason);
    }
  }

  static void end(Task& task, Status status, const std::string& reason) {
    task.status = status;
    task.reason = reason;
  }

  [[nodiscard]] bool is_finished(const Task& task) const {
    return !is_alive(task) || has_enough_processes(task.medians(), task.sampling_seconds(), settings_.budget);
  }

  void report(const std::string& activity) const {
    const auto least = static_cast<std::size_t>(settings_.budget.least_rounds);
    std::size_t done = 0;
    std::size_t planned = 0;
    for (const PlannedProblem& problem : plan_.problems) {
      for (const Task& task : problem.tasks) {
        if (task.status == Status::skipped) continue;
        done += is_alive(task) ? std::min(least, task.processes.size()) : least;
        planned += least;
      }
    }
    observer_.progress(static_cast<double>(done) / static_cast<double>(std::max<std::size_t>(planned, 1)),
                       activity);
  }

  Plan& plan_;
  const RunSettings& settings_;
  const RunObserver& observer_;
};

}  // namespace

void run_plan(Plan& plan, const RunSettings& settings, const RunObserver& observer) {
  Runner(plan, settings, observer).run();
}

}  // namespace warpmark
