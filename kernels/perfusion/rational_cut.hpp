// Truncated SVD without singular vectors. With G = A'A, the truncated solution is f(G) A'c, where f(x) is 1/x
// from the squared cut t upward and 0 below it. Zolotarev's approximation of the step turns that into
//
//     f(x) = sum of weight * Re 1 / (x - t * pole),
//
// so once G is tridiagonal each pole costs one linear solve of O(N). Equal or close singular values need no
// care. The sum is right to about 1e-8, except within `kCutGap` of t; where an eigenvalue is that near, t is
// moved down until none is.
#pragma once

#include <array>

namespace warpmark::perfusion {

inline constexpr int kPoles = 32;
/// Relative to t.
inline constexpr double kCutGap = 1e-6;
/// The relative accuracy to which the largest eigenvalue is found.
inline constexpr double kTopAccuracy = 1e-8;
/// With the AIF scaled to an absolute sum of 1, a squared norm or pivot below this counts as zero.
inline constexpr double kNegligible = 1e-100;

struct Pole {
  double real, imaginary, weight;
};

using Poles = std::array<Pole, kPoles>;

const Poles& cut_poles();

}  // namespace warpmark::perfusion
