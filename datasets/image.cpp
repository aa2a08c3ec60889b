#include "datasets/image.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "datasets/npy.hpp"
#include "datasets/text_table.hpp"
#include "kernels/runtime/shared_library.hpp"

namespace warpmark::datasets {
namespace {

const SharedLibrary& decoder_module() {
  static const SharedLibrary library("libwarpmark_images.so");
  return library;
}

bool is_netpbm(std::string_view file) {
  if (file.starts_with("\xEF\xBB\xBF")) file.remove_prefix(3);
  return file.size() >= 2 && (file[0] == 'P' || file[0] == 'p') && file[1] >= '1' && file[1] <= '6';
}

/// The last axis holds channels if it has 1, 3 or 4 entries; an axis before the rows numbers the images.
std::vector<Image> read_array(const std::filesystem::path& path) {
  const NpyFile file(path);
  Shape shape = file.shape();
  if (shape.size() < 3 || (shape.back() != 1 && shape.back() != 3 && shape.back() != 4)) shape.push_back(1);
  if (shape.size() == 3) shape.insert(shape.begin(), 1);
  if (shape.size() != 4 || !std::in_range<int>(std::max(shape[1], shape[2]))) {
    throw InputError("{}: an image is [images x] rows x columns [x 3 or 4 channels], but the array is {}",
                     path.string(), shape_text(file.shape()));
  }
  const std::shared_ptr<std::uint8_t[]> memory(new std::uint8_t[file.size()]);
  const std::span<std::uint8_t> values(memory.get(), file.size());
  file.read(values);
  if (file.kind() == 'b') std::ranges::replace(values, 1, 255);
  for (std::size_t i = 0; shape[3] == 4 && i < values.size() / 4 * 3; ++i) values[i] = values[i + i / 3];

  Image image{static_cast<int>(shape[2]), static_cast<int>(shape[1]), shape[3] == 1 ? 1 : 3};
  image.owner = memory;
  std::vector<Image> images(shape[0], image);
  const std::size_t bytes = image.area() * image.channels;
  for (std::size_t i = 0; i < images.size(); ++i) images[i].pixels = values.subspan(i * bytes, bytes);
  return images;
}

}  // namespace

std::optional<std::string> why_no_image_decoder() {
  try {
    decoder_module();
    return std::nullopt;
  } catch (const Unavailable& reason) {
    return fmt::format(
        "only PBM, PGM, PPM and .npy images can be read without the decoder module ({}); convert to one of "
        "those, or install OpenCV's imgcodecs and build again",
        reason.what());
  }
}

bool has_image_extension(const std::filesystem::path& path) {
  constexpr std::array<std::string_view, 17> kExtensions{".pbm",  ".pgm",  ".ppm",  ".pnm",  ".npy", ".png",
                                                         ".jpg",  ".jpeg", ".jfif", ".jp2",  ".bmp", ".tif",
                                                         ".tiff", ".webp", ".gif",  ".heic", ".avif"};
  return std::ranges::count(kExtensions, lower_case(path.extension().string())) > 0;
}

std::vector<Image> read_images(const std::filesystem::path& path) {
  const MappedFile file(path);
  if (is_netpbm(file.text())) return {read_netpbm(path)};
  if (is_npy(path)) return read_array(path);
  if (const auto reason = why_no_image_decoder()) throw InputError("{}: {}", path.string(), *reason);
  Image image;
  if (const char* fault = WARPMARK_IMPORT(decoder_module(), warpmark_decode_image)(file.text(), &image)) {
    throw InputError("{}: {}", path.string(), fault);
  }
  return {image};
}

Image read_image(const std::filesystem::path& path) {
  const std::vector<Image> images = read_images(path);
  if (images.size() > 1) throw InputError("{}: one image is needed, not {}", path.string(), images.size());
  return images[0];
}

}  // namespace warpmark::datasets
