#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "kernels/runtime/cuda/resources.hpp"
#include "kernels/runtime/executor.hpp"

namespace warpmark::gpu {

/// Performs the explicit copies of one direction, counts them and, when asked, times them with events.
class CopyMeter {
 public:
  explicit CopyMeter(cudaMemcpyKind direction) : direction_(direction) {}

  void set_timed(bool timed) { timed_ = timed; }

  void copy(Bytes from, Bytes to, cudaStream_t stream) {
    mark(stream);
    queue_copy(from, to, direction_, stream);
    mark(stream);
    copies_.bytes += from.size();
    ++copies_.count;
  }

  /// The copies since the last call. Events are read only here, outside the timed region.
  Copies take() {
    Copies copies = std::exchange(copies_, {});
    for (std::size_t i = 0; i < marks_; i += 2) copies.seconds += events_[i + 1].seconds_since(events_[i]);
    marks_ = 0;
    return copies;
  }

 private:
  void mark(cudaStream_t stream) {
    if (!timed_) return;
    if (marks_ == events_.size()) events_.emplace_back();
    events_[marks_++].record(stream);
  }

  cudaMemcpyKind direction_;
  bool timed_ = false;
  Copies copies_;
  std::vector<Event> events_;
  std::size_t marks_ = 0;
};

}  // namespace warpmark::gpu
