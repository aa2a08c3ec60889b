// Images: Netpbm and .npy are read directly, and all else by a decoder module that is loaded only then.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "datasets/npy.hpp"

namespace warpmark::datasets {

enum class Reading : std::uint8_t {
  /// What a viewer shows: a file's first image, upright, in 8 bits with 255 for white.
  picture,
  /// What a sensor counted: every image of a file, as it is stored, in 8 or 16 bits.
  raw,
};

struct Image {
  int width = 0;
  int height = 0;
  /// 1 for grey, or 3 for red, green and blue. Alpha is dropped.
  int channels = 1;
  /// A PBM file, whose 1 is black and so reads as 0.
  bool is_bitmap = false;
  /// 2 only in a raw reading, in the machine's byte order.
  int sample_bytes = 1;
  /// Row by row from the top, without padding.
  std::span<const std::uint8_t> pixels{};
  std::shared_ptr<const void> owner{};

  [[nodiscard]] std::size_t area() const { return static_cast<std::size_t>(width) * height; }
  [[nodiscard]] std::size_t bytes() const { return area() * channels * sample_bytes; }

  /// Gives the image pixels of its own, for a reader to fill.
  std::span<std::uint8_t> allocate() {
    const std::shared_ptr<std::uint8_t[]> memory(new std::uint8_t[bytes()]);
    owner = memory;
    pixels = {memory.get(), bytes()};
    return {memory.get(), pixels.size()};
  }
};

/// The luma of ITU-R BT.601.
inline std::uint8_t grey_of(const std::uint8_t* rgb) {
  return static_cast<std::uint8_t>((9798 * rgb[0] + 19235 * rgb[1] + 3735 * rgb[2] + (1 << 14)) >> 15);
}

/// A .npy file of images. The last axis holds channels if it has 1, 3 or 4 entries; an axis before the rows
/// numbers the images.
class ImageStack {
 public:
  ImageStack(const std::filesystem::path& path, Reading reading);

  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] std::size_t image_bytes() const { return blank_.bytes(); }
  [[nodiscard]] std::vector<Image> read(std::size_t first, std::size_t count) const;

 private:
  NpyFile file_;
  Image blank_;
  std::size_t count_ = 1;
};

std::vector<Image> read_images(const std::filesystem::path& path, Reading reading = Reading::picture);
/// Refuses a stack.
Image read_image(const std::filesystem::path& path);
std::vector<Image> read_netpbm(const std::filesystem::path& path, Reading reading);

bool has_image_extension(const std::filesystem::path& path);

/// Why PNG, JPEG and their kin cannot be read here, or nothing if they can.
std::optional<std::string> why_no_image_decoder();

/// A slanted streak under noise, in colours that differ from image to image. Rows are `row_bytes` apart.
void generate_image(std::uint64_t seed, std::size_t index, const Image& size, std::uint8_t* pixels,
                    std::size_t row_bytes);

}  // namespace warpmark::datasets

/// The decoder module's one entry point; `file` is the content of `path`. Returns why it failed, or null.
extern "C" const char* warpmark_decode_images(const char* path, std::string_view file,
                                              warpmark::datasets::Reading reading,
                                              std::vector<warpmark::datasets::Image>* images);
