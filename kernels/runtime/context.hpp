// What a variant sees while it runs. The same variant code works under every transfer, because the context
// decides where each array lives and performs, counts and times every copy.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <typeindex>

#include "kernels/runtime/field.hpp"
#include "kernels/runtime/host_arrays.hpp"
#include "kernels/runtime/layout.hpp"
#include "kernels/runtime/loops.hpp"
#include "kernels/runtime/portability.hpp"
#include "kernels/runtime/stopwatch.hpp"
#include "kernels/runtime/trace.hpp"

namespace warpmark {

class Context {
 public:
  Context() = default;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  virtual ~Context() = default;

  /// The array where this variant computes: on the device for a GPU variant. Under `overlapped` it is the
  /// part that belongs to the current chunk. Results reached this way are brought back at the end.
  template <class T>
  std::span<T> operator[](Array<T> array) {
    return elements_of<T>(compute_view(array.index));
  }

  /// The array's host side, as it stands. A result that is only reached this way is not copied at all.
  template <class T>
  std::span<T> host(Array<T> array) {
    return elements_of<T>(host_view(array.index));
  }

  /// Waits for the stream and makes the device's values readable on the host.
  template <class T>
  std::span<T> to_host(Array<T> array) {
    const TraceRange range("to_host");
    download(array.index);
    return host(array);
  }

  /// Makes the host's values readable by later work on the stream.
  template <class T>
  void to_device(Array<T> array) {
    const TraceRange range("to_device");
    upload(array.index);
  }

  /// Runs host work that is part of a GPU variant's computation, and so counts towards `compute`.
  void stage(std::string_view name, auto&& host_work) {
    begin_stage();
    traced(name, host_work);
    end_stage(name);
  }

  /// Names a stage that has just been queued or done, and the fields that it wrote. `warpmark debug` compares
  /// them with the reference's at the stage of the same name and step, and a trace shows where it ended.
  void reached(std::size_t step, std::string_view stage, std::initializer_list<Field> written) {
    trace_stage_end(step, stage);
    if (watcher_ != nullptr) watcher_->reached(*this, step, stage, written);
  }
  /// For a variant that would queue many steps at once, in a graph or a single kernel.
  [[nodiscard]] bool is_watched() const { return watcher_ != nullptr; }
  void watch(StageWatcher* watcher) { watcher_ = watcher; }

  /// A handle, plan or table that does not depend on the input's values. The first run, which is never a
  /// sample, makes one of each type, and that time counts as `setup`.
  template <class T>
  T& once(auto&& make) {
    std::shared_ptr<void>& kept = kept_[typeid(T)];
    if (!kept) {
      const TraceRange range("setup");
      const Stopwatch making;
      kept = std::shared_ptr<T>(new T(make()));  // NOLINT(modernize-make-shared): `T` need not be movable.
      setup_seconds_ += making.seconds();
    }
    return *static_cast<T*>(kept.get());
  }

  /// Where a GPU variant queues its work.
  virtual Stream stream() { return nullptr; }
  /// Runs element-wise bodies under the variant's programming model, or for a CPU variant on its threads.
  virtual Loops& loops() { throw std::logic_error("this context has no launcher"); }

 protected:
  virtual Bytes compute_view(std::size_t index) = 0;
  virtual Bytes host_view(std::size_t index) = 0;
  virtual void download(std::size_t /*index*/) {}
  virtual void upload(std::size_t /*index*/) {}
  virtual void begin_stage() {}
  virtual void end_stage(std::string_view /*name*/) {}

  double setup_seconds_ = 0;

 private:
  std::map<std::type_index, std::shared_ptr<void>> kept_;
  StageWatcher* watcher_ = nullptr;
};

}  // namespace warpmark
