#pragma once

#include "kernels/runtime/cuda/resources.hpp"

namespace warpmark::gpu {

/// Holds a stream back while the host queues work behind it, which keeps launch latency out of event times.
/// The gate gives way by itself after a few milliseconds, so a variant that waits for the stream cannot
/// deadlock.
class Gate {
 public:
  struct Signals {
    unsigned opened;
    unsigned expired;
  };

  Gate() : memory_(allocate_pinned(sizeof(Signals))), signals_(elements_of<Signals>(memory_.bytes).data()) {
    signals_->opened = 0;
    signals_->expired = 0;
  }

  void close(cudaStream_t stream);
  void open() { signals_->opened = ticket_; }
  /// Whether the gate that closed last gave way before it was opened. Valid once the stream has passed it.
  [[nodiscard]] bool expired() const { return signals_->expired == ticket_; }

 private:
  Buffer memory_;
  volatile Signals* signals_;
  unsigned ticket_ = 0;
};

}  // namespace warpmark::gpu
