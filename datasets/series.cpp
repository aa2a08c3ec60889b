#include "datasets/series.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/portability.hpp"

namespace warpmark::datasets {
namespace {

/// The position of an element in an array with the same axes in the opposite order. `extents` starts with the
/// axis that varies fastest.
std::size_t with_axes_reversed(std::size_t position, const Shape& extents) {
  std::size_t reversed = 0;
  for (const std::size_t extent : extents) {
    reversed = reversed * extent + position % extent;
    position /= extent;
  }
  return reversed;
}

bool is_usable(float sample) { return std::abs(sample) <= kLargestSample; }

}  // namespace

bool is_nifti(const std::filesystem::path& path) {
  const MappedFile file(path);
  const std::string_view start = file.text().substr(0, 4);
  // A header starts with its length, 348 or 540, in either byte order. No text holds those zero bytes.
  constexpr std::array<std::string_view, 5> kStarts{std::string_view("\x5c\x01\0\0", 4),
                                                    {"\0\0\x01\x5c", 4},
                                                    {"\x1c\x02\0\0", 4},
                                                    {"\0\0\x02\x1c", 4},
                                                    "\x1f\x8b"};
  return path.extension() == ".nii" ||
         std::ranges::any_of(kStarts, [&](std::string_view mark) { return start.starts_with(mark); });
}

Series::Series(const std::filesystem::path& path) : name_(path.string()) {
  if (is_npy(path)) {
    npy_ = std::make_shared<NpyFile>(path);
  } else if (is_nifti(path)) {
    nifti_ = std::make_shared<NiftiFile>(path);
  } else {
    throw InputError("{}: it is neither NIfTI nor .npy", name_);
  }
  if (shape().empty()) throw InputError("{}: it holds a single number", name_);
}

std::size_t Series::voxels() const {
  return std::accumulate(shape().begin(), shape().end() - 1, std::size_t{1}, std::multiplies{});
}

std::string Series::place_of(std::size_t voxel) const {
  return index_text(volume(), nifti_ ? with_axes_reversed(voxel, volume()) : voxel);
}

void Series::read_from(std::size_t first, std::span<float> curves) const {
  if (nifti_) {
    nifti_->read_curves(curves, frames(), first);
  } else {
    npy_->read(curves, first / granule());
  }
  const std::size_t count = curves.size();
  int unusable = 0;
#pragma omp parallel for simd schedule(static) reduction(| : unusable)
  for (std::size_t i = 0; i < count; ++i) unusable |= static_cast<int>(!is_usable(curves[i]));
  if (unusable == 0) return;
  const auto position =
      static_cast<std::size_t>(std::ranges::find_if_not(curves, is_usable) - curves.begin());
  const float sample = curves[position];
  throw InputError("{}: voxel {}, frame {} is {}; samples must be numbers no larger than {:g}", name_,
                   place_of(first + position / frames()), position % frames(),
                   std::isnan(sample) ? "NaN" : fmt::to_string(sample), kLargestSample);
}

void Series::for_each_block(const std::function<void(std::size_t, std::span<const float>)>& visit) const {
  constexpr std::size_t kBlockSamples = std::size_t{1} << 22;
  const std::size_t step = std::min(voxels(), round_up(divide_up(kBlockSamples, frames()), granule()));
  std::vector<float> block(step * frames());
  for (std::size_t first = 0; first < voxels(); first += step) {
    const std::span<float> curves = std::span(block).first(std::min(step, voxels() - first) * frames());
    read_from(first, curves);
    visit(first, curves);
  }
}

void Series::read_reversing_axes(std::span<float> curves) const {
  Shape extents = volume();
  if (!nifti_) std::ranges::reverse(extents);
  for_each_block([&](std::size_t first, std::span<const float> block) {
    for (std::size_t i = 0; i < block.size() / frames(); ++i) {
      std::copy_n(&block[i * frames()], frames(), &curves[with_axes_reversed(first + i, extents) * frames()]);
    }
  });
}

}  // namespace warpmark::datasets
