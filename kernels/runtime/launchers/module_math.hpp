// Functions for which GCC would call its C library on the card. A call costs many times their arithmetic.
#pragma once

#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "kernels/runtime/body.h"

namespace warpmark {

WARPMARK_BODY auto inline_fmin(auto a, auto b) { return a < b || isnan(b) ? a : b; }
WARPMARK_BODY auto inline_fmax(auto a, auto b) { return a > b || isnan(b) ? a : b; }

/// The Taylor series of exp(r), from the term of this order on, over that term's power of `r`.
template <int kOrder, int kLast, class Real>
WARPMARK_BODY Real exp_series(Real r, double coefficient = 1) {
  if constexpr (kOrder == kLast) {
    return static_cast<Real>(coefficient);
  } else {
    return static_cast<Real>(coefficient) + r * exp_series<kOrder + 1, kLast>(r, coefficient / (kOrder + 1));
  }
}

/// Within two units in the last place.
template <class Real>
WARPMARK_BODY Real inline_exp(Real x) {
  using Limits = std::numeric_limits<Real>;
  constexpr bool kIsFloat = std::is_same_v<Real, float>;
  using Bits = std::conditional_t<kIsFloat, std::int32_t, std::int64_t>;
  // Beyond this the result is zero or infinite.
  constexpr Real kReach = kIsFloat ? 110 : 760;
  // The logarithm of 2 in two parts, the first so short that its multiples are exact.
  // NOLINTNEXTLINE(modernize-use-std-numbers)
  constexpr Real kHigh = kIsFloat ? 0x1.62ep-1 : 0x1.62e42feep-1;
  constexpr Real kLow = kIsFloat ? 0x1.0bfbe8p-15 : 0x1.a39ef35793c76p-33;
  if (isnan(x)) return x;
  x = x < -kReach ? -kReach : x > kReach ? kReach : x;
  const auto whole =
      static_cast<int>(x * std::numbers::log2e_v<Real> + static_cast<Real>(x < 0 ? -0.5 : 0.5));
  const Real rest = (x - static_cast<Real>(whole) * kHigh) - static_cast<Real>(whole) * kLow;
  const auto two_to = [](Bits power) {
    return __builtin_bit_cast(Real, (power + Limits::max_exponent - 1) << (Limits::digits - 1));
  };
  // Each half of the power is in range where the whole is not.
  return exp_series<0, kIsFloat ? 7 : 13>(rest) * two_to(whole / 2) * two_to(whole - whole / 2);
}

}  // namespace warpmark
