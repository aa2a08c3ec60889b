// Times a GPU variant's computation alone. Its copies and host stages cut a run into segments of device work;
// `compute` is the sum of the segments' event times and the host stages' wall times.
#include <algorithm>
#include <limits>

#include "kernels/runtime/cuda/device_arrays.hpp"
#include "kernels/runtime/cuda/gate.hpp"
#include "kernels/runtime/executor.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace gpu {
namespace {

class ComputeExecutor final : public Executor {
 public:
  ComputeExecutor(const Layout& layout, const HostArrays& given) : arrays_(layout, given, std::nullopt) {
    setup_seconds_ = arrays_.setup_seconds();
  }

  void reset(std::byte poison) override { arrays_.reset(poison, stream_.get()); }

  Timing run(const Body& body) override {
    timing_ = {};
    segments_ = expiries_ = 0;
    begin_segment();
    may_have_work_ = true;
    body(*this);
    check_launch();
    end_segment();
    return timing_;
  }

  /// The gated timer sees only work that is queued on the context's stream without waiting. The device-wide
  /// timer sees everything, but includes about 10 µs of launch and wait. The first is kept if it agrees with
  /// the second to within that latency.
  void calibrate(const Body& body) override {
    constexpr double kShortestKernel = 0.5e-6;
    constexpr double kLatencyPerSegment = 40e-6;
    constexpr double kNoise = 1.1;
    const double nothing = least_seconds([](Context& /*context*/) {}, true);
    const double device_wide = least_seconds(body, false);
    const double gated = least_seconds(body, true);
    gated_ = gated_ && gated > nothing + kShortestKernel &&
             device_wide < gated * kNoise + kLatencyPerSegment * static_cast<double>(segments_);
  }

  [[nodiscard]] std::string timer() const override { return gated_ ? "gated events" : "device-wide events"; }

  const HostArrays& results() override {
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      if (arrays_.holds_result(i)) copy_now(arrays_.device(i), arrays_.host(i), cudaMemcpyDeviceToHost);
    }
    return arrays_.host_arrays();
  }

  Stream stream() override {
    may_have_work_ = true;
    return stream_.get();
  }

 private:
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
    if (gated_) gate_.close(stream_.get());
    start_.record(stream_.get());
    // Without this wait, work on another stream could start before the clock does.
    if (!gated_) wait_for(stream_.get());
    may_have_work_ = false;
  }

  void end_segment() {
    if (!gated_) wait_for_device();
    stop_.record(stream_.get());
    gate_.open();
    const double seconds = stop_.seconds_since(start_);
    if (may_have_work_) timing_.seconds += seconds;
    ++segments_;
    // A variant that waits for the stream would sit out the gate's patience in every segment.
    if (on_trial_ && gated_ && gate_.expired() && 8 * ++expiries_ > segments_) gated_ = false;
  }

  void copy_now(Bytes from, Bytes to, cudaMemcpyKind direction) {
    queue_copy(from, to, direction, stream_.get());
    wait_for(stream_.get());
  }

  void copy_between_segments(Bytes from, Bytes to, cudaMemcpyKind direction) {
    end_segment();
    copy_now(from, to, direction);
    begin_segment();
  }

  Bytes compute_view(std::size_t index) override {
    may_have_work_ = true;
    return arrays_.use_on_device(index);
  }

  Bytes host_view(std::size_t index) override { return arrays_.host(index); }

  void download(std::size_t index) override {
    copy_between_segments(arrays_.device(index), arrays_.host(index), cudaMemcpyDeviceToHost);
  }

  void upload(std::size_t index) override {
    copy_between_segments(arrays_.host(index), arrays_.device(index), cudaMemcpyHostToDevice);
    may_have_work_ = true;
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

  DeviceArrays arrays_;
  OwnedStream stream_;
  Gate gate_;
  Event start_;
  Event stop_;
  Stopwatch stage_clock_;
  Timing timing_;
  std::size_t segments_ = 0;
  std::size_t expiries_ = 0;
  bool gated_ = false;
  bool on_trial_ = false;
  /// False in the gap between `to_host` and the stage that reads it, where an empty segment would only add
  /// the events' own cost.
  bool may_have_work_ = false;
};

}  // namespace
}  // namespace gpu

std::unique_ptr<Executor> make_compute_executor(const Layout& layout, const HostArrays& given) {
  return std::make_unique<gpu::ComputeExecutor>(layout, given);
}

}  // namespace warpmark
