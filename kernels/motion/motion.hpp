// Block-matching motion estimation on 8-bit luma, by the rules of FFmpeg's `mestimate`.
//
// Each block of a frame is matched against the frame before it by the sum of absolute differences (SAD). A
// candidate is legal if it is within `range` and inside the grid of whole blocks. The zero vector is the
// first best, and a candidate replaces the best only if its SAD is strictly smaller.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "kernels/runtime/portability.hpp"

namespace warpmark::motion {

inline constexpr int kMostRange = 128;

enum class Search : std::uint8_t {
  /// Every legal candidate, by ascending dy and then dx.
  full,
  /// The large diamond around the best until that stays put, then the small diamond once.
  diamond,
};

/// From a block to its match in the previous frame; y grows downward.
struct alignas(8) Match {
  std::int16_t dx;
  std::int16_t dy;
  std::uint32_t sad;

  bool operator==(const Match&) const = default;
};

struct Offset {
  int dx;
  int dy;
};

/// The legal displacements along one axis, both ends included.
struct Reach {
  int low;
  int high;

  [[nodiscard]] WARPMARK_SHARED bool holds(int displacement) const {
    return displacement >= low && displacement <= high;
  }
};

/// Frames are cropped to whole blocks, since no candidate reaches the leftover pixels, and have no padding.
struct Geometry {
  /// 8, 16 or 32.
  int block = 16;
  int range = 7;
  int columns = 0;
  int rows = 0;

  [[nodiscard]] WARPMARK_SHARED int width() const { return columns * block; }
  [[nodiscard]] WARPMARK_SHARED int height() const { return rows * block; }
  [[nodiscard]] WARPMARK_SHARED std::size_t blocks() const {
    return static_cast<std::size_t>(columns) * rows;
  }
  [[nodiscard]] WARPMARK_SHARED std::size_t pixels() const { return blocks() * block * block; }
  [[nodiscard]] WARPMARK_SHARED Reach reach_x(int column) const { return reach(column, columns); }
  [[nodiscard]] WARPMARK_SHARED Reach reach_y(int row) const { return reach(row, rows); }

  [[nodiscard]] WARPMARK_SHARED Reach reach(int index, int count) const {
    return {-std::min(range, index * block), std::min(range, (count - 1 - index) * block)};
  }
};

/// A block of some frame after the first.
struct Block {
  int column;
  int row;
  /// The block's top left pixel, and the same place in the previous frame.
  const std::uint8_t* current;
  const std::uint8_t* previous;
};

struct Clip {
  Geometry geometry;
  /// `pairs + 1` frames, aligned to 16 bytes.
  const std::uint8_t* frames = nullptr;
  std::size_t pairs = 0;

  [[nodiscard]] WARPMARK_SHARED std::size_t blocks() const { return pairs * geometry.blocks(); }

  /// `line` counts rows of blocks through all the pairs.
  [[nodiscard]] WARPMARK_SHARED Block block(unsigned line, int column) const {
    const std::size_t line_pixels = static_cast<std::size_t>(geometry.block) * geometry.width();
    const std::uint8_t* previous =
        frames + line * line_pixels + static_cast<std::size_t>(column) * geometry.block;
    return {column, static_cast<int>(line % geometry.rows), previous + geometry.pixels(), previous};
  }

  /// Blocks are numbered like their matches: by pair, then row, then column.
  [[nodiscard]] WARPMARK_SHARED Block block(std::size_t index) const {
    return block(static_cast<unsigned>(index / geometry.columns), static_cast<int>(index % geometry.columns));
  }
};

/// The points of a diamond, in the order in which they are tried.
struct LargeDiamond {
  static constexpr int kPoints = 8;
  static constexpr int kRadius = 2;
  WARPMARK_SHARED static constexpr Offset point(int index) {
    constexpr Offset points[] = {{-2, 0}, {-1, -1}, {0, -2}, {1, -1}, {2, 0}, {1, 1}, {0, 2}, {-1, 1}};
    return points[index];
  }
};

struct SmallDiamond {
  static constexpr int kPoints = 4;
  static constexpr int kRadius = 1;
  WARPMARK_SHARED static constexpr Offset point(int index) {
    constexpr Offset points[] = {{-1, 0}, {0, -1}, {1, 0}, {0, 1}};
    return points[index];
  }
};

WARPMARK_SHARED Match make_match(int dx, int dy, std::uint32_t sad) {
  return {static_cast<std::int16_t>(dx), static_cast<std::int16_t>(dy), sad};
}

// Parallel full search takes the minimum of keys that order candidates as the serial scan does.

inline constexpr int kDyBits = 9;

/// Orders the candidates of one dx. `step` is dy less the lowest legal dy.
WARPMARK_SHARED std::uint32_t column_key(std::uint32_t sad, std::uint32_t step) {
  return (sad << kDyBits) + step;
}

/// Orders all of a block's candidates.
WARPMARK_SHARED std::uint64_t block_key(std::uint32_t column_key, int dx) {
  return std::uint64_t{column_key} << 32 | static_cast<std::uint32_t>(dx + kMostRange);
}

/// The match that the least key stands for, unless the zero vector is as good.
WARPMARK_SHARED Match match_of_key(std::uint64_t key, int lowest_dy, std::uint32_t zero_sad) {
  const auto column = static_cast<std::uint32_t>(key >> 32);
  const std::uint32_t sad = column >> kDyBits;
  if (zero_sad <= sad) return make_match(0, 0, zero_sad);
  const auto step = static_cast<int>(column & ((1U << kDyBits) - 1));
  return make_match(static_cast<int>(key & 0xffff) - kMostRange, lowest_dy + step, sad);
}

/// Calls `action` with the block size as a compile-time constant.
void with_block_size(int block, auto&& action) {
  if (block == 8) return action(std::integral_constant<int, 8>{});
  if (block == 16) return action(std::integral_constant<int, 16>{});
  return action(std::integral_constant<int, 32>{});
}

// Each writes `clip.blocks()` matches.

Match reference_match(const Geometry& geometry, const Block& block, Search search);
void reference(const Clip& clip, Search search, Match* matches);

void cpu_full(const Clip& clip, Match* matches);
void cpu_diamond(const Clip& clip, Match* matches);

/// `keys` is scratch, with one entry for each block.
void cuda_full(const Clip& clip, std::uint64_t* keys, Match* matches, Stream stream);
void cuda_diamond(const Clip& clip, Match* matches, Stream stream);

}  // namespace warpmark::motion
