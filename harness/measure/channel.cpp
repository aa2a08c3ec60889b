#include "harness/measure/channel.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

namespace warpmark {
namespace {

/// Repeats `step`, a `send` or `recv` of the bytes from an offset on, until all have gone through.
bool move_all(std::size_t bytes, auto&& step) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t moved = step(done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    done += moved;
  }
  return true;
}

bool send_all(int socket, const void* data, std::size_t bytes) {
  return move_all(bytes, [&](std::size_t done) {
    return send(socket, static_cast<const char*>(data) + done, bytes - done, MSG_NOSIGNAL);
  });
}

bool receive_all(int socket, void* data, std::size_t bytes) {
  return move_all(bytes, [&](std::size_t done) {
    return recv(socket, static_cast<char*>(data) + done, bytes - done, 0);
  });
}

}  // namespace

void Channel::send(const Json& message) const {
  // CBOR, unlike text, carries infinities and any bytes.
  const std::vector<std::uint8_t> body = Json::to_cbor(message);
  const std::uint64_t size = body.size();
  if (send_all(socket_.get(), &size, sizeof(size))) send_all(socket_.get(), body.data(), size);
}

std::optional<Json> Channel::receive() const {
  std::uint64_t size = 0;
  if (!receive_all(socket_.get(), &size, sizeof(size))) return std::nullopt;
  std::vector<std::uint8_t> body(size);
  if (!receive_all(socket_.get(), body.data(), size)) return std::nullopt;
  return Json::from_cbor(body);
}

bool Channel::wait(double seconds) const {
  pollfd watched{.fd = socket_.get(), .events = POLLIN, .revents = 0};
  const auto milliseconds =
      static_cast<int>(std::min<double>(1e3 * seconds, std::numeric_limits<int>::max()));
  return checked(poll(&watched, 1, milliseconds), "waiting for a worker") > 0;
}

}  // namespace warpmark
