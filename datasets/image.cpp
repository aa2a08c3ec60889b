#include "datasets/image.hpp"

#include <algorithm>
#include <array>
#include <limits>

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

}  // namespace

ImageStack::ImageStack(const std::filesystem::path& path, Reading reading) : file_(path) {
  Shape shape = file_.shape();
  if (shape.size() < 3 || (shape.back() != 1 && shape.back() != 3 && shape.back() != 4)) shape.push_back(1);
  if (shape.size() == 3) shape.insert(shape.begin(), 1);
  if (shape.size() != 4 || !std::in_range<int>(std::max(shape[1], shape[2]))) {
    throw InputError("{}: an image is [images x] rows x columns [x 3 or 4 channels], but the array is {}",
                     path.string(), shape_text(file_.shape()));
  }
  count_ = shape[0];
  blank_ = {static_cast<int>(shape[2]), static_cast<int>(shape[1]), shape[3] == 1 ? 1 : 3};
  blank_.sample_bytes = reading == Reading::raw && file_.element_bytes() > 1 ? 2 : 1;
}

std::vector<Image> ImageStack::read(std::size_t first, std::size_t count) const {
  const std::size_t stored_bytes = file_.size() / count_ * count * blank_.sample_bytes;
  const std::shared_ptr<std::uint8_t[]> memory(new std::uint8_t[stored_bytes]);
  const std::span<std::uint8_t> bytes(memory.get(), stored_bytes);
  const auto read_as = [&](auto values) {
    file_.read(values, first);
    if (stored_bytes == count * image_bytes()) return;
    for (std::size_t i = 0; i < values.size() / 4 * 3; ++i) values[i] = values[i + i / 3];
  };
  blank_.sample_bytes == 1 ? read_as(bytes)
                           : read_as(elements_of<std::uint16_t>(std::as_writable_bytes(bytes)));
  if (file_.kind() == 'b') std::ranges::replace(bytes, 1, 255);

  std::vector<Image> images(count, blank_);
  for (std::size_t i = 0; i < count; ++i) {
    images[i].pixels = bytes.subspan(i * image_bytes(), image_bytes());
    images[i].owner = memory;
  }
  return images;
}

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

std::vector<Image> read_images(const std::filesystem::path& path, Reading reading) {
  const MappedFile file(path);
  if (is_netpbm(file.text())) return read_netpbm(path, reading);
  if (is_npy(path)) {
    const ImageStack stack(path, reading);
    return stack.read(0, stack.size());
  }
  if (const auto reason = why_no_image_decoder()) throw InputError("{}: {}", path.string(), *reason);
  std::vector<Image> images;
  const auto decode = WARPMARK_IMPORT(decoder_module(), warpmark_decode_images);
  if (const char* fault = decode(path.c_str(), file.text(), reading, &images)) {
    throw InputError("{}: {}", path.string(), fault);
  }
  return images;
}

Image read_image(const std::filesystem::path& path) {
  const std::vector<Image> images = read_images(path);
  if (images.size() > 1) throw InputError("{}: one image is needed, not {}", path.string(), images.size());
  return images[0];
}

}  // namespace warpmark::datasets
