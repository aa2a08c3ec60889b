#include "kernels/runtime/backend.hpp"

#include <optional>

#include "kernels/runtime/cuda/gate.hpp"
#include "kernels/runtime/launchers/launchers.hpp"

namespace warpmark {
namespace {

class CudaQueue final : public Queue {
 public:
  void copy(Bytes from, Bytes to, Direction direction) override {
    gpu::queue_copy(from, to,
                    direction == Direction::to_device ? cudaMemcpyHostToDevice : cudaMemcpyDeviceToHost,
                    stream());
  }
  void fill(Bytes bytes, std::byte value) override { gpu::queue_fill(bytes, value, stream()); }

  void wait() override {
    open_gate();
    gpu::wait_for(stream());
  }

  Stream stream() override { return stream_.get(); }

  void close_gate() override { (gate_ ? *gate_ : gate_.emplace()).close(stream()); }
  void open_gate() override {
    if (gate_) gate_->open();
  }
  [[nodiscard]] bool gate_expired() const override { return gate_ && gate_->expired(); }

 private:
  gpu::OwnedStream stream_;
  std::optional<gpu::Gate> gate_;
};

class CudaMark final : public Mark {
 public:
  explicit CudaMark(bool timed) : event_(timed ? cudaEventDefault : cudaEventDisableTiming) {}

  void record(Queue& queue) override { event_.record(queue.stream()); }
  void order(Queue& first, Queue& waiting) override { event_.order(first.stream(), waiting.stream()); }
  [[nodiscard]] double seconds_since(const Mark& start) const override {
    return event_.seconds_since(static_cast<const CudaMark&>(start).event_);
  }

 private:
  gpu::Event event_;
};

std::string card_name() {
  cudaDeviceProp properties{};
  gpu::check(cudaGetDeviceProperties(&properties, gpu::current_device()), "querying the device");
  return properties.name;
}

class CudaBackend final : public Backend {
 public:
  [[nodiscard]] Processor processor() const override { return {.is_gpu = true, .name = name_}; }

  [[nodiscard]] std::size_t cache_bytes() const override {
    return static_cast<std::size_t>(gpu::device_attribute(cudaDevAttrL2CacheSize));
  }

  Buffer allocate(Memory memory, std::size_t bytes) override {
    if (memory == Memory::device) return gpu::allocate_device(bytes);
    return memory == Memory::pinned ? gpu::allocate_pinned(bytes) : gpu::allocate_managed(bytes);
  }

  std::unique_ptr<Queue> make_queue() override { return std::make_unique<CudaQueue>(); }
  std::unique_ptr<Mark> make_mark(bool timed) override { return std::make_unique<CudaMark>(timed); }

  std::unique_ptr<Launcher> make_launcher(ProgrammingModel /*model*/, QueueSource queue) override {
    return make_cuda_launcher(std::move(queue));
  }

  void check_launches() override { gpu::check_launch(); }
  void wait_for_device() override { gpu::wait_for_device(); }

 private:
  std::string name_ = card_name();
};

}  // namespace

Backend& cuda_backend() {
  static CudaBackend backend;
  return backend;
}

}  // namespace warpmark
