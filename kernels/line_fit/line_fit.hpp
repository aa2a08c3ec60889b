// The best-fit line through the points of each image in a batch: it passes through their mean, along the
// leading eigenvector of their covariance. One pass gathers exact integer sums, and `line_of` does the rest.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "kernels/runtime/portability.hpp"

namespace warpmark::line_fit {

enum class Points : std::uint8_t {
  /// The red, green and blue of every pixel.
  colour,
  /// The column and row of every grey pixel of 128 or more. The third coordinate is 0.
  shape,
};

/// Pixels are stored in groups, padded with black, which adds to no sum. For `shape` each row is padded; a
/// `colour` image is padded once, and counts as having rows of one group.
inline constexpr std::size_t kGroupPixels = 16;
/// Keeps the sums of `shape` within 64 bits.
inline constexpr int kMostShapeSide = 1 << 16;

WARPMARK_SHARED constexpr std::size_t channels_of(Points points) { return points == Points::colour ? 3 : 1; }
WARPMARK_SHARED constexpr std::size_t group_bytes(Points points) {
  return kGroupPixels * channels_of(points);
}

struct Extent {
  /// Counted from the start of the whole problem, of which a batch may be a part.
  std::uint64_t first_group = 0;
  std::uint32_t row_groups = 0;
  std::uint32_t rows = 0;
  std::uint64_t pixels = 0;

  [[nodiscard]] WARPMARK_SHARED std::uint64_t end_group() const {
    return first_group + std::uint64_t{row_groups} * rows;
  }
};

struct Batch {
  Points points = Points::colour;
  /// Aligned to 16 bytes.
  std::span<const std::uint8_t> pixels;
  std::span<const Extent> images;

  [[nodiscard]] WARPMARK_SHARED std::uint64_t groups() const { return pixels.size() / group_bytes(points); }

  /// The image that holds a group, which is counted from the start of the batch.
  [[nodiscard]] WARPMARK_SHARED std::size_t image_at(std::uint64_t group) const {
    const std::uint64_t wanted = images[0].first_group + group;
    std::size_t low = 0;
    std::size_t high = images.size() - 1;
    // The first guess is right at once where the images are of one size.
    for (std::size_t guess = group / (images[0].end_group() - images[0].first_group); low < high;
         guess = (low + high) / 2) {
      guess = guess > high ? high : guess;
      if (images[guess].first_group <= wanted) low = guess;
      images[guess].end_group() > wanted ? high = guess : low = guess + 1;
    }
    return low;
  }
};

/// Positions in `Sums`: the count, then the sums of the coordinates and of their products.
enum Term : std::uint8_t { kCount, kX, kY, kZ, kXX, kXY, kXZ, kYY, kYZ, kZZ, kTerms };
using Sums = std::array<std::uint64_t, kTerms>;

WARPMARK_SHARED constexpr int product_term(int i, int j) {
  return i > j ? kXX + i + j + (j > 0 ? 1 : 0) : kXX + i + j + (i > 0 ? 1 : 0);
}

WARPMARK_SHARED void add_point(Sums& sums, const std::array<std::uint64_t, 3>& point) {
  ++sums[kCount];
  for (int i = 0; i < 3; ++i) {
    sums[kX + i] += point[i];
    for (int j = i; j < 3; ++j) sums[product_term(i, j)] += point[i] * point[j];
  }
}

using Vector = std::array<double, 3>;
using Matrix = std::array<Vector, 3>;

/// What too few points leave undefined is 0.
struct Line {
  Sums sums{};
  Vector mean{};
  Matrix covariance{};
  /// Largest first.
  Vector eigenvalues{};
  /// Of unit length, with its largest component positive.
  Vector direction{};
};

/// Zeroes entry (p, q) of a symmetric matrix by a Jacobi rotation, which is also applied to the rows of
/// `axes`.
WARPMARK_SHARED bool rotate(Matrix& matrix, Matrix& axes, int p, int q) {
  const double off = matrix[p][q];
  if (std::abs(off) <= 0x1p-55 * (std::abs(matrix[p][p]) + std::abs(matrix[q][q]))) return false;
  const double half_gap = (matrix[q][q] - matrix[p][p]) / 2;
  const double tangent =
      off / (half_gap + std::copysign(std::sqrt(half_gap * half_gap + off * off), half_gap));
  const double cosine = 1 / std::sqrt(1 + tangent * tangent);
  const auto turn = [&](double& first, double& second) {
    const double turned = cosine * (first - tangent * second);
    second = cosine * (second + tangent * first);
    first = turned;
  };
  const int r = 3 - p - q;
  matrix[p][p] -= tangent * off;
  matrix[q][q] += tangent * off;
  matrix[p][q] = matrix[q][p] = 0;
  turn(matrix[r][p], matrix[r][q]);
  matrix[p][r] = matrix[r][p];
  matrix[q][r] = matrix[r][q];
  for (int i = 0; i < 3; ++i) turn(axes[p][i], axes[q][i]);
  return true;
}

WARPMARK_SHARED void find_leading_axis(Line& line) {
  constexpr int kMostSweeps = 12;
  Matrix matrix = line.covariance;
  Matrix axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  bool turned = true;
  for (int sweep = 0; sweep < kMostSweeps && turned; ++sweep) {
    turned = rotate(matrix, axes, 0, 1);
    turned = rotate(matrix, axes, 0, 2) || turned;
    turned = rotate(matrix, axes, 1, 2) || turned;
  }
  Vector& values = line.eigenvalues;
  for (int i = 0; i < 3; ++i) values[i] = std::fmax(matrix[i][i], 0.0);
  const auto order = [&](int i, int j) {
    if (values[i] >= values[j]) return;
    std::swap(values[i], values[j]);
    std::swap(axes[i], axes[j]);
  };
  order(0, 1);
  order(0, 2);
  order(1, 2);

  // Of components that are equal but for rounding, the first decides the sign.
  double largest = 0;
  for (const double component : axes[0]) {
    if (std::abs(component) > std::abs(largest) + 0x1p-40) largest = component;
  }
  for (int i = 0; i < 3; ++i) line.direction[i] = largest < 0 ? 0 - axes[0][i] : axes[0][i];
}

/// `sums` may have counted the padding of a colour image.
WARPMARK_SHARED Line line_of(Points points, const Extent& image, const Sums& sums) {
  Line line{sums};
  if (points == Points::colour) line.sums[kCount] = image.pixels;
  const std::uint64_t count = line.sums[kCount];
  const auto n = static_cast<double>(count);
  for (int i = 0; i < 3 && count > 0; ++i) line.mean[i] = static_cast<double>(sums[kX + i]) / n;
  if (count < 2) return line;
  for (int i = 0; i < 3; ++i) {
    for (int j = i; j < 3; ++j) {
      // The two products can agree in most of their digits, so they are subtracted exactly.
      const auto centred = static_cast<__int128_t>(__uint128_t{count} * sums[product_term(i, j)] -
                                                   __uint128_t{sums[kX + i]} * sums[kX + j]);
      line.covariance[i][j] = line.covariance[j][i] = static_cast<double>(centred) / (n * (n - 1));
    }
  }
  find_leading_axis(line);
  return line;
}

// Each variant writes one line for each image.

void reference(const Batch& batch, Line* lines);
void cpu(const Batch& batch, Line* lines);
/// Throws `Unavailable` without its module.
void opencv(const Batch& batch, Line* lines);
/// `sums` is scratch, one for each image.
void cuda(const Batch& batch, Sums* sums, Line* lines, Stream stream);

/// Some whole rows of one image: for `shape` few enough that a column's row numbers add up within 16 bits,
/// and for `colour` that any sum fits 31. A thread sums one at a time, counting its rows from 0.
struct Band {
  Points points = Points::colour;
  const std::uint8_t* pixels = nullptr;
  std::size_t row_bytes = 0;
  std::size_t rows = 0;
};

}  // namespace warpmark::line_fit

/// The OpenCV module's one entry point.
extern "C" void warpmark_opencv_sums(const warpmark::line_fit::Band& band, warpmark::line_fit::Sums& sums);
