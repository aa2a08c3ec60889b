// What `solve linreg-image --plot` shows.
#pragma once

#include <fmt/format.h>

#include "datasets/random.hpp"
#include "harness/formats/picture.hpp"
#include "kernels/line_fit/line_fit.hpp"

namespace warpmark::line_fit {

/// Draws the first few images that it is given, each with its line.
class LineFigure {
 public:
  LineFigure(Points points, Picture& picture) : points_(points), picture_(picture) {
    picture.columns = points == Points::colour ? 3 : 2;
    picture.caption = fmt::format(
        "{} The line reaches two standard deviations from the mean. At most the first {} images are shown.",
        points == Points::colour ? "Each dot is a pixel's colour." : "Pixels of 128 or more are fitted.",
        kMostImages);
  }

  [[nodiscard]] bool is_full() const { return drawn_ == kMostImages; }

  /// `pixels` are padded as in a `Batch`.
  void add(const std::string& name, const plot::Raster& raster, const std::uint8_t* pixels, const Line& line,
           bool has_direction) {
    ++drawn_;
    const auto add_line = [&](plot::Panel& panel, int x, int y) {
      if (!has_direction) return;
      const auto end = [&](std::size_t which) {
        const double reach = (which == 0 ? -2 : 2) * std::sqrt(line.eigenvalues[0]);
        return plot::Point{line.mean[x] + reach * line.direction[x],
                           line.mean[y] + reach * line.direction[y]};
      };
      panel.line(2, end, {.colour = 1}).markers({{line.mean[x], line.mean[y], ""}});
    };
    plot::Panel& whole =
        picture_.panel(has_direction ? name : name + " (no line)", "x (pixels)", "y (pixels)");
    if (points_ == Points::shape) {
      const std::size_t pitch = round_up(raster.columns, kGroupPixels);
      whole.image(raster, [&](std::size_t x, std::size_t y) { return pixels[y * pitch + x]; },
                  {.palette = plot::Palette::grey, .low = 0, .high = 255});
      return add_line(whole, 0, 1);
    }
    whole.rgb(raster, [&](std::size_t x, std::size_t y) {
      const std::uint8_t* const pixel = pixels + 3 * (y * raster.columns + x);
      return plot::Panel::Colour{pixel[0] / 255.0, pixel[1] / 255.0, pixel[2] / 255.0};
    });
    for (const int channel : {1, 2})
      add_line(add_cloud(pixels, raster.columns * raster.rows, channel), 0, channel);
  }

 private:
  static constexpr int kMostImages = 4;

  /// A sample shows where most colours lie, where all of them would only give a solid outline.
  plot::Panel& add_cloud(const std::uint8_t* pixels, std::size_t count, int channel) {
    constexpr std::size_t kMostDots = 10'000;
    const std::size_t dots = std::min(count, kMostDots);
    const auto dot = [&](std::size_t i) {
      // An even stride could stay in a few columns.
      const std::size_t chosen = i * count / dots + datasets::RandomField(0, 0).bits(i) % (count / dots);
      const std::uint8_t* const pixel = pixels + 3 * chosen;
      return plot::Point{static_cast<double>(pixel[0]), static_cast<double>(pixel[channel])};
    };
    return picture_.panel("", "red (0 to 255)", channel == 1 ? "green (0 to 255)" : "blue (0 to 255)")
        .scatter(dots, dot)
        .limits({-5, 260, -5, 260});
  }

  Points points_;
  Picture& picture_;
  int drawn_ = 0;
};

}  // namespace warpmark::line_fit
