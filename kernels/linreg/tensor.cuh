// Float64 matrix products on the tensor cores, by whole warps: C (8 x 8) += A (8 x 4) B (4 x 8).
//
// With g = lane / 4 and t = lane % 4, a lane holds A[g][t], B[t][g], and C[g][2t] and C[g][2t + 1].
#pragma once

namespace warpmark::linreg {

inline constexpr int kTile = 8;
inline constexpr int kDepth = 4;

__device__ inline int lane_g() { return static_cast<int>(threadIdx.x % 32 / kDepth); }
__device__ inline int lane_t() { return static_cast<int>(threadIdx.x % kDepth); }

__device__ __forceinline__ void multiply_add(double2& c, double a, double b) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
      : "+d"(c.x), "+d"(c.y)
      : "d"(a), "d"(b));
#else
#pragma unroll 1
  for (int k = 0; k < kDepth; ++k) {
    const double left = __shfl_sync(~0U, a, k, kDepth);
    c.x += left * __shfl_sync(~0U, b, 2 * lane_t() * kDepth + k);
    c.y += left * __shfl_sync(~0U, b, (2 * lane_t() + 1) * kDepth + k);
  }
#endif
}

/// Two products with the same B. Hopper reaches its full rate only this way.
__device__ __forceinline__ void multiply_add(double2& c0, double2& c1, double a0, double a1, double b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
      : "+d"(c0.x), "+d"(c0.y), "+d"(c1.x), "+d"(c1.y)
      : "d"(a0), "d"(a1), "d"(b));
#else
  multiply_add(c0, a0, b);
  multiply_add(c1, a1, b);
#endif
}

}  // namespace warpmark::linreg
