#include "kernels/runtime/trace.hpp"

#include <fmt/format.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <utility>

#include "kernels/runtime/trace_recorder.hpp"

#if WARPMARK_HAS_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define WARPMARK_HAS_NVTX
#endif

namespace warpmark {
namespace {

#ifdef WARPMARK_HAS_NVTX

/// Null unless a tool is attached.
nvtxDomainHandle_t nvtx_domain() {
  static auto* const domain = nvtxDomainCreateA("warpmark");
  return domain;
}

void tell_nvtx(auto function, std::string_view name) {
  if (nvtx_domain() == nullptr) return;
  const std::string text(name);
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = sizeof event;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = text.c_str();
  function(nvtx_domain(), &event);
}

void push_nvtx(std::string_view name) { tell_nvtx(nvtxDomainRangePushEx, name); }
void mark_nvtx(std::string_view name) { tell_nvtx(nvtxDomainMarkEx, name); }
void pop_nvtx() {
  if (nvtx_domain() != nullptr) nvtxDomainRangePop(nvtx_domain());
}

#else

void push_nvtx(std::string_view /*name*/) {}
void mark_nvtx(std::string_view /*name*/) {}
void pop_nvtx() {}

#endif

/// The host is one line of work, though a team's threads may take turns at naming its stages.
class HostLog {
 public:
  void open(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    open_.push_back({.event = {.name = std::string(name), .kind = "phase", .begin = trace_clock()}});
    open_.back().stage_begin = trace_clock();
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    TraceEvent event = std::move(open_.back().event);
    open_.pop_back();
    const bool was_stage = event.kind == "stage";
    keep(std::move(event));
    if (was_stage && !open_.empty()) open_.back().stage_begin = trace_clock();
  }

  void end_stage(std::size_t step, std::string_view stage) {
    const std::scoped_lock lock(mutex_);
    if (open_.empty()) return;
    OpenRange& around = open_.back();
    TraceEvent event{
        .name = std::string(stage), .kind = "stage", .begin = around.stage_begin, .amount = step};
    if (around.event.name == stage) {
      // The stage has a range of its own.
      event.begin = around.event.begin;
      around.event = std::move(event);
      return;
    }
    keep(std::move(event));
    around.stage_begin = trace_clock();
  }

  std::vector<TraceEvent> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(ended_, {});
  }

 private:
  struct OpenRange {
    TraceEvent event;
    std::int64_t stage_begin = 0;
  };

  void keep(TraceEvent event) {
    event.end = trace_clock();
    // The outermost ranges end last, and give the rest their meaning.
    if (ended_.size() < kMostTraceEvents || open_.empty()) ended_.push_back(std::move(event));
  }

  std::mutex mutex_;
  std::vector<OpenRange> open_;
  std::vector<TraceEvent> ended_;
};

HostLog& host_log() {
  static HostLog log;
  return log;
}

std::atomic<bool> is_recording = false;

}  // namespace

std::int64_t trace_clock() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

TraceRange::TraceRange(std::string_view name) : is_recorded_(is_recording) {
  push_nvtx(name);
  if (is_recorded_) host_log().open(name);
}

TraceRange::~TraceRange() {
  if (is_recorded_) host_log().close();
  pop_nvtx();
}

void trace_stage_end(std::size_t step, std::string_view stage) {
  mark_nvtx(stage);
  if (is_recording) host_log().end_stage(step, stage);
}

TraceRecorder::TraceRecorder() {
  host_log().take();
  is_recording = true;
}

TraceRecorder::~TraceRecorder() { is_recording = false; }

void TraceRecorder::watch_device() {
  if (std::exchange(has_tried_device_, true)) return;
  try {
    start_device_trace();
  } catch (const std::runtime_error& reason) {
    why_no_device_ = reason.what();
  }
}

Trace TraceRecorder::take() {
  Trace trace{.events = host_log().take(), .notes = {}};
  bool is_cut = trace.events.size() >= kMostTraceEvents;
  if (!why_no_device_.empty()) {
    trace.notes.push_back(fmt::format("the GPU's kernels and copies are missing: {}", why_no_device_));
  } else if (has_tried_device_) {
    const std::vector<TraceEvent> on_device = take_device_events();
    is_cut = is_cut || on_device.size() >= kMostTraceEvents;
    if (on_device.empty())
      trace.notes.emplace_back("CUPTI saw no work on the GPU; it sees only what goes through CUDA");
    trace.events.insert(trace.events.end(), on_device.begin(), on_device.end());
  }
  if (is_cut)
    trace.notes.push_back(fmt::format("only the first {} events of host or GPU are kept", kMostTraceEvents));
  return trace;
}

}  // namespace warpmark
