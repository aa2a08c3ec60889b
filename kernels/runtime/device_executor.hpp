// What the executors of `total` and of `compute` have in common.
#pragma once

#include <memory>
#include <optional>

#include "kernels/runtime/device_arrays.hpp"

namespace warpmark {

class DeviceExecutor : public Executor {
 public:
  [[nodiscard]] Processor processor() const final { return backend_.processor(); }
  [[nodiscard]] bool needs_reset() const final { return arrays_.are_changed_by_a_run(); }

  Stream stream() override { return queue_for_work().stream(); }

  Loops& loops() final {
    if (!launcher_) {
      const Stopwatch making;
      launcher_ = backend_.make_launcher([this]() -> Queue& { return queue_for_work(); });
      setup_seconds_ += making.seconds();
    }
    return *launcher_;
  }

 protected:
  DeviceExecutor(const Layout& layout, const HostArrays& given, std::optional<Transfer> transfer,
                 ProgrammingModel model)
      : backend_(backend_of(model)), arrays_(backend_, layout, given, transfer) {
    setup_seconds_ = arrays_.take_setup_seconds();
  }

  /// Where the work goes that the variant is about to queue.
  virtual Queue& queue_for_work() = 0;

  void call(const Body& body) {
    body(*this);
    backend_.check_launches();
    setup_seconds_ += arrays_.take_setup_seconds() + (launcher_ ? launcher_->take_setup_seconds() : 0);
  }

  [[nodiscard]] bool has_run_loops() const { return launcher_ != nullptr; }

  Backend& backend_;
  DeviceArrays arrays_;

 private:
  std::unique_ptr<Launcher> launcher_;
};

}  // namespace warpmark
