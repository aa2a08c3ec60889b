#include "kernels/runtime/backend.hpp"

#include <map>
#include <optional>

#include "kernels/runtime/cuda/gate.hpp"
#include "kernels/runtime/launchers/launchers.hpp"

namespace warpmark {
namespace {

class CudaQueue final : public Queue {
 public:
  explicit CudaQueue(std::shared_ptr<gpu::OwnedStream> stream = std::make_shared<gpu::OwnedStream>())
      : stream_(std::move(stream)) {}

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

  Stream stream() override { return stream_->get(); }

  void close_gate() override { (gate_ ? *gate_ : gate_.emplace()).close(stream()); }
  void open_gate() override {
    if (gate_) gate_->open();
  }
  [[nodiscard]] bool has_gate() const override { return true; }
  [[nodiscard]] bool gate_expired() const override { return gate_ && gate_->expired(); }

 private:
  std::shared_ptr<gpu::OwnedStream> stream_;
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
  explicit CudaBackend(ProgrammingModel model) : model_(model) {
    if (model != ProgrammingModel::cuda) work_stream_ = std::make_shared<gpu::OwnedStream>();
  }

  [[nodiscard]] Processor processor() const override { return {.is_gpu = true, .name = name_}; }

  Buffer cache_filler() override {
    return gpu::allocate_device(static_cast<std::size_t>(gpu::device_attribute(cudaDevAttrL2CacheSize)));
  }

  Buffer allocate(Memory memory, std::size_t bytes) override {
    if (memory == Memory::device) return gpu::allocate_device(bytes);
    return memory == Memory::pinned ? gpu::allocate_pinned(bytes) : gpu::allocate_managed(bytes);
  }

  std::unique_ptr<Queue> make_queue() override { return std::make_unique<CudaQueue>(); }
  std::unique_ptr<Queue> make_work_queue() override {
    return work_stream_ ? std::make_unique<CudaQueue>(work_stream_) : make_queue();
  }
  std::unique_ptr<Mark> make_mark(bool timed) override { return std::make_unique<CudaMark>(timed); }

  std::unique_ptr<Launcher> make_launcher(QueueSource queue) override {
    if (!work_stream_) return make_cuda_launcher(*this, std::move(queue));
    return make_directive_launcher(*this, std::move(queue), model_, work_stream_->get());
  }

  void check_launches() override { gpu::check_launch(); }
  void wait_for_device() override { gpu::wait_for_device(); }

 private:
  ProgrammingModel model_;
  /// A module of directives has one slot for a loop's parameters, so all its loops take turns on one stream.
  std::shared_ptr<gpu::OwnedStream> work_stream_;
  std::string name_ = card_name();
};

}  // namespace

Backend& cuda_backend(ProgrammingModel model) {
  // Never destroyed: libgomp destroys the stream that it was given.
  static auto* const kBackends = new std::map<ProgrammingModel, CudaBackend>;
  return kBackends->try_emplace(model, model).first->second;
}

}  // namespace warpmark
