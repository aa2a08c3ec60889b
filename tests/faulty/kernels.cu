#include <cuda/std/chrono>

#include "kernels/runtime/cuda/resources.hpp"
#include "tests/faulty/kernels.hpp"

namespace warpmark::faulty {
namespace {

__global__ void add_one_slowly(float* values, std::size_t count, double microseconds) {
  using Clock = cuda::std::chrono::system_clock;
  const auto start = Clock::now();
  for (std::size_t i = threadIdx.x; i < count; i += blockDim.x) values[i] += 1;
  while (cuda::std::chrono::duration<double, cuda::std::micro>(Clock::now() - start).count() < microseconds) {
  }
}

}  // namespace

void add_one(std::span<float> values, double microseconds, Stream stream) {
  add_one_slowly<<<1, 256, 0, stream>>>(values.data(), values.size(), microseconds);
  gpu::check_launch();
}

void write_to_null(Stream stream) { add_one({static_cast<float*>(nullptr), 1}, 0, stream); }

void add_one_and_wait(std::span<float> values, double microseconds, Stream stream) {
  add_one(values, microseconds, stream);
  gpu::wait_for(stream);
}

void add_one_with_allocation(std::span<float> values, double microseconds, Stream stream) {
  const Buffer freed_after_the_launch = gpu::allocate_device(64);
  add_one(values, microseconds, stream);
}

void add_one_on_own_stream(std::span<float> values, double microseconds, bool waits) {
  const gpu::OwnedStream stream;
  add_one(values, microseconds, stream.get());
  if (waits) gpu::wait_for(stream.get());
}

void allocate_too_much() { gpu::allocate_device(std::size_t{1} << 50); }

}  // namespace warpmark::faulty
