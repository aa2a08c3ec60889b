#pragma once

#include <cooperative_groups.h>

#include "kernels/runtime/cuda/check.hpp"
#include "kernels/sssp/scratch.hpp"

namespace warpmark::sssp {

inline constexpr unsigned kThreads = 1024;
inline constexpr unsigned kWarp = 32;
inline constexpr unsigned kWholeWarp = 0xffffffff;

/// One block to a multiprocessor at most, so that all run at once and can wait for each other.
inline unsigned blocks_for(std::size_t wanted) {
  return std::clamp<std::size_t>(wanted, 1, gpu::device_attribute(cudaDevAttrMultiProcessorCount));
}

template <class... Arguments>
void launch_together(void (*kernel)(Arguments...), unsigned blocks, Stream stream, Arguments... arguments) {
  cudaLaunchAttribute together{};
  together.id = cudaLaunchAttributeCooperative;
  together.val.cooperative = 1;
  const cudaLaunchConfig_t launch{blocks, kThreads, 0, stream, &together, 1};
  gpu::check(cudaLaunchKernelEx(&launch, kernel, arguments...), "launching a kernel");
}

inline __device__ unsigned warp_min(unsigned value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(kWholeWarp, value);
#else
  for (unsigned step = 1; step < kWarp; step *= 2)
    value = min(value, __shfl_xor_sync(kWholeWarp, value, step));
  return value;
#endif
}

inline __device__ unsigned long long warp_min(unsigned long long value) {
  const unsigned high = warp_min(static_cast<unsigned>(value >> 32));
  const unsigned low = warp_min(value >> 32 == high ? static_cast<unsigned>(value) : ~0U);
  return static_cast<unsigned long long>(high) << 32 | low;
}

template <class Unsigned>
__device__ Unsigned warp_max(Unsigned value) {
  return ~warp_min(~value);
}

}  // namespace warpmark::sssp
