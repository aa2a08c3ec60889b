// OpenCL's memory, queues and events. Device memory is coarse-grained shared virtual memory, so that an array
// has an address, as under every other model.
#include <fmt/format.h>

#include "kernels/runtime/opencl/device.hpp"
#include "kernels/runtime/opencl/opencl.hpp"
#include "kernels/runtime/unavailable.hpp"

namespace warpmark::opencl {
namespace {

class CommandQueue final : public Queue {
 public:
  explicit CommandQueue(const Device& device) : api_(*device.api) {
    const std::array<cl_queue_properties, 3> properties{CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_int status = CL_SUCCESS;
    cl_command_queue queue =
        api_.clCreateCommandQueueWithProperties(device.context, device.id, properties.data(), &status);
    check(status, "creating a queue");
    // After an exception, work may still be queued on memory that is about to be freed.
    handle.reset(queue, [&api = api_](cl_command_queue finished) {
      api.clFinish(finished);
      api.clReleaseCommandQueue(finished);
    });
  }

  void copy(Bytes from, Bytes to, Direction /*direction*/) override {
    if (from.empty()) return;
    check(api_.clEnqueueSVMMemcpy(handle.get(), CL_FALSE, to.data(), from.data(), from.size(), 0, nullptr,
                                  nullptr),
          "copying an array");
  }

  void fill(Bytes bytes, std::byte value) override {
    if (bytes.empty()) return;
    // A pattern of one byte fills at a quarter of the speed.
    const std::array pattern{value, value, value, value};
    check(api_.clEnqueueSVMMemFill(handle.get(), bytes.data(), pattern.data(),
                                   bytes.size() % pattern.size() == 0 ? pattern.size() : 1, bytes.size(), 0,
                                   nullptr, nullptr),
          "filling an array");
  }

  void wait() override { check(api_.clFinish(handle.get()), "waiting for a queue"); }

  Shared<cl_command_queue> handle;

 private:
  const cl_icd_dispatch& api_;
};

class Marker final : public Mark {
 public:
  explicit Marker(const Device& device) : api_(*device.api) {}

  void record(Queue& queue) override {
    cl_event event = nullptr;
    check(api_.clEnqueueMarkerWithWaitList(handle_of(queue), 0, nullptr, &event), "recording an event");
    event_.reset(event, api_.clReleaseEvent);
  }

  void order(Queue& first, Queue& waiting) override {
    record(first);
    cl_event event = event_.get();
    check(api_.clFlush(handle_of(first)), "starting a queue");
    check(api_.clEnqueueBarrierWithWaitList(handle_of(waiting), 1, &event, nullptr), "ordering two queues");
  }

  [[nodiscard]] double seconds_since(const Mark& start) const override {
    const std::int64_t end = nanoseconds();
    return 1e-9 * static_cast<double>(end - static_cast<const Marker&>(start).nanoseconds());
  }

 private:
  [[nodiscard]] std::int64_t nanoseconds() const {
    cl_event event = event_.get();
    cl_ulong time = 0;
    check(api_.clWaitForEvents(1, &event), "waiting for an event");
    check(api_.clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, nullptr),
          "reading an event");
    return static_cast<std::int64_t>(time);
  }

  const cl_icd_dispatch& api_;
  Shared<cl_event> event_;
};

class OpenClBackend final : public Backend {
 public:
  explicit OpenClBackend(int index) : device_(open_device(index)) {}

  [[nodiscard]] Processor processor() const override {
    return {.is_gpu = device_.is(CL_DEVICE_TYPE_GPU), .name = device_.name()};
  }

  /// Allocation is slow here, so executors share one. A CPU keeps its caches warm, as for a CPU variant.
  Buffer cache_filler() override {
    if (filler_.owner || !device_.is(CL_DEVICE_TYPE_GPU)) return filler_;
    // NVIDIA's OpenCL reports the size of the L1 caches.
    const std::optional<CardIdentity> card = selected_card();
    constexpr std::size_t kBeyondAnyL2 = std::size_t{128} << 20;
    return filler_ = allocate(Memory::device, card ? card->l2_bytes : kBeyondAnyL2);
  }

  Buffer allocate(Memory memory, std::size_t bytes) override {
    if (bytes == 0) return {};
    if (bytes > device_.info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
      throw Unavailable(fmt::format("an array of {} bytes is more than OpenCL allocates at once on {}", bytes,
                                    device_.name()));
    }
    if (memory == Memory::managed) throw std::logic_error("OpenCL has no managed memory");
    return memory == Memory::device ? allocate_device(bytes) : allocate_pinned(bytes);
  }

  std::unique_ptr<Queue> make_queue() override {
    auto queue = std::make_unique<CommandQueue>(device_);
    std::erase_if(queues_, [](const auto& each) { return each.expired(); });
    queues_.push_back(queue->handle);
    return queue;
  }

  std::unique_ptr<Mark> make_mark(bool /*timed*/) override { return std::make_unique<Marker>(device_); }

  std::unique_ptr<Launcher> make_launcher(QueueSource queue) override {
    return opencl::make_launcher(device_, *this, std::move(queue));
  }

  void wait_for_device() override { check(finish_queues(), "waiting for the device"); }

 private:
  cl_int finish_queues() {
    cl_int worst = CL_SUCCESS;
    for (const auto& queue : queues_) {
      if (const auto alive = queue.lock()) worst = std::min(worst, device_.api->clFinish(alive.get()));
    }
    return worst;
  }

  Buffer allocate_device(std::size_t bytes) {
    void* memory = device_.api->clSVMAlloc(device_.context, CL_MEM_READ_WRITE, bytes, 0);
    if (memory == nullptr) throw std::runtime_error("OpenCL failed while allocating device memory");
    device_.allocations.push_back(memory);
    const auto free = [this](void* unused) {
      finish_queues();
      std::erase(device_.allocations, unused);
      device_.api->clSVMFree(device_.context, unused);
    };
    Buffer buffer{{static_cast<std::byte*>(memory), bytes}, {memory, free}};
    // The driver places memory on the device only when a command first writes it there.
    own_queue_.fill(buffer.bytes, std::byte{0xff});
    own_queue_.wait();
    return buffer;
  }

  /// Mapping a buffer that the driver keeps on the host is OpenCL's way to page-locked memory.
  Buffer allocate_pinned(std::size_t bytes) {
    const cl_icd_dispatch& api = *device_.api;
    cl_int status = CL_SUCCESS;
    cl_mem created = api.clCreateBuffer(device_.context, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr, &status);
    check(status, "allocating page-locked memory");
    const Shared<cl_mem> buffer(created, api.clReleaseMemObject);
    void* memory =
        api.clEnqueueMapBuffer(handle_of(own_queue_), created, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0,
                               bytes, 0, nullptr, nullptr, &status);
    check(status, "mapping page-locked memory");
    const auto unmap = [this, buffer](void* mapped) {
      finish_queues();
      device_.api->clEnqueueUnmapMemObject(handle_of(own_queue_), buffer.get(), mapped, 0, nullptr, nullptr);
      device_.api->clFinish(handle_of(own_queue_));
    };
    return {{static_cast<std::byte*>(memory), bytes}, {memory, unmap}};
  }

  Device device_;
  CommandQueue own_queue_{device_};
  std::vector<Shared<cl_command_queue>::weak_type> queues_;
  Buffer filler_;
};

}  // namespace

cl_command_queue handle_of(Queue& queue) { return static_cast<CommandQueue&>(queue).handle.get(); }

Backend& backend(int index) {
  // Never destroyed: by then the driver may have shut itself down.
  static auto* const kBackend = new OpenClBackend(index);
  return *kBackend;
}

}  // namespace warpmark::opencl
