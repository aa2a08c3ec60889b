// Inputs on which a reduction is exact in every order, and in which a dropped element changes the answer.
#pragma once

#include <bit>

#include "datasets/random.hpp"
#include "kernels/reduction/reduction.hpp"

namespace warpmark::reduction {

template <class T>
class Input {
 public:
  Input(const Nest& nest, std::uint64_t seed)
      : operation_(nest.operation),
        length_(nest.length()),
        seed_(seed),
        of_element_(seed, 0),
        of_result_(seed, 1),
        of_slot_(seed, 2) {}

  [[nodiscard]] T at(std::size_t result, std::size_t place) const {
    const std::uint64_t bits = of_element_.bits(result * length_ + place);
    switch (operation_) {
      case Operation::sum:
        return any_but_zero(bits);
      case Operation::product:
        return factor(result, place);
      case Operation::min:
        return above_floor(result, place, bits);
      case Operation::max:
        return -above_floor(result, place, bits);
      default:
        // Every second result is decided by one element.
        const bool decides = (result + seed_) % 2 == 1 && place == planted(result);
        return decides == (operation_ == Operation::logical_or) ? any_but_zero(bits) : 0;
    }
  }

 private:
  static constexpr int kDigits = std::numeric_limits<T>::digits;
  static constexpr bool kIsWhole = std::numeric_limits<T>::is_integer;
  /// A power of two, which makes fractions of whole numbers.
  static constexpr T kUnit = kIsWhole ? T{1} : static_cast<T>(0x1p-10);

  /// A multiple of the unit, of random sign. A sum is exact below 2^digits units, which is 16 times the
  /// largest value times the root of the length. By Hoeffding's inequality a partial sum gets there with odds
  /// of 1e-55.
  [[nodiscard]] T any_but_zero(std::uint64_t bits) const {
    const int width = kDigits - 4 - static_cast<int>(std::bit_width(length_ - 1) + 1) / 2;
    const auto size = static_cast<std::int64_t>(bits >> (64 - width)) + 1;
    return kUnit * static_cast<T>((bits & 1) != 0 ? size : -size);
  }

  /// Every factor is negative, and most are -1. The first, the last and one in each slot all enlarge the
  /// product, or all shrink it, and are so few that it stays in range and exact.
  [[nodiscard]] T factor(std::size_t result, std::size_t place) const {
    constexpr std::size_t kSlots = kIsWhole ? kDigits - 3 : std::numeric_limits<T>::max_exponent - 8;
    // 3 to this power fills the significand.
    constexpr std::size_t kThrees = kIsWhole ? 0 : kDigits * 63 / 100;
    const int shift = std::countr_zero(std::bit_ceil(divide_up(length_, kSlots)));
    const std::size_t slot = place >> shift;
    const bool is_chosen =
        ((of_slot_.bits(result * kSlots + slot) ^ place) & ((std::size_t{1} << shift) - 1)) == 0;
    if (!is_chosen && place != 0 && place != length_ - 1) return -1;
    const bool enlarges = kIsWhole || (of_result_.bits(result) & 1) != 0;
    const bool has_three = is_chosen && slot + 1 <= kThrees;
    return static_cast<T>(enlarges ? (has_three ? -1.5 : -2) : (has_three ? -0.75 : -0.5));
  }

  /// One element lies on its result's floor. Half of the floors are positive, which 0 as an identity fails.
  [[nodiscard]] T above_floor(std::size_t result, std::size_t place, std::uint64_t bits) const {
    const auto size = [](std::uint64_t random) {
      return static_cast<std::int64_t>(random >> (66 - kDigits)) + 1;
    };
    const std::int64_t floor = size(of_result_.bits(result)) * ((result + seed_) % 2 == 1 ? 1 : -1);
    return kUnit * static_cast<T>(floor + (place == planted(result) ? 0 : size(bits)));
  }

  /// The first or the last place for a quarter of the results each, and else any.
  [[nodiscard]] std::size_t planted(std::size_t result) const {
    const std::uint64_t turn = (result + seed_) / 2 % 4;
    return turn == 1 ? length_ - 1 : turn == 3 ? 0 : (of_slot_.bits(result) >> 32) * length_ >> 32;
  }

  Operation operation_;
  std::size_t length_;
  std::uint64_t seed_;
  datasets::RandomField of_element_;
  datasets::RandomField of_result_;
  datasets::RandomField of_slot_;
};

}  // namespace warpmark::reduction
