// The images of a folder, in the order of their names, or those of one file.
#pragma once

#include "datasets/image.hpp"

namespace warpmark::datasets {

struct NamedImage {
  /// The file's name, and then `[INDEX]` for an image of a stack.
  std::string name;
  Image image;
};

class ImageSet {
 public:
  explicit ImageSet(const std::filesystem::path& path, Reading reading = Reading::picture);

  /// Reads until it has about `bytes` of pixels, or there are no more. Files are decoded in parallel and
  /// whole, but a .npy file that is the whole set is read in parts.
  std::vector<NamedImage> read_next(std::size_t bytes);
  /// From 0 to 1.
  [[nodiscard]] double share_read() const {
    return static_cast<double>(read_) / static_cast<double>(stack_ ? stack_->size() : files_.size());
  }
  /// The folder's files that are not named as images, and so are left out.
  [[nodiscard]] const std::vector<std::string>& other_files() const { return other_files_; }

 private:
  Reading reading_;
  std::optional<ImageStack> stack_;
  std::vector<std::filesystem::path> files_;
  std::vector<std::string> other_files_;
  std::size_t read_ = 0;
};

/// Copies an image as 1 or 3 `channels`, into rows that are `row_bytes` apart.
void copy_image(const Image& image, std::size_t channels, std::uint8_t* pixels, std::size_t row_bytes);

}  // namespace warpmark::datasets
