// Times a GPU variant's computation alone. Its copies and host stages cut a run into segments of device work;
// `compute` is the sum of the segments' event times and the host stages' wall times.
#include <algorithm>
#include <limits>

#include "kernels/runtime/device_executor.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

class ComputeExecutor final : public DeviceExecutor {
 public:
  ComputeExecutor(const Layout& layout, const HostArrays& given, ProgrammingModel model)
      : DeviceExecutor(layout, given, std::nullopt, model) {}

  void reset(std::byte poison) override { arrays_.reset(poison); }

  Timing run(const Body& body) override {
    timing_ = {};
    segments_ = expiries_ = 0;
    begin_segment();
    may_have_work_ = true;
    call(body);
    end_segment();
    return timing_;
  }

  /// The gated timer sees only work that is queued on the context's stream without waiting. The device-wide
  /// timer sees everything, but includes about 10 µs of launch and wait. The first is kept if it agrees with
  /// the second to within that latency.
  void calibrate(const Body& body) override {
    if (!queue_->has_gate()) return;
    constexpr double kShortestKernel = 0.5e-6;
    constexpr double kLatencyPerSegment = 40e-6;
    constexpr double kNoise = 1.1;
    const double nothing = least_seconds([](Context& /*context*/) {}, true);
    const double device_wide = least_seconds(body, false);
    const double gated = least_seconds(body, true);
    gated_ = gated_ && gated > nothing + kShortestKernel &&
             device_wide < gated * kNoise + kLatencyPerSegment * static_cast<double>(segments_);
  }

  [[nodiscard]] std::string timer() const override {
    if (!queue_->has_gate()) return "queue events";
    return gated_ ? "gated events" : "device-wide events";
  }

  const HostArrays& results() override {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      if (arrays_.holds_result(i)) copy_now(i, Direction::to_host);
    }
    return arrays_.host_arrays();
  }

  Stream stream() override {
    has_given_stream_ = true;
    return DeviceExecutor::stream();
  }

 private:
  Queue& queue_for_work() override {
    may_have_work_ = true;
    return *queue_;
  }

  /// A variant may keep the stream and queue work unseen. Loops announce themselves.
  void expect_unseen_work() { may_have_work_ = has_given_stream_ || !has_run_loops(); }

  /// The least of a few runs, since a descheduled host thread can spoil any one of them.
  double least_seconds(const Body& body, bool gated) {
    constexpr int kTrials = 3;
    constexpr double kLongRun = 0.01;
    double least = std::numeric_limits<double>::infinity();
    bool gate_held = false;
    on_trial_ = true;
    for (int trial = 0; trial < kTrials; ++trial) {
      reset(std::byte{0xff});
      gated_ = gated;
      least = std::min(least, run(body).seconds);
      gate_held = gate_held || gated_;
      if (least > kLongRun && gate_held == gated) break;
    }
    on_trial_ = false;
    gated_ = gate_held;
    return least;
  }

  void begin_segment() {
    if (gated_) queue_->close_gate();
    start_->record(*queue_);
    // Without this wait, work on another stream could start before the clock does.
    if (!gated_) queue_->wait();
    may_have_work_ = false;
  }

  void end_segment() {
    if (!gated_) backend_.wait_for_device();
    stop_->record(*queue_);
    queue_->open_gate();
    const double seconds = stop_->seconds_since(*start_);
    if (may_have_work_) timing_.seconds += seconds;
    ++segments_;
    // A variant that waits for the stream would sit out the gate's patience in every segment.
    if (on_trial_ && gated_ && queue_->gate_expired() && 8 * ++expiries_ > segments_) gated_ = false;
  }

  void copy_now(std::size_t index, Direction direction) {
    if (!arrays_.prepare_copy(index, direction)) return;
    const Bytes host = arrays_.host(index);
    const Bytes device = arrays_.device(index);
    direction == Direction::to_host ? queue_->copy(device, host, direction)
                                    : queue_->copy(host, device, direction);
    queue_->wait();
  }

  void copy_between_segments(std::size_t index, Direction direction) {
    end_segment();
    copy_now(index, direction);
    begin_segment();
  }

  Bytes compute_view(std::size_t index) override {
    may_have_work_ = true;
    return arrays_.use_on_device(index);
  }

  Bytes host_view(std::size_t index) override { return arrays_.use_on_host(index); }

  void download(std::size_t index) override { copy_between_segments(index, Direction::to_host); }

  void upload(std::size_t index) override {
    copy_between_segments(index, Direction::to_device);
    expect_unseen_work();
  }

  void begin_stage() override {
    end_segment();
    stage_clock_ = {};
  }

  void end_stage(std::string_view name) override {
    const double seconds = stage_clock_.seconds();
    timing_.seconds += seconds;
    timing_.host_stages[std::string(name)] += seconds;
    begin_segment();
    may_have_work_ = true;
  }

  std::unique_ptr<Queue> queue_ = backend_.make_work_queue();
  std::unique_ptr<Mark> start_ = backend_.make_mark(true);
  std::unique_ptr<Mark> stop_ = backend_.make_mark(true);
  Stopwatch stage_clock_;
  Timing timing_;
  std::size_t segments_ = 0;
  std::size_t expiries_ = 0;
  /// A queue without a gate is open only to loops, so its events see all the work.
  bool gated_ = !queue_->has_gate();
  bool on_trial_ = false;
  bool has_given_stream_ = false;
  /// False in the gap between `to_host` and the stage that reads it, where an empty segment would only add
  /// the events' own cost.
  bool may_have_work_ = false;
};

}  // namespace

std::unique_ptr<Executor> make_compute_executor(const Layout& layout, const HostArrays& given,
                                                ProgrammingModel model) {
  return std::make_unique<ComputeExecutor>(layout, given, model);
}

}  // namespace warpmark
