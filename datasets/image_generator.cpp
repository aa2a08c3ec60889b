#include <algorithm>
#include <array>
#include <cstdlib>

#include "datasets/image.hpp"
#include "datasets/random.hpp"

namespace warpmark::datasets {

void generate_image(std::uint64_t seed, std::size_t index, const Image& size, std::uint8_t* pixels,
                    std::size_t row_bytes) {
  const RandomField style(seed, 2 * index);
  const RandomField noise(seed, 2 * index + 1);
  // How fast the streak fades along each axis, in 2^-16 of a level per pixel.
  const std::int64_t fade_x = (std::int64_t{style.between(0, -600, 600)} << 16) / size.width;
  const std::int64_t fade_y = (std::int64_t{style.between(1, 300, 600)} << 16) / size.height;
  std::array<int, 3> gain{};
  for (int c = 0; c < 3; ++c) gain[c] = style.between(2 + c, size.channels == 1 ? 160 : 40, 192);

#pragma omp parallel for schedule(static) if (size.area() > (1 << 16))
  for (std::int64_t y = 0; y < size.height; ++y) {
    std::uint8_t* pixel = pixels + y * row_bytes;
    for (std::int64_t x = 0; x < size.width; ++x) {
      const std::int64_t fade =
          std::abs((x - size.width / 2) * fade_x + (y - size.height / 2) * fade_y) >> 16;
      const auto level = static_cast<int>(std::max<std::int64_t>(0, 255 - fade));
      const std::uint64_t bits = noise.bits(y * size.width + x);
      for (int c = 0; c < size.channels; ++c) *pixel++ = (level * gain[c] >> 8) + (bits >> 8 * c & 63);
    }
  }
}

}  // namespace warpmark::datasets
