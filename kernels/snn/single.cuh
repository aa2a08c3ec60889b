// The float that the neurons' equations use on the GPU. It keeps their double literals from promoting the
// arithmetic, and takes exponentials and reciprocals straight from the special function unit, which is good
// to about one bit.
#pragma once

#include "kernels/snn/neuron.hpp"

namespace warpmark::snn {

inline constexpr int kWarpSize = 32;

struct Single {
  Single() = default;
  template <class Number>
  WARPMARK_SHARED constexpr Single(Number number) : value(static_cast<float>(number)) {}

  friend WARPMARK_SHARED Single operator+(Single a, Single b) { return a.value + b.value; }
  friend WARPMARK_SHARED Single operator-(Single a, Single b) { return a.value - b.value; }
  friend WARPMARK_SHARED Single operator*(Single a, Single b) { return a.value * b.value; }
  friend WARPMARK_SHARED bool operator>=(Single a, Single b) { return a.value >= b.value; }
  friend WARPMARK_SHARED Single magnitude(Single x) { return fabsf(x.value); }

  friend WARPMARK_SHARED Single operator/(Single a, Single b) {
#ifdef __CUDA_ARCH__
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(b.value));
    return a.value * reciprocal;
#else
    return a.value / b.value;
#endif
  }

  friend WARPMARK_SHARED Single decay(Single x, double scale) {
    float power = (x * (-std::numbers::log2e / scale)).value;
#ifdef __CUDA_ARCH__
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(power));
    return power;
#else
    return exp2f(power);
#endif
  }

  float value;
};

}  // namespace warpmark::snn
