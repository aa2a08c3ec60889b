// Collects a timeline: the host's ranges and stages, and through CUPTI what the card really did.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace warpmark {

struct TraceEvent {
  std::string name;
  /// `phase` and `stage` on the host; `kernel`, `copy` and `fill` on the card.
  std::string kind;
  /// By `trace_clock`.
  std::int64_t begin = 0;
  std::int64_t end = 0;
  /// -1 for the host.
  std::int64_t stream = -1;
  /// Of a copy or fill; a stage's step.
  std::uint64_t amount = 0;
  /// A kernel's launch shape.
  std::string detail{};
};

struct Trace {
  std::vector<TraceEvent> events;
  /// What is missing, and why.
  std::vector<std::string> notes;
};

/// Keeps a trace small enough to open.
inline constexpr std::size_t kMostTraceEvents = 200'000;

/// Nanoseconds.
std::int64_t trace_clock();

/// Records while it lives. A process has one at a time.
class TraceRecorder {
 public:
  TraceRecorder();
  TraceRecorder(const TraceRecorder&) = delete;
  TraceRecorder& operator=(const TraceRecorder&) = delete;
  ~TraceRecorder();

  /// Records the card too from now on, or notes why it cannot. Later calls do nothing.
  void watch_device();
  /// Waits for the card, and returns what has ended since the last call.
  Trace take();

 private:
  bool has_tried_device_ = false;
  std::string why_no_device_;
};

// CUPTI, loaded on demand and never stopped. The first throws if it cannot be had.
void start_device_trace();
/// At most `kMostTraceEvents`.
std::vector<TraceEvent> take_device_events();

}  // namespace warpmark
