#include "kernels/polarization/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

namespace warpmark::polarization {
namespace {

constexpr float kDegreeTolerance = 1e-6F;

class Comparison {
 public:
  Comparison(const Batch& got, const Batch& expected, double tolerance)
      : got_(got), expected_(expected), tolerance_(tolerance) {}

  [[nodiscard]] float angle_error(Index i) const { return std::abs(got_.aolp[i] - expected_.aolp[i]); }

  [[nodiscard]] bool is_same_colour(Index i) const {
    return std::equal(got_.colour + 3 * i, got_.colour + 3 * i + 3, expected_.colour + 3 * i);
  }

  /// The image in which the pixel is wrong, or null.
  [[nodiscard]] const char* wrong_image(Index i) const {
    if (got_.s0[i] != expected_.s0[i]) return "s0";
    if (got_.s1[i] != expected_.s1[i]) return "s1";
    if (got_.s2[i] != expected_.s2[i]) return "s2";
    if (!(std::abs(got_.dolp[i] - expected_.dolp[i]) <= kDegreeTolerance * expected_.dolp[i])) return "dolp";
    if (!(angle_error(i) <= tolerance_)) return "aolp";
    return is_same_colour(i) || is_tie(i) ? nullptr : "colour";
  }

  [[nodiscard]] std::string describe(Index i, Index wrong) const {
    const auto values = [i](const Batch& batch) {
      const std::uint8_t* const rgb = batch.colour + 3 * i;
      return fmt::format("Stokes {} {} {}, degree {}, angle {}, colour {} {} {}", batch.s0[i], batch.s1[i],
                         batch.s2[i], batch.dolp[i], batch.aolp[i], rgb[0], rgb[1], rgb[2]);
    };
    const Index columns = got_.format.columns;
    return fmt::format("{} at column {}, row {} of frame {}: {}; expected {}; {} of {} pixels wrong",
                       wrong_image(i), i % columns, i % got_.frame_pixels() / columns,
                       i / got_.frame_pixels(), values(got_), values(expected_), wrong, got_.pixels());
  }

 private:
  [[nodiscard]] bool is_tie(Index i) const {
    const double slack = 255 * (6 / std::numbers::pi * tolerance_ + 2 * kDegreeTolerance);
    return std::ranges::equal(
        exact_colour(expected_.dolp[i], expected_.aolp[i]), std::span(got_.colour + 3 * i, 3),
        [&](double exact, double level) { return std::abs(level - exact) <= 0.5 + slack; });
  }

  const Batch& got_;
  const Batch& expected_;
  double tolerance_;
};

}  // namespace

Judgement judge(const Batch& got, const Batch& expected, double tolerance) {
  const Comparison comparison(got, expected, tolerance);
  const Index pixels = got.pixels();
  float error = 0;
  std::size_t ties = 0;
  Index wrong = 0;
  Index first = pixels;
#pragma omp parallel for schedule(static) reduction(max : error) reduction(+ : ties, wrong) \
    reduction(min : first) if (pixels > (1 << 14))
  for (Index i = 0; i < pixels; ++i) {
    error = std::max(error, comparison.angle_error(i));
    if (comparison.wrong_image(i) != nullptr) {
      ++wrong;
      first = std::min(first, i);
    } else if (!comparison.is_same_colour(i)) {
      ++ties;
    }
  }
  return {error, wrong == 0 ? std::nullopt : std::optional(comparison.describe(first, wrong)), ties};
}

}  // namespace warpmark::polarization
