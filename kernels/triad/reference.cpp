#include "kernels/triad/triad.hpp"

namespace warpmark::triad {

void reference(const Operands& operands) {
  const auto& [a, b, c, scale] = operands;
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(element<double>(b[i], c[i], scale));
}

}  // namespace warpmark::triad
