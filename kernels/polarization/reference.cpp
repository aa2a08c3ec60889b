// The definition, in double precision. It shares no equation with the other variants.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "kernels/polarization/polarization.hpp"

namespace warpmark::polarization {
namespace {

/// Behind the polarisers at 0, 45, 90 and 135 degrees.
using Intensities = std::array<int, 4>;

Intensities intensities_at(const Batch& batch, Index frame, int column, int row) {
  constexpr int kPolariser[2][2] = {{2, 1}, {3, 0}};
  const Format& format = batch.format;
  Intensities sums{};
  const auto add = [&](int x, int y, int weight) {
    const Index at = (frame * format.height + y) * format.width + x;
    const int level =
        format.is_wide != 0 ? reinterpret_cast<const std::uint16_t*>(batch.raw)[at] : batch.raw[at];
    sums[kPolariser[(y + format.row_phase) % 2][(x + format.column_phase) % 2]] += weight * level;
  };
  if (format.is_bilinear == 0) {
    for (int i = 0; i < 4; ++i) add(2 * column + i % 2, 2 * row + i / 2, 1);
    return sums;
  }
  const int x = std::clamp(column, 1, format.width - 2);
  const int y = std::clamp(row, 1, format.height - 2);
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) add(x + dx, y + dy, (2 - std::abs(dx)) * (2 - std::abs(dy)));
  }
  for (int& sum : sums) sum = (sum + 2) / 4;
  return sums;
}

}  // namespace

std::array<double, 3> exact_colour(double degree, double angle) {
  const auto channel = [&](double offset) {
    const double turned = offset + 6 * angle / std::numbers::pi;
    const double k = turned < 6 ? turned : turned - 6;
    return 255 * (1 - std::min(degree, 1.0) * std::clamp(std::min(k, 4 - k), 0.0, 1.0));
  };
  return {channel(5), channel(3), channel(1)};
}

void reference_row(const Batch& batch, Index frame, int row) {
  Index i = (frame * batch.format.rows + row) * batch.format.columns;
  for (int column = 0; column < batch.format.columns; ++column, ++i) {
    const auto [i0, i45, i90, i135] = intensities_at(batch, frame, column, row);
    const double s0 = (i0 + i45 + i90 + i135) / 2.0;
    const double s1 = i0 - i90;
    const double s2 = i45 - i135;
    const double degree = s0 == 0 ? 0 : std::sqrt(s1 * s1 + s2 * s2) / s0;
    const double angle = std::atan2(s2, s1) / 2 + (s2 < 0 ? std::numbers::pi : 0);
    batch.s0[i] = static_cast<float>(s0);
    batch.s1[i] = static_cast<float>(s1);
    batch.s2[i] = static_cast<float>(s2);
    batch.dolp[i] = static_cast<float>(degree);
    batch.aolp[i] = static_cast<float>(angle);
    std::ranges::transform(exact_colour(degree, angle), batch.colour + 3 * i,
                           [](double channel) { return static_cast<std::uint8_t>(std::lround(channel)); });
  }
}

void reference(const Batch& batch) {
  for (Index frame = 0; frame < batch.frames; ++frame) {
    for (int row = 0; row < batch.format.rows; ++row) reference_row(batch, frame, row);
  }
}

}  // namespace warpmark::polarization
