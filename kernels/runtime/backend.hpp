// What the executors need of a device. CUDA's serves OpenACC and OpenMP target too; OpenCL has its own.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "kernels/runtime/executor.hpp"

namespace warpmark {

enum class Direction : std::uint8_t { to_device, to_host };
enum class Memory : std::uint8_t { device, pinned, managed };

class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

/// Device work, done in the order of the calls.
class Queue : public Interface {
 public:
  virtual void copy(Bytes from, Bytes to, Direction direction) = 0;
  virtual void fill(Bytes bytes, std::byte value) = 0;
  /// Opens the gate first.
  virtual void wait() = 0;
  /// Null outside CUDA.
  virtual Stream stream() { return nullptr; }

  /// Holds later work back until the gate opens, which keeps launch latency out of the time between marks.
  virtual void close_gate() {}
  virtual void open_gate() {}
  [[nodiscard]] virtual bool has_gate() const { return false; }
  /// Whether the last gate gave way before it was opened. Valid once the queue has passed it.
  [[nodiscard]] virtual bool gate_expired() const { return false; }
};

/// A place in a queue of the same backend.
class Mark : public Interface {
 public:
  virtual void record(Queue& queue) = 0;
  /// Holds back later work on `waiting` until everything now in `first` is done.
  virtual void order(Queue& first, Queue& waiting) = 0;
  /// Waits for this mark.
  [[nodiscard]] virtual double seconds_since(const Mark& start) const = 0;
};

/// Gives the queue that a loop belongs in. A launcher asks it for every loop.
using QueueSource = std::function<Queue&()>;

class Launcher : public Loops {
 public:
  /// The time spent on compiling and loading since the last call.
  double take_setup_seconds() { return std::exchange(setup_seconds_, 0); }

 protected:
  double setup_seconds_ = 0;
};

/// It lives as long as the process.
class Backend : public Interface {
 public:
  [[nodiscard]] virtual Processor processor() const = 0;
  /// Memory that, when written, pushes everything else out of the device's caches.
  virtual Buffer cache_filler() = 0;
  virtual Buffer allocate(Memory memory, std::size_t bytes) = 0;
  virtual std::unique_ptr<Queue> make_queue() = 0;
  /// One that loops can be launched in. Two of them may be the same underneath.
  virtual std::unique_ptr<Queue> make_work_queue() { return make_queue(); }
  virtual std::unique_ptr<Mark> make_mark(bool timed) = 0;
  virtual std::unique_ptr<Launcher> make_launcher(QueueSource queue) = 0;
  /// Throws if work that was queued behind the executor's back could not start.
  virtual void check_launches() {}
  /// Waits for every queue, and for the streams that a variant made for itself.
  virtual void wait_for_device() = 0;
};

struct CardIdentity {
  std::array<std::uint8_t, 16> uuid{};
  std::size_t l2_bytes = 0;
};

/// Empty unless `select_device` has succeeded.
std::optional<CardIdentity> selected_card();

/// On the selected card.
Backend& cuda_backend(ProgrammingModel model);
Backend& backend_of(ProgrammingModel model);

}  // namespace warpmark
