// Integer arithmetic only, so the clip is the same everywhere.
#include <algorithm>
#include <vector>

#include "datasets/random.hpp"
#include "datasets/video.hpp"

namespace warpmark::datasets {
namespace {

/// The texture wraps around at this size.
constexpr std::size_t kSide = 1024;
// No block size divides these, so many blocks straddle two motions, as they do at the edges of real objects.
constexpr std::size_t kPatchWidth = 150;
constexpr std::size_t kPatchHeight = 110;

/// Bilinear interpolation between random values, from 0 to 255, on a grid of `cell` pixels.
int value_noise(const RandomField& field, std::size_t cell, std::size_t x, std::size_t y) {
  const std::size_t cells = kSide / cell;
  const auto corner = [&](std::size_t right, std::size_t down) -> std::size_t {
    return field.between((cell * kSide + (y / cell + down) % cells) * kSide + (x / cell + right) % cells, 0,
                         255);
  };
  const auto blend = [cell](std::size_t first, std::size_t second, std::size_t part) {
    return first * (cell - part) + second * part;
  };
  const std::size_t top = blend(corner(0, 0), corner(1, 0), x % cell);
  const std::size_t bottom = blend(corner(0, 1), corner(1, 1), x % cell);
  return static_cast<int>(blend(top, bottom, y % cell) / (cell * cell));
}

std::vector<std::uint8_t> make_texture(const RandomField& field) {
  std::vector<std::uint8_t> texture(kSide * kSide);
#pragma omp parallel for schedule(static)
  for (std::size_t y = 0; y < kSide; ++y) {
    for (std::size_t x = 0; x < kSide; ++x) {
      const int sum =
          4 * value_noise(field, 64, x, y) + 3 * value_noise(field, 16, x, y) + value_noise(field, 4, x, y);
      texture[y * kSide + x] = static_cast<std::uint8_t>(sum / 8);
    }
  }
  return texture;
}

struct Velocity {
  std::size_t x;
  std::size_t y;
};

/// A quarter of the patches stand still, half move up to 4 pixels a frame, and a quarter up to 24.
Velocity patch_velocity(const RandomField& field, std::size_t patch) {
  const int kind = field.between(3 * patch, 0, 3);
  const int fastest = kind == 0 ? 0 : kind == 3 ? 24 : 4;
  const auto draw = [&](std::size_t axis) {
    return kSide + field.between(3 * patch + axis, -fastest, fastest);
  };
  return {draw(1), draw(2)};
}

}  // namespace

void generate_clip(std::uint64_t seed, int width, int height, std::span<std::uint8_t> frames) {
  const std::vector<std::uint8_t> texture = make_texture(RandomField(seed, 0));
  const RandomField motion(seed, 1);
  const RandomField noise(seed, 2);
  const std::size_t columns = width;
#pragma omp parallel for schedule(static)
  for (std::size_t line = 0; line < frames.size() / columns; ++line) {
    const std::size_t frame = line / height;
    const std::size_t y = line % height;
    for (std::size_t left = 0; left < columns; left += kPatchWidth) {
      const Velocity velocity =
          patch_velocity(motion, y / kPatchHeight * kMostFrameSide + left / kPatchWidth);
      const std::uint8_t* row = &texture[(y + frame * velocity.y) % kSide * kSide];
      for (std::size_t x = left; x < std::min(columns, left + kPatchWidth); ++x) {
        const int pixel = row[(x + frame * velocity.x) % kSide] + noise.between(line * columns + x, -2, 2);
        frames[line * columns + x] = static_cast<std::uint8_t>(std::clamp(pixel, 0, 255));
      }
    }
  }
}

}  // namespace warpmark::datasets
