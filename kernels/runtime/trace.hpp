// Names stretches of host time: for Nsight through NVTX, and for a `TraceRecorder`. With neither listening, a
// range costs a few nanoseconds.
#pragma once

#include <cstddef>
#include <string_view>

namespace warpmark {

/// The range around one run of a variant. The timelines of a file are lined up at its start.
inline constexpr std::string_view kSampleRange = "sample";

class TraceRange {
 public:
  explicit TraceRange(std::string_view name);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();

 private:
  bool is_recorded_;
};

/// Runs `work` inside a range.
decltype(auto) traced(std::string_view name, auto&& work) {
  const TraceRange range(name);
  return work();
}

/// A stage began where the one before it ended. NVTX cannot be told that afterwards, so it gets a mark.
void trace_stage_end(std::size_t step, std::string_view stage);

}  // namespace warpmark
