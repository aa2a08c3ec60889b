// The CPU variant takes voxels a tile at a time, transposed so that each SIMD lane has a voxel of its own.
#pragma once

#include <vector>

#include "kernels/perfusion/perfusion.hpp"

namespace warpmark::perfusion {

inline constexpr std::size_t kTileVoxels = 32;

/// One value for each voxel of a tile.
template <class T>
struct alignas(64) Row {
  T lane[kTileVoxels];
};

template <class T>
using Rows = std::vector<Row<T>>;

/// Rows of a product that are worked on together.
inline constexpr int kRowBlock = 6;

/// A matrix that multiplies tiles, stored by blocks of `kRowBlock` rows and padded with zeros.
class Weights {
 public:
  Weights() = default;
  Weights(int rows, int columns, auto&& entry)
      : columns_(columns), values_(static_cast<std::size_t>(round_up(rows, kRowBlock) * columns)) {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        values_[(row / kRowBlock * columns + column) * kRowBlock + row % kRowBlock] = entry(row, column);
      }
    }
  }

  [[nodiscard]] const float* block_at(int row) const { return &values_[row * columns_]; }

 private:
  int columns_ = 0;
  std::vector<float> values_;
};

/// Fetches the next tile's curves a little at a time, so that memory works during the arithmetic.
class Prefetcher {
 public:
  void aim(const float* first, const float* second, std::size_t floats) {
    curves_ = {first, second};
    done_ = 0;
    floats_ = floats;
  }

  void advance() {
    constexpr std::size_t kLine = 16;
    constexpr std::size_t kLinesAtOnce = 8;
    for (const std::size_t last = std::min(floats_, done_ + kLinesAtOnce * kLine); done_ < last;
         done_ += kLine) {
      __builtin_prefetch(curves_[0] + done_, 0, 2);
      __builtin_prefetch(curves_[1] + done_, 0, 2);
    }
  }

 private:
  std::array<const float*, 2> curves_{};
  std::size_t done_ = 0;
  std::size_t floats_ = 0;
};

/// The maximum of each voxel's k. Lags are floats so that they share masks with the values.
struct Peaks {
  Row<float> value;
  Row<float> lag;
};

}  // namespace warpmark::perfusion
