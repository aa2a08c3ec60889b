#include "kernels/runtime/executor.hpp"
#include "kernels/runtime/launchers/launchers.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

class HostExecutor final : public Executor {
 public:
  HostExecutor(const Layout& layout, const HostArrays& given)
      : layout_(layout), given_(given), arrays_(given) {
    const Stopwatch setup;
    for (std::size_t i = 0; i < layout.arrays().size(); ++i) {
      const ArraySpec& array = layout.arrays()[i];
      if (array.is_result()) arrays_.buffers[i] = allocate_huge(array.bytes());
      if (array.is_scratch()) arrays_.buffers[i] = {};
    }
    setup_seconds_ = setup.seconds();
  }

  void reset(std::byte poison) override {
    poison_ = poison;
    for (std::size_t i = 0; i < layout_.arrays().size(); ++i) {
      const ArraySpec& array = layout_.arrays()[i];
      if (array.role == Role::state) copy_bytes(given_.buffers[i].bytes, host_view(i));
      if (!array.is_given()) fill_bytes(arrays_.buffers[i].bytes, poison);
    }
  }

  Timing run(const Body& body) override {
    const Stopwatch wall;
    body(*this);
    return {.seconds = wall.seconds()};
  }

  const HostArrays& results() override { return arrays_; }
  [[nodiscard]] bool needs_reset() const override { return layout_.has_state(); }
  Loops& loops() override { return host_loops(); }

 private:
  Bytes compute_view(std::size_t index) override { return host_view(index); }

  Bytes host_view(std::size_t index) override {
    Buffer& buffer = arrays_.buffers[index];
    const ArraySpec& array = layout_.arrays()[index];
    if (!buffer.owner && array.is_scratch() && array.role != Role::device_scratch) {
      const Stopwatch setup;
      buffer = allocate_huge(array.bytes());
      fill_bytes(buffer.bytes, poison_);
      setup_seconds_ += setup.seconds();
    }
    return buffer.bytes;
  }

  const Layout& layout_;
  const HostArrays& given_;
  HostArrays arrays_;
  std::byte poison_{0xff};
};

}  // namespace

std::unique_ptr<Executor> make_host_executor(const Layout& layout, const HostArrays& given) {
  return std::make_unique<HostExecutor>(layout, given);
}

}  // namespace warpmark
