// Seeded nightly noise of four kinds, in deviations: normal, spiked, correlated, and with two modes.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <vector>

namespace warpmark::test {

class Noise {
 public:
  static constexpr int kKinds = 4;

  explicit Noise(std::uint64_t seed) : random_(seed), kind_(static_cast<int>(seed % kKinds)) {}

  /// 0.5%, 2% or 5%.
  static double size_for(std::uint64_t seed) { return seed % 3 == 0 ? 0.005 : seed % 3 == 1 ? 0.02 : 0.05; }

  double next_night() {
    lasting_ = kind_ == 2 ? 0.8 * lasting_ + 0.6 * normal() : normal();
    return again();
  }

  /// Another measurement in the same night. Half of the variance lasts the night, and of the correlated
  /// kind's three quarters, which gives it a correlation of 0.6.
  double again() {
    if (kind_ == 2) return (std::numbers::sqrt3 * lasting_ + normal()) / 2;
    const double both = (lasting_ + normal()) / std::numbers::sqrt2;
    if (kind_ == 1 && uniform() < 0.05) return both + 3 * std::pow(1 - uniform(), -1 / 1.5);
    return kind_ == 3 ? 0.4 * both + (uniform() < 0.3 ? 1.4 : -0.6) : both;
  }

  double normal() { return normal_(random_); }

 private:
  double uniform() { return std::uniform_real_distribution()(random_); }

  std::mt19937_64 random_;
  std::normal_distribution<> normal_;
  int kind_;
  double lasting_ = 0;
};

}  // namespace warpmark::test
