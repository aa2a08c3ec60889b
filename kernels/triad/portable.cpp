#include "kernels/triad/bodies.h"
#include "kernels/triad/triad.hpp"

namespace warpmark::triad {

void portable(const Operands& operands, Loops& loops) {
  const auto& [a, b, c, scale] = operands;
  constexpr Index kCacheLine = 32;
  const Index part = round_up(divide_up<Index>(std::ssize(a), kTriadParts), kCacheLine);
  loops.for_each(triad_elements_loop, {a.data(), b.data(), c.data(), std::ssize(a), part, scale}, {part});
}

}  // namespace warpmark::triad
