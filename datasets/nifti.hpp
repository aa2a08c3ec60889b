// Single-file NIfTI-1 and NIfTI-2 images, plain or gzipped, in either byte order.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kernels/runtime/host_arrays.hpp"

namespace warpmark::datasets {

class NiftiFile {
 public:
  /// Refuses a file that is cut short or fails its checksum.
  explicit NiftiFile(const std::filesystem::path& path);

  /// The first axis varies fastest.
  [[nodiscard]] const std::vector<std::size_t>& shape() const { return shape_; }
  /// In millimetres.
  [[nodiscard]] const std::array<double, 3>& spacing() const { return spacing_; }
  /// In seconds, if the header gives one.
  [[nodiscard]] std::optional<double> interval() const { return interval_; }

  /// Takes the data as `frames` volumes, and fills `curves` with the scaled values of whole voxels from
  /// `first` on, time last.
  void read_curves(std::span<float> curves, std::size_t frames, std::size_t first) const;

  /// A whole file that holds a float32 volume with this image's geometry, version and compression.
  [[nodiscard]] std::string encode_map(std::span<const float> values, std::string_view description) const;
  [[nodiscard]] std::string_view extension() const { return gzipped_ ? ".nii.gz" : ".nii"; }

 private:
  class Reader;

  template <class Header>
  void read(Reader& reader, std::string bytes);
  template <class Header>
  void read_units(const Header& header);

  std::filesystem::path path_;
  bool gzipped_ = false;
  bool swapped_ = false;
  /// In this machine's byte order.
  std::string header_;
  std::vector<std::size_t> shape_;
  std::array<double, 3> spacing_{};
  std::optional<double> interval_;
  int datatype_ = 0;
  double slope_ = 1;
  double intercept_ = 0;
  std::size_t count_ = 1;
  Buffer data_;
};

}  // namespace warpmark::datasets
