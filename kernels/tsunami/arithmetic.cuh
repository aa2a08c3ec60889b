// The equations' arithmetic for the fused kernel. The library's inverses and roots call out for special
// cases, which costs registers and keeps neighbouring ones from overlapping. These take positive normal
// numbers only, and refine the hardware's 20 bits once, to the third order, which leaves an error in the last
// place.
#pragma once

#include "kernels/runtime/portability.hpp"

#ifdef __CUDA_ARCH__
#define TSUNAMI_HAS_OWN_ARITHMETIC

/// Written as `?:`, the compiler turns some of these into `fmax`, whose care of NaN doubles the instructions.
WARPMARK_SHARED double tsunami_if_less(double a, double b, double then, double otherwise) {
  double chosen;
  asm("{ .reg .pred less; setp.lt.f64 less, %1, %2; selp.f64 %0, %3, %4, less; }"
      : "=d"(chosen)
      : "d"(a), "d"(b), "d"(then), "d"(otherwise));
  return chosen;
}

WARPMARK_SHARED double tsunami_min(double a, double b) { return tsunami_if_less(a, b, a, b); }
WARPMARK_SHARED double tsunami_max(double a, double b) { return tsunami_if_less(a, b, b, a); }

WARPMARK_SHARED double tsunami_inverse(double x) {
  double rough;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(x));
  const double miss = fma(-x, rough, 1.0);
  return fma(rough, fma(miss, miss, miss), rough);
}

WARPMARK_SHARED double tsunami_sqrt(double x) {
  double inverse;
  asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(inverse) : "d"(x));
  const double rough = x * inverse;
  const double miss = fma(-rough, inverse, 1.0);
  return fma(rough * miss, fma(miss, 0.375, 0.5), rough);
}
#endif
