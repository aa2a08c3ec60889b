#include "kernels/triad/bodies.h"
#include "kernels/triad/triad.hpp"

namespace warpmark::triad {

void portable(const Operands& operands, Loops& loops) {
  const auto& [a, b, c, scale] = operands;
  loops.for_each(triad_element_loop, {a.data(), b.data(), c.data(), scale}, {std::ssize(a)});
}

}  // namespace warpmark::triad
