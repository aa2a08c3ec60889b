// The raw frames of a camera: one channel, and the same size and depth throughout.
#pragma once

#include <deque>

#include "datasets/image_set.hpp"

namespace warpmark::datasets {

class MosaicFiles {
 public:
  explicit MosaicFiles(const std::filesystem::path& path) : set_(path, Reading::raw) {}

  /// At least one frame, and as many more as fit in `bytes`; none at the end.
  std::vector<NamedImage> read_next(std::size_t bytes);
  [[nodiscard]] bool is_finished() const { return waiting_.empty() && set_.share_read() == 1; }
  [[nodiscard]] const std::vector<std::string>& other_files() const { return set_.other_files(); }

 private:
  void admit(NamedImage frame);

  ImageSet set_;
  std::deque<NamedImage> waiting_;
  std::string first_name_;
  std::string first_form_;
};

/// Frames of a polarisation camera, one after another: patches of random brightness and polarisation under
/// noise, among which some are black and some are flat and unpolarised.
void generate_mosaics(std::uint64_t seed, const Image& size, std::span<std::uint8_t> frames);

}  // namespace warpmark::datasets
