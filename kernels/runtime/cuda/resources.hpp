// Owners of CUDA streams, events and memory.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>

#include "kernels/runtime/cuda/check.hpp"
#include "kernels/runtime/host_arrays.hpp"

namespace warpmark::gpu {

class OwnedStream {
 public:
  OwnedStream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "creating a stream");
    stream_.reset(stream);
  }
  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }

 private:
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
};

class Event {
 public:
  explicit Event(unsigned flags = cudaEventDefault) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, flags), "creating an event");
    event_.reset(event);
  }

  void record(cudaStream_t stream) { check(cudaEventRecord(event_.get(), stream), "recording an event"); }

  /// Holds back later work on `waiting` until everything now queued on `first` is done.
  void order(cudaStream_t first, cudaStream_t waiting) {
    record(first);
    check(cudaStreamWaitEvent(waiting, event_.get(), 0), "ordering two streams");
  }

  [[nodiscard]] double seconds_since(const Event& start) const {
    float milliseconds = 0;
    check(cudaEventSynchronize(event_.get()), "waiting for an event");
    check(cudaEventElapsedTime(&milliseconds, start.event_.get(), event_.get()), "reading an event");
    return 1e-3 * milliseconds;
  }

 private:
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event_{nullptr, cudaEventDestroy};
};

inline Buffer allocate_device(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes), "allocating device memory");
  return {{static_cast<std::byte*>(memory), bytes}, {memory, cudaFree}};
}

/// Page-locked, and addressable from the device at the same address.
inline Buffer allocate_pinned(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "allocating page-locked memory");
  return {{static_cast<std::byte*>(memory), bytes}, {memory, cudaFreeHost}};
}

inline Buffer allocate_managed(std::size_t bytes) {
  void* memory = nullptr;
  check(cudaMallocManaged(&memory, bytes, cudaMemAttachGlobal), "allocating managed memory");
  return {{static_cast<std::byte*>(memory), bytes}, {memory, cudaFree}};
}

inline void queue_copy(Bytes from, Bytes to, cudaMemcpyKind direction, cudaStream_t stream) {
  check(cudaMemcpyAsync(to.data(), from.data(), from.size(), direction, stream), "copying an array");
}

inline void queue_fill(Bytes bytes, std::byte value, cudaStream_t stream) {
  if (bytes.empty()) return;
  check(cudaMemsetAsync(bytes.data(), std::to_integer<int>(value), bytes.size(), stream), "filling an array");
}

}  // namespace warpmark::gpu
