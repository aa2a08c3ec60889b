// STREAM's triad in float32: a[i] = b[i] + scale * c[i]. Memory bandwidth is its only limit.
#pragma once

#include <span>

#include "kernels/runtime/loops.hpp"
#include "kernels/runtime/portability.hpp"

namespace warpmark::triad {

struct Operands {
  std::span<float> a;
  std::span<const float> b;
  std::span<const float> c;
  float scale = 0;
};

template <class Real>
WARPMARK_SHARED Real element(Real b, Real c, Real scale) {
  return b + scale * c;
}

void reference(const Operands& operands);
void cpu(const Operands& operands);
void portable(const Operands& operands, Loops& loops);
void cuda(const Operands& operands, Stream stream);

}  // namespace warpmark::triad
