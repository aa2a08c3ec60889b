#pragma once

#include <optional>

#include "harness/json.hpp"
#include "kernels/runtime/descriptor.hpp"

namespace warpmark {

/// Messages between the parent and a worker, over one end of a socket pair.
class Channel {
 public:
  explicit Channel(Descriptor socket = Descriptor()) : socket_(std::move(socket)) {}

  /// A message to a dead peer is dropped; the next `receive` tells.
  void send(const Json& message) const;
  /// Nothing if the peer is gone.
  [[nodiscard]] std::optional<Json> receive() const;
  /// Whether a message, or the peer's end, comes in time.
  [[nodiscard]] bool wait(double seconds) const;

 private:
  Descriptor socket_;
};

}  // namespace warpmark
