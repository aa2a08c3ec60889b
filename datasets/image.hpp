// 8-bit images: Netpbm and .npy are read directly, and all else by a decoder module that is loaded only then.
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

namespace warpmark::datasets {

struct Image {
  int width = 0;
  int height = 0;
  /// 1 for grey, or 3 for red, green and blue. Alpha is dropped.
  int channels = 1;
  /// A PBM file, whose 1 is black and so reads as 0.
  bool is_bitmap = false;
  /// Row by row from the top, without padding; 255 is white.
  std::span<const std::uint8_t> pixels{};
  std::shared_ptr<const void> owner{};

  [[nodiscard]] std::size_t area() const { return static_cast<std::size_t>(width) * height; }

  /// Gives the image pixels of its own, for a reader to fill.
  std::span<std::uint8_t> allocate() {
    const std::shared_ptr<std::uint8_t[]> memory(new std::uint8_t[area() * channels]);
    owner = memory;
    pixels = {memory.get(), area() * channels};
    return {memory.get(), pixels.size()};
  }
};

/// The luma of ITU-R BT.601.
inline std::uint8_t grey_of(const std::uint8_t* rgb) {
  return static_cast<std::uint8_t>((9798 * rgb[0] + 19235 * rgb[1] + 3735 * rgb[2] + (1 << 14)) >> 15);
}

/// A .npy file may hold a stack of images; every other file gives one.
std::vector<Image> read_images(const std::filesystem::path& path);
/// Refuses a stack.
Image read_image(const std::filesystem::path& path);
Image read_netpbm(const std::filesystem::path& path);

bool has_image_extension(const std::filesystem::path& path);

/// Why PNG, JPEG and their kin cannot be read here, or nothing if they can.
std::optional<std::string> why_no_image_decoder();

/// A slanted streak under noise, in colours that differ from image to image. Rows are `row_bytes` apart.
void generate_image(std::uint64_t seed, std::size_t index, const Image& size, std::uint8_t* pixels,
                    std::size_t row_bytes);

}  // namespace warpmark::datasets

/// The decoder module's one entry point. Returns why it failed, or null.
extern "C" const char* warpmark_decode_image(std::string_view file, warpmark::datasets::Image* image);
