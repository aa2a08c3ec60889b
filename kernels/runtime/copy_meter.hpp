#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "kernels/runtime/backend.hpp"

namespace warpmark {

/// Performs the explicit copies of one direction, counts them and, when asked, times them with events.
class CopyMeter {
 public:
  CopyMeter(Backend& backend, Direction direction) : backend_(backend), direction_(direction) {}

  void set_timed(bool timed) { timed_ = timed; }

  void copy(Bytes from, Bytes to, Queue& queue) {
    mark(queue);
    queue.copy(from, to, direction_);
    mark(queue);
    copies_.bytes += from.size();
    ++copies_.count;
  }

  /// The copies since the last call. Events are read only here, outside the timed region.
  Copies take() {
    Copies copies = std::exchange(copies_, {});
    for (std::size_t i = 0; i < marks_; i += 2) copies.seconds += events_[i + 1]->seconds_since(*events_[i]);
    marks_ = 0;
    return copies;
  }

 private:
  void mark(Queue& queue) {
    if (!timed_) return;
    if (marks_ == events_.size()) events_.push_back(backend_.make_mark(true));
    events_[marks_++]->record(queue);
  }

  Backend& backend_;
  Direction direction_;
  bool timed_ = false;
  Copies copies_;
  std::vector<std::unique_ptr<Mark>> events_;
  std::size_t marks_ = 0;
};

}  // namespace warpmark
