// A curve for each voxel, from NIfTI or .npy. In either, time is the last axis of the shape.
#pragma once

#include <functional>
#include <optional>

#include "datasets/nifti.hpp"
#include "datasets/npy.hpp"

namespace warpmark::datasets {

/// Samples are refused beyond this, so that their squares and ratios stay within float32.
inline constexpr float kLargestSample = 1e12F;

class Series {
 public:
  explicit Series(const std::filesystem::path& path);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const Shape& shape() const { return nifti_ ? nifti_->shape() : npy_->shape(); }
  /// The shape without time.
  [[nodiscard]] Shape volume() const { return {shape().begin(), shape().end() - 1}; }
  [[nodiscard]] std::size_t frames() const { return shape().back(); }
  [[nodiscard]] std::size_t voxels() const;
  /// Null for .npy. In NIfTI the voxels' first axis varies fastest, and in .npy their last.
  [[nodiscard]] const NiftiFile* nifti() const { return nifti_.get(); }
  /// A voxel's index on each axis, such as `[2, 0, 5]`.
  [[nodiscard]] std::string place_of(std::size_t voxel) const;

  /// Fills `curves` with every voxel's, and names the first sample that is not a usable number.
  void read(std::span<float> curves) const { read_from(0, curves); }
  /// The same, with the voxels in the order that a file of the other format has them.
  void read_reversing_axes(std::span<float> curves) const;
  /// Passes the curves on in order, a few voxels at a time.
  void for_each_block(
      const std::function<void(std::size_t first, std::span<const float> curves)>& visit) const;

 private:
  void read_from(std::size_t first, std::span<float> curves) const;
  /// Voxels can be read in multiples of this.
  [[nodiscard]] std::size_t granule() const {
    return nifti_ || shape().size() == 1 ? 1 : voxels() / shape()[0];
  }

  std::string name_;
  std::shared_ptr<const NiftiFile> nifti_;
  std::shared_ptr<const NpyFile> npy_;
};

/// By content, or else by name.
bool is_nifti(const std::filesystem::path& path);

}  // namespace warpmark::datasets
