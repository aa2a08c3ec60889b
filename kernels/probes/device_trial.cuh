// What the trials on the GPU share: a stream, a counter on the device, and the pattern.
#pragma once

#include <algorithm>
#include <string>

#include "kernels/probes/probes.hpp"
#include "kernels/runtime/cuda/resources.hpp"
#include "kernels/runtime/unavailable.hpp"

namespace warpmark::probes {

using Count = unsigned long long;

inline constexpr unsigned kThreads = 256;

inline unsigned blocks_for(std::size_t threads) {
  return static_cast<unsigned>(divide_up<std::size_t>(threads, kThreads));
}

__device__ inline std::size_t thread_number() { return std::size_t{blockIdx.x} * kThreads + threadIdx.x; }

template <class Word>
__global__ void write_words(Word* words, std::size_t count, std::uint64_t salt) {
  if (const std::size_t i = thread_number(); i < count) words[i] = pattern<Word>(i, salt);
}

template <class Word>
__global__ void count_stray_words(const Word* words, std::size_t count, std::uint64_t salt, Count* strays) {
  if (const std::size_t i = thread_number(); i < count && words[i] != pattern<Word>(i, salt))
    atomicAdd(strays, 1);
}

template <class T>
T* data_of(const Buffer& buffer) {
  return elements_of<T>(buffer.bytes).data();
}

/// A card that is too small for a trial skips it.
inline Buffer claim_device_memory(std::size_t bytes) {
  std::size_t free = 0;
  std::size_t total = 0;
  gpu::check(cudaMemGetInfo(&free, &total), "querying device memory");
  if (bytes <= free / 2) return gpu::allocate_device(bytes);
  throw Unavailable(std::to_string(bytes) + " bytes are more than half of the free device memory");
}

class DeviceTrial : public Trial {
 protected:
  [[nodiscard]] cudaStream_t stream() const { return stream_.get(); }
  [[nodiscard]] Count* counter() const { return data_of<Count>(counter_); }

  void finish() const {
    gpu::check_launch();
    gpu::wait_for(stream());
  }

  void clear(const Buffer& buffer, std::byte value = std::byte{0xff}) const {
    gpu::queue_fill(buffer.bytes, value, stream());
    finish();
  }
  void clear_counter() const { clear(counter_, std::byte{0}); }

  template <class T>
  void read_back(const Buffer& buffer, std::span<T> values) const {
    gpu::queue_copy(buffer.bytes, std::as_writable_bytes(values), cudaMemcpyDeviceToHost, stream());
    finish();
  }

  [[nodiscard]] Count read_counter() const {
    Count value = 0;
    read_back(counter_, std::span(&value, 1));
    return value;
  }

  template <class Word>
  void write_on_device(const Buffer& buffer, std::uint64_t salt) const {
    const std::size_t count = buffer.bytes.size() / sizeof(Word);
    write_words<<<blocks_for(count), kThreads, 0, stream()>>>(data_of<Word>(buffer), count, salt);
    finish();
  }

  template <class Word>
  [[nodiscard]] Count count_strays_on_device(const Buffer& buffer, std::uint64_t salt) const {
    const std::size_t count = buffer.bytes.size() / sizeof(Word);
    clear_counter();
    count_stray_words<<<blocks_for(count), kThreads, 0, stream()>>>(data_of<Word>(buffer), count, salt,
                                                                    counter());
    return read_counter();
  }

 private:
  gpu::OwnedStream stream_;
  Buffer counter_ = gpu::allocate_device(sizeof(Count));
};

/// The copy of 32-bit words that a kernel makes. `to` may be null.
struct Move {
  const std::uint32_t* from = nullptr;
  std::uint32_t* to = nullptr;
};

/// Makes one move, or two side by side.
void queue_moves(Move first, Move second, std::size_t bytes, cudaStream_t stream);

}  // namespace warpmark::probes
