#include "datasets/regression_generator.hpp"

#include "datasets/random.hpp"

namespace warpmark::datasets {

// Predictors are multiples of 2^-46 under 8, so every product here is exact, and a compiler that fuses it
// with an addition changes no bit.
void generate_regression(std::uint64_t seed, Conditioning conditioning, int predictors,
                         std::span<double> cells) {
  const RandomField own(seed, 0);
  const RandomField common(seed, 1);
  const auto uniform = [](const RandomField& field, std::size_t position, int bits) {
    return static_cast<double>(static_cast<std::int64_t>(field.bits(position)) >> (63 - bits)
                                                                                      << (63 - bits)) *
           0x1p-63;
  };
  const bool ill = conditioning == Conditioning::ill;
  const std::size_t columns = predictors + 1;
#pragma omp parallel for schedule(static)
  for (std::size_t row = 0; row < cells.size() / columns; ++row) {
    const std::size_t first = row * columns;
    const double shared = ill ? uniform(common, row, 46) : 0;
    double target = kGeneratedIntercept + uniform(own, first + predictors, 46) * (ill ? 0x1p-20 : 1);
    for (int j = 0; j < predictors; ++j) {
      cells[first + j] = shared + uniform(own, first + j, ill ? 22 : 46) * (ill ? 0x1p-24 : 1) + j % 5;
      target += generated_slope(j) * cells[first + j];
    }
    cells[first + predictors] = target;
  }
}

}  // namespace warpmark::datasets
