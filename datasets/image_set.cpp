#include "datasets/image_set.hpp"

#include <algorithm>
#include <exception>
#include <map>
#include <mutex>

#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/mapped_file.hpp"

namespace warpmark::datasets {
namespace {

/// `images` are those from `first` on, of the file's `total`.
void append(std::vector<NamedImage>& named, const std::filesystem::path& file,
            const std::vector<Image>& images, std::size_t first, std::size_t total) {
  const std::string name = file.filename();
  for (const Image& image : images)
    named.push_back({total == 1 ? name : fmt::format("{}[{}]", name, first++), image});
}

}  // namespace

ImageSet::ImageSet(const std::filesystem::path& path, Reading reading) : reading_(reading) {
  if (!is_directory(path)) {
    files_.push_back(path);
    if (is_npy(path)) stack_.emplace(path, reading);
    return;
  }
  for (const std::filesystem::path& file : visible_files(path)) {
    has_image_extension(file) ? files_.push_back(file) : other_files_.push_back(file.filename());
  }
  if (files_.empty())
    throw InputError("{}: no file directly in this folder is named as an image", path.string());
}

std::vector<NamedImage> ImageSet::read_next(std::size_t bytes) {
  std::vector<NamedImage> named;
  if (stack_) {
    const std::size_t count = std::min(bytes / stack_->image_bytes() + 1, stack_->size() - read_);
    append(named, files_[0], stack_->read(read_, count), read_, stack_->size());
    read_ += count;
    return named;
  }

  struct Decoded {
    std::vector<Image> images;
    std::exception_ptr error;
  };
  std::map<std::size_t, Decoded> decoded;
  std::size_t held = 0;
  bool failed = false;
  std::mutex mutex;
#pragma omp parallel if (files_.size() - read_ > 1)
  for (std::unique_lock lock(mutex); read_ < files_.size() && held <= bytes && !failed;) {
    const std::size_t file = read_++;
    Decoded& found = decoded[file];
    lock.unlock();
    try {
      found.images = read_images(files_[file], reading_);
    } catch (...) {
      found.error = std::current_exception();
    }
    lock.lock();
    for (const Image& image : found.images) held += image.pixels.size();
    failed = failed || found.error;
  }

  for (const auto& [file, found] : decoded) {
    if (found.error) std::rethrow_exception(found.error);
    append(named, files_[file], found.images, 0, found.images.size());
  }
  return named;
}

void copy_image(const Image& image, std::size_t channels, std::uint8_t* pixels, std::size_t row_bytes) {
  const std::size_t width = image.width;
#pragma omp parallel for schedule(static) if (image.area() > (1 << 18))
  for (int y = 0; y < image.height; ++y) {
    const std::uint8_t* const from = &image.pixels[y * width * image.channels];
    std::uint8_t* const to = pixels + y * row_bytes;
    if (channels == static_cast<std::size_t>(image.channels)) {
      std::copy_n(from, width * channels, to);
    } else if (channels == 1) {
      for (std::size_t x = 0; x < width; ++x) to[x] = grey_of(from + 3 * x);
    } else {
      for (std::size_t x = 0; x < width; ++x) std::fill_n(to + 3 * x, 3, from[x]);
    }
  }
}

}  // namespace warpmark::datasets
