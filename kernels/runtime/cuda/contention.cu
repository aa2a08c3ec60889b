// The card shares its time among processes in slices of a few milliseconds. So a kernel that watches the
// clock sees gaps in it exactly when another process has work, even one in another container.
#include "kernels/runtime/cuda/resources.hpp"
#include "kernels/runtime/device.hpp"

namespace warpmark {
namespace {

__device__ std::uint64_t nanoseconds() {
  std::uint64_t time = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

__global__ void add_up_gaps(std::uint64_t* lost) {
  constexpr std::uint64_t kWatch = 8'000'000;
  constexpr std::uint64_t kLeastGap = 100'000;
  std::uint64_t sum = 0;
  for (std::uint64_t start = nanoseconds(), last = start; last - start < kWatch;) {
    const std::uint64_t now = nanoseconds();
    if (now - last > kLeastGap) sum += now - last;
    last = now;
  }
  *lost = sum;
}

}  // namespace

bool is_device_contended() {
  constexpr std::uint64_t kLeastLost = 300'000;
  const Buffer memory = gpu::allocate_pinned(sizeof(std::uint64_t));
  std::uint64_t* const lost = elements_of<std::uint64_t>(memory.bytes).data();
  add_up_gaps<<<1, 1>>>(lost);
  gpu::check_launch();
  gpu::wait_for_device();
  return *lost > kLeastLost;
}

}  // namespace warpmark
