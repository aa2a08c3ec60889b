#pragma once

#include <cstdint>
#include <span>

namespace warpmark::datasets {

enum class Conditioning : std::uint8_t {
  /// Independent predictors, and noise of the size of one of them.
  well,
  /// Predictors that differ from each other by 2^-24 of their size, and noise of 2^-20.
  ill,
};

inline constexpr double kGeneratedIntercept = 5;

constexpr double generated_slope(int predictor) { return predictor % 7 - 3.5; }

/// Fills row-major `cells` with `predictors` columns and then a target that is linear in them, plus uniform
/// noise.
void generate_regression(std::uint64_t seed, Conditioning conditioning, int predictors,
                         std::span<double> cells);

}  // namespace warpmark::datasets
