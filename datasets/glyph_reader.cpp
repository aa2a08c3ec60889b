#include <algorithm>
#include <cmath>
#include <utility>

#include "datasets/glyphs.hpp"
#include "datasets/image.hpp"
#include "datasets/npy.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark::datasets {
namespace {

/// Rows of brightness, from an image or from an array of any numbers.
class Picture {
 public:
  /// A 3-D array is a stack if `may_be_stack`, and else an image with channels.
  Picture(const std::filesystem::path& path, bool may_be_stack) : path_(path) {
    if (is_npy(path)) array_.emplace(path);
    if (array_ && array_->shape().size() == 3 && !may_be_stack) array_.reset();
    if (!array_) {
      image_ = read_image(path);
      width = image_.width;
      rows = image_.height;
      return;
    }
    const Shape& shape = array_->shape();
    if (shape.size() != 2 && shape.size() != 3) {
      throw InputError("{}: an array of shape {} is not an image", path.string(), shape_text(shape));
    }
    width = shape.back();
    rows = array_->size() / width;
    if (shape.size() == 3) stacked_height = shape[1];
  }

  /// Reads `count` pictures of `height` rows.
  [[nodiscard]] Glyphs split(std::size_t height, std::size_t count, std::optional<Ink> ink) const {
    Glyphs glyphs{static_cast<int>(width), static_cast<int>(height), static_cast<int>(count)};
    glyphs.on.resize(count * glyphs.pixels());
    std::vector<float> shades(glyphs.pixels());
    for (std::size_t i = 0; i < count; ++i) {
      read_rows(i * height, shades);
      const auto [darkest, lightest] = std::ranges::minmax(shades);
      const float middle = darkest / 2 + lightest / 2;
      std::ranges::transform(shades, &glyphs.on[i * shades.size()],
                             [middle](float shade) { return shade < middle; });
    }
    glyphs.ink = ink.value_or(likely_ink(glyphs));
    for (std::size_t i = 0; i < count && glyphs.ink == Ink::light; ++i) {
      const std::span dark = std::span(glyphs.on).subspan(i * shades.size(), shades.size());
      // A picture of one shade has no ink of either kind.
      if (std::ranges::count(dark, 1) > 0)
        std::ranges::for_each(dark, [](std::uint8_t& pixel) { pixel ^= 1; });
    }
    return glyphs;
  }

  std::size_t width = 0;
  std::size_t rows = 0;
  std::optional<std::size_t> stacked_height;

 private:
  void read_rows(std::size_t first, std::span<float> shades) const {
    if (array_) {
      array_->read(shades, first / stacked_height.value_or(1));
      const auto bad = std::ranges::find_if(shades, [](float shade) { return !std::isfinite(shade); });
      if (bad == shades.end()) return;
      throw InputError("{}: element {} is not a finite number", path_.string(),
                       index_text(array_->shape(), first * width + (bad - shades.begin())));
    }
    const std::uint8_t* pixel = &image_.pixels[first * width * image_.channels];
    for (float& shade : shades) {
      shade = image_.channels == 1 ? *pixel : grey_of(pixel);
      pixel += image_.channels;
    }
  }

  /// Where the border leaves it in doubt, an image is taken as print and an array as a mask.
  [[nodiscard]] Ink likely_ink(const Glyphs& dark) const {
    std::size_t border = 0;
    std::size_t dark_border = 0;
    for (int i = 0; i < dark.count; ++i) {
      for (int y = 0; y < dark.height; ++y) {
        const bool whole_row = y == 0 || y == dark.height - 1 || width == 1;
        for (std::size_t x = 0; x < width; x += whole_row ? 1 : width - 1, ++border)
          dark_border += dark[i][y * width + x];
      }
    }
    return 4 * dark_border > (array_ ? 1 : 3) * border ? Ink::light : Ink::dark;
  }

  std::filesystem::path path_;
  std::optional<NpyFile> array_;
  Image image_;
};

/// Whether cutting a stack after every `height` rows would part two rows with ink.
bool cuts_ink(const Glyphs& stack, std::size_t height) {
  const auto width = static_cast<std::size_t>(stack.width);
  const auto has_ink = [&](std::size_t row) {
    return std::ranges::count(std::span(stack.on).subspan(row * width, width), 1) > 0;
  };
  for (std::size_t row = height; row * width < stack.on.size(); row += height) {
    if (has_ink(row - 1) && has_ink(row)) return true;
  }
  return false;
}

}  // namespace

Glyphs read_glyph(const std::filesystem::path& path, std::optional<Ink> ink, std::size_t most_pixels) {
  const Picture picture(path, false);
  if (picture.width * picture.rows > most_pixels) {
    throw InputError("{}: {}x{} pixels are more than the limit of {}", path.string(), picture.width,
                     picture.rows, most_pixels);
  }
  return picture.split(picture.rows, 1, ink);
}

Glyphs read_templates(const std::filesystem::path& path, const Glyphs& image, int most_count) {
  const Picture picture(path, true);
  const std::size_t scale = image.width / picture.width;
  const std::size_t height = picture.stacked_height.value_or(image.height / std::max<std::size_t>(scale, 1));
  if (std::cmp_not_equal(scale * picture.width, image.width) ||
      std::cmp_not_equal(scale * height, image.height) || picture.rows % height != 0) {
    throw InputError(
        "{}: its {}x{} pixels are not a stack of templates for a {}x{} image, which must be of a template's "
        "size "
        "times a whole number",
        path.string(), picture.width, picture.rows, image.width, image.height);
  }
  const std::size_t count = picture.rows / height;
  if (std::cmp_greater(count, most_count)) {
    throw InputError("{}: {} templates of {}x{} are more than the limit of {}", path.string(), count,
                     picture.width, height, most_count);
  }
  Glyphs templates = picture.split(height, count, std::nullopt);
  const bool could_be_squares = !picture.stacked_height && picture.rows % picture.width == 0;
  if (could_be_squares && picture.rows > picture.width && cuts_ink(templates, height) &&
      !cuts_ink(templates, picture.width)) {
    throw InputError("{}: its templates are square, but the image is {}x{}", path.string(), image.width,
                     image.height);
  }
  for (int i = 0; i < templates.count; ++i) {
    if (std::ranges::count(templates[i], 1) > 0) continue;
    throw InputError("{}: template {} (rows {} to {}) is blank", path.string(), i, i * height,
                     (i + 1) * height - 1);
  }
  return templates;
}

}  // namespace warpmark::datasets
