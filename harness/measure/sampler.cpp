#include "harness/measure/sampler.hpp"

#include <omp.h>

#include "harness/analysis/statistics.hpp"
#include "harness/measure/energy.hpp"
#include "harness/measure/executors.hpp"
#include "harness/measure/host.hpp"
#include "harness/measure/stopping_rules.hpp"
#include "harness/registry.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

/// Threads for poisoning and checking. Arrays that fit in cache are left where the variant's own threads
/// would leave them, and no idle thread spins beside a short GPU call.
int helper_threads(const Problem& problem, const Sampling& sampling) {
  constexpr std::size_t kBeyondCache = std::size_t{128} << 20;
  return problem.layout.host_bytes() > kBeyondCache ? usable_cores() : sampling.threads;
}

/// The shared input sits on small pages that another process placed, which would handicap a CPU variant.
HostArrays private_copy(const Layout& layout, const HostArrays& given) {
  HostArrays copy = allocate_given(layout);
  for (std::size_t i = 0; i < copy.buffers.size(); ++i)
    copy_bytes(given.buffers[i].bytes, copy.buffers[i].bytes);
  return copy;
}

/// Looking takes milliseconds, so short cases share a look.
bool was_contended_lately() {
  constexpr double kFreshSeconds = 0.25;
  static bool contended = is_device_contended();
  static Stopwatch age;
  if (age.seconds() < kFreshSeconds) return contended;
  contended = is_device_contended();
  age = {};
  return contended;
}

void note_copies(const Copies& copies, CopySamples& samples) {
  samples.seconds.push_back(copies.seconds);
  samples.bytes = copies.bytes;
  samples.count = copies.count;
}

}  // namespace

Sampler::Sampler(const Problem& problem, const Variant& variant, const HostArrays& given,
                 const HostArrays& expected, const Sampling& sampling)
    : problem_(problem),
      variant_(variant),
      on_gpu_(is_selected_card(processor_of(variant))),
      body_([&problem, &variant](Context& context) { variant.run(problem, context); }),
      expected_(expected),
      sampling_(sampling),
      helper_threads_(variant.before ? usable_cores() : helper_threads(problem, sampling)) {
  const TraceRange range("setup");
  const Layout& layout = problem.layout;
  omp_set_num_threads(helper_threads_);
  input_ = variant.on_gpu ? given : private_copy(layout, given);
  executor_ = variant.before ? make_host_executor(layout, input_)
                             : make_executor(variant, layout, input_, sampling.transfer);
  const Processor processor = processor_of(variant);
  found_.device = processor.name;
  found_.on_gpu = processor.is_gpu;
}

bool Sampler::prepare() {
  constexpr double kWarmSeconds = 2e-3;
  const double placing = executor_->setup_seconds();
  const double first = run_once().seconds;
  found_.first_seconds = placing + first;
  if (!check()) return false;
  for (const Stopwatch warming; first + warming.seconds() < kWarmSeconds;) run_once();
  found_.setup_seconds = executor_->setup_seconds();
  if (sampling_.wants_result) found_.result = problem_.recorded_result(executor_->results());
  executor_->calibrate(body_);
  found_.timer = executor_->timer();
  return true;
}

Measurement Sampler::measure() && {
  executor_->time_copies(true);
  if (!prepare()) return std::move(found_);
  sample(true);
  // Two events around each copy cost microseconds. Where that shows, `total` is sampled again without them.
  constexpr double kTimingOneCopy = 4e-6;
  const auto copies = static_cast<double>(found_.h2d.count + found_.d2h.count);
  if (found_.fault.empty() && copies * kTimingOneCopy > 0.005 * median(found_.seconds)) {
    executor_->time_copies(false);
    sample(false);
  }
  if (on_gpu_) {
    found_.contended = was_contended_lately();
    found_.other_processes = count_other_processes();
  }
  return std::move(found_);
}

Json Sampler::energy() {
  if (!executor_->processor().is_gpu || !read_device_joules() || !prepare()) return nullptr;
  EnergyTrial trial{read_device_joules, [&] {
                      omp_set_num_threads(sampling_.threads);
                      executor_->run(body_);
                      omp_set_num_threads(helper_threads_);
                    }};
  const auto reset = [&] { executor_->reset(poison_); };
  reset();
  if (executor_->needs_reset()) trial.reset = reset;
  Json energy = measure_energy(trial);
  if (!check()) return nullptr;
  return energy;
}

void Sampler::sample(bool with_copies) {
  found_.seconds.clear();
  found_.throttled.clear();
  const Stopwatch elapsed;
  for (bool done = false; !done;) {
    const Timing timing = run_once();
    if (on_gpu_) note_clocks();
    found_.seconds.push_back(timing.seconds);
    found_.host_stages = {timing.host_stages.begin(), timing.host_stages.end()};
    if (with_copies) {
      note_copies(timing.h2d, found_.h2d);
      note_copies(timing.d2h, found_.d2h);
    }
    done = has_enough_samples(found_.seconds, elapsed.seconds(), sampling_.budget_seconds);
    // The last sample is always checked, and every other one too unless checks would use up the budget.
    const bool cheap = check_seconds_ < std::max(timing.seconds / 4, sampling_.budget_seconds / 50);
    if ((done || cheap) && !check()) break;
  }
  found_.sampling_seconds += elapsed.seconds();
}

Timing Sampler::run_once() {
  traced("reset", [&] { executor_->reset(poison_); });
  if (variant_.before) variant_.before(problem_, *executor_);
  omp_set_num_threads(sampling_.threads);
  Timing timing = traced(kSampleRange, [&] { return executor_->run(body_); });
  omp_set_num_threads(helper_threads_);
  return timing;
}

bool Sampler::check() {
  const TraceRange range("check");
  const Stopwatch checking;
  if (variant_.after) variant_.after(problem_, *executor_);
  const Verdict verdict = problem_.check(executor_->results(), expected_, sampling_.tolerance);
  check_seconds_ = checking.seconds();
  // The first is NaN as a float. Checks take turns, which catches an unwritten element whose right value is
  // one of the two.
  poison_ = poison_ == std::byte{0xff} ? std::byte{0xfe} : std::byte{0xff};
  found_.error = std::max(found_.error, verdict.error);
  found_.ties = std::max(found_.ties, verdict.ties);
  found_.fault = verdict.fault.value_or("");
  return !verdict.fault;
}

void Sampler::note_clocks() {
  const std::optional<DeviceClocks> clocks = read_device_clocks();
  if (!clocks) return;
  if (clocks->throttled) found_.throttled.push_back(found_.seconds.size());
  const auto lower = [](unsigned& lowest, unsigned mhz) {
    lowest = lowest == 0 ? mhz : std::min(lowest, mhz);
  };
  lower(found_.sm_mhz, clocks->sm_mhz);
  lower(found_.memory_mhz, clocks->memory_mhz);
}

Expected make_expected(const Workload& workload, const Problem& problem, const HostArrays& given) {
  // A poison that sampling never uses, so an element that neither side writes cannot match.
  constexpr std::byte kPoison{0xfd};
  const auto executor = make_host_executor(problem.layout, given);
  executor->reset(kPoison);
  const std::optional<std::string> method = problem.expect_quickly(*executor);
  if (!method) {
    executor->reset(kPoison);
    find_variant(workload, kReference).run(problem, *executor);
  }
  return {executor->results(), method.value_or("the reference")};
}

}  // namespace warpmark
