// What a kernel's header needs in order to be read by both the host compiler and nvcc.
#pragma once

#include <cstddef>

#ifdef __CUDACC__
#define WARPMARK_SHARED __host__ __device__ __forceinline__
#else
#define WARPMARK_SHARED inline
#endif

struct CUstream_st;

namespace warpmark {

/// `cudaStream_t`, spelled so that host code needs no CUDA header.
using Stream = CUstream_st*;

template <class T>
WARPMARK_SHARED constexpr T divide_up(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
WARPMARK_SHARED constexpr T round_up(T value, T multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace warpmark
