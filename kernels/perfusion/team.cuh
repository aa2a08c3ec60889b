// Neighbouring lanes that share one curve. Every lane of the warp must take part in a reduction.
#pragma once

#include "kernels/perfusion/perfusion.hpp"

namespace warpmark::perfusion {

inline constexpr unsigned kWholeWarp = 0xffffffff;

template <int Lanes, class T>
__device__ __forceinline__ T team_reduce(T value, auto combine) {
#pragma unroll
  for (int step = Lanes / 2; step > 0; step /= 2)
    value = combine(value, __shfl_xor_sync(kWholeWarp, value, step));
  return value;
}

template <int Lanes, class T>
__device__ __forceinline__ T team_sum(T value) {
  return team_reduce<Lanes>(value, [](T a, T b) { return a + b; });
}

template <int Lanes, class T>
__device__ __forceinline__ T team_max(T value) {
  return team_reduce<Lanes>(value, [](T a, T b) { return max(a, b); });
}

template <int Lanes, class T>
__device__ __forceinline__ T team_min(T value) {
  return team_reduce<Lanes>(value, [](T a, T b) { return min(a, b); });
}

/// The largest value offered, and its lag.
struct Peak {
  float value = -HUGE_VALF;
  int lag = 0;

  __device__ __forceinline__ void offer(float other, int other_lag) {
    lag = other > value ? other_lag : lag;
    value = fmaxf(value, other);
  }

  template <int Lanes>
  __device__ __forceinline__ Peak of_team() const {
    const float best = team_max<Lanes>(value);
    return {best, team_min<Lanes>(value == best ? lag : 2 * kMostFrames)};
  }
};

/// Gathers what masks a curve and what converts it, from samples that a team offers in any order.
template <class Real>
class Survey {
 public:
  __device__ Survey(const Conversion& conversion, float first)
      : conversion_(conversion), first_(first), lowest_(first), highest_(first), lowest_in_baseline_(first) {}

  __device__ __forceinline__ void take(float sample) {
    lowest_ = fminf(lowest_, sample);
    highest_ = fmaxf(highest_, sample);
  }

  __device__ __forceinline__ void take_baseline(float sample) {
    lowest_in_baseline_ = fminf(lowest_in_baseline_, sample);
    rise_ += Real{sample} - first_;
  }

  /// Pools the team's samples. Only then can the rest be asked.
  template <int Lanes>
  __device__ __forceinline__ void finish() {
    lowest_ = team_min<Lanes>(lowest_);
    highest_ = team_max<Lanes>(highest_);
    if (conversion_.signal == Signal::concentration) return;
    lowest_in_baseline_ = team_min<Lanes>(lowest_in_baseline_);
    rise_ = team_sum<Lanes>(rise_) / conversion_.baseline;
  }

  /// `lane` counts within the team.
  template <int Lanes>
  __device__ static Survey of(const Conversion& conversion, const float* curve, int frames, int lane) {
    Survey survey(conversion, curve[0]);
    for (int n = lane; n < frames; n += Lanes) survey.take(curve[n]);
    for (int n = lane; n < conversion.baseline; n += Lanes) survey.take_baseline(curve[n]);
    survey.finish<Lanes>();
    return survey;
  }

  __device__ Status status() const { return classify(conversion_, lowest_, highest_, lowest_in_baseline_); }
  __device__ Converter<Real> converter() const { return {conversion_, first_, rise_}; }
  __device__ float lowest() const { return lowest_; }
  __device__ float highest() const { return highest_; }

 private:
  Conversion conversion_;
  float first_, lowest_, highest_, lowest_in_baseline_;
  Real rise_ = 0;
};

/// A frame's weight in the trapezoidal rule.
__device__ __forceinline__ float trapezoid_weight(int frame, int frames) {
  return frame == 0 || frame == frames - 1 ? 0.5F : 1.0F;
}

/// The team that a thread belongs to when each of `count` curves gets one. Teams past the end repeat the last
/// curve, so that they can join in the warp's reductions, and must store nothing.
template <int Lanes>
struct Team {
  __device__ explicit Team(std::size_t count)
      : lane(threadIdx.x % Lanes),
        index((std::size_t{blockIdx.x} * blockDim.x + threadIdx.x) / Lanes),
        exists(index < count) {
    if (!exists) index = count - 1;
  }

  static constexpr unsigned kThreads = 256;
  static unsigned blocks(std::size_t count) {
    return static_cast<unsigned>(divide_up<std::size_t>(count * Lanes, kThreads));
  }

  int lane;
  std::size_t index;
  bool exists;
};

}  // namespace warpmark::perfusion
