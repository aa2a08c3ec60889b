// Random numbers that are a pure function of a seed and a position, so that generators give the same bits on
// any machine and with any number of threads.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace warpmark::datasets {

class RandomField {
 public:
  /// `stream` tells apart the fields that are drawn from one seed.
  RandomField(std::uint64_t seed, std::uint64_t stream) : key_(mix(mix(seed) + stream)) {}

  [[nodiscard]] std::uint64_t bits(std::uint64_t position) const {
    return mix(key_ + position * kGoldenRatio);
  }

  /// Both ends included.
  [[nodiscard]] int between(std::uint64_t position, int low, int high) const {
    return low + static_cast<int>((bits(position) >> 32) * static_cast<std::uint64_t>(high - low + 1) >> 32);
  }

 private:
  static constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

  /// SplitMix64's output function.
  static std::uint64_t mix(std::uint64_t value) {
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
  }

  std::uint64_t key_;
};

/// Uniform in [1, 2), where every float is equally likely and no arithmetic needs rounding.
inline void fill_uniform(std::span<float> values, const RandomField& field) {
#pragma omp parallel for schedule(static)
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = 1.0F + static_cast<float>(static_cast<std::int32_t>(field.bits(i) >> 41)) * 0x1p-23F;
  }
}

}  // namespace warpmark::datasets
