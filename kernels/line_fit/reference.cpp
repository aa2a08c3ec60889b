#include "kernels/line_fit/line_fit.hpp"

namespace warpmark::line_fit {

void reference(const Batch& batch, Line* lines) {
  const std::uint8_t* pixel = batch.pixels.data();
  for (const Extent& image : batch.images) {
    Sums sums{};
    for (std::uint64_t y = 0; y < image.rows; ++y) {
      for (std::uint64_t x = 0; x < image.row_groups * kGroupPixels;
           ++x, pixel += channels_of(batch.points)) {
        if (batch.points == Points::colour) {
          add_point(sums, {pixel[0], pixel[1], pixel[2]});
        } else if (*pixel >= 128) {
          add_point(sums, {x, y, 0});
        }
      }
    }
    *lines++ = line_of(batch.points, image, sums);
  }
}

}  // namespace warpmark::line_fit
