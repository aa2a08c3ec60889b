// Full search on the CPU. One vector spans several neighbouring blocks, which all try the same displacement
// at once. Several dy are summed together, so that each row of the previous frame that is loaded serves them
// all.
#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "kernels/motion/cpu_lines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/motion/cpu_full.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/motion/sad-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmark::motion::HWY_NAMESPACE {
namespace {

#if WARPMARK_HAS_BYTE_SAD

using Pixels = hn::ScalableTag<std::uint8_t>;
using Eights = hn::Repartition<std::uint64_t, Pixels>;
using Keys = hn::Repartition<std::uint32_t, Pixels>;
constexpr int kVector = hn::MaxLanes(Pixels());

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3

/// Sums SADs for each group of eight pixels in a vector. AVX-512 can do that for four neighbouring dx in two
/// instructions, each of which takes half of the pixels.
struct Sums {
  static constexpr int kDxCount = 4;
  static constexpr int kParts = 2;
  struct Row {
    __m512i first;
    __m512i second;
  };

  HWY_INLINE static Row current_row(const std::uint8_t* pixels) {
    const auto row = hn::BitCast(Keys(), hn::Load(Pixels(), pixels));
    return {hn::DupEven(row).raw, hn::DupOdd(row).raw};
  }
  HWY_INLINE static Row previous_row(const std::uint8_t* pixels) {
    return {_mm512_loadu_si512(pixels), _mm512_loadu_si512(pixels + 4)};
  }

  /// 32 rows of eight pixels still fit in 16 bits.
  HWY_INLINE void add(Row current, Row previous) {
    constexpr int kInOrder = 0xe4;
    words = _mm512_add_epi16(words,
                             _mm512_add_epi16(_mm512_dbsad_epu8(current.first, previous.first, kInOrder),
                                              _mm512_dbsad_epu8(current.second, previous.second, kInOrder)));
  }

  /// Each group's two 32-bit lanes hold the sums for dx offsets `index` and `index + 2`.
  [[nodiscard]] HWY_INLINE hn::Vec<Keys> part(int index) const {
    const hn::Vec<Keys> pairs{words};
    return index == 0 ? hn::And(pairs, hn::Set(Keys(), 0xffff)) : hn::ShiftRight<16>(pairs);
  }

  HWY_INLINE Sums() : words(_mm512_setzero_si512()) {}
  __m512i words;
};

#else

/// Sums SADs for each group of eight pixels in a vector.
struct Sums {
  static constexpr int kDxCount = 1;
  static constexpr int kParts = 1;
  using Row = hn::Vec<Pixels>;

  HWY_INLINE static Row current_row(const std::uint8_t* pixels) { return hn::Load(Pixels(), pixels); }
  HWY_INLINE static Row previous_row(const std::uint8_t* pixels) { return hn::LoadU(Pixels(), pixels); }
  HWY_INLINE void add(Row current, Row previous) {
    totals = hn::Add(totals, sad_of_eights(previous, current));
  }
  [[nodiscard]] HWY_INLINE hn::Vec<Keys> part(int /*index*/) const { return hn::BitCast(Keys(), totals); }

  HWY_INLINE Sums() : totals(hn::Zero(Eights())) {}
  hn::Vec<Eights> totals;
};

#endif

/// The least `column_key` so far, for each block in a vector and each dx that is summed together.
template <int Size>
class LeastKeys {
 public:
  HWY_INLINE LeastKeys() {
    for (auto& part : parts_) part = hn::Set(Keys(), std::numeric_limits<std::uint32_t>::max());
  }

  HWY_INLINE void offer(const Sums& sums, int step) {
    for (int i = 0; i < Sums::kParts; ++i) {
      auto sad = hn::BitCast(Eights(), sums.part(i));
      if constexpr (Size >= 16) sad = hn::Add(sad, hn::Shuffle01(sad));
      if constexpr (Size == 32 && kVector >= 32) sad = hn::Add(sad, hn::Reverse4(Eights(), sad));
      const auto key = hn::Add(hn::ShiftLeft<kDyBits>(hn::BitCast(Keys(), sad)), hn::Set(Keys(), step));
      parts_[i] = hn::Min(parts_[i], key);
    }
  }

  /// Calls `take` with each block's number, each offset in dx, and their key.
  HWY_INLINE void for_each(int blocks, auto&& take) const {
    std::uint32_t keys[Sums::kParts][kVector / 4];
    for (int i = 0; i < Sums::kParts; ++i) hn::StoreU(parts_[i], Keys(), keys[i]);
    for (int block = 0; block < blocks; ++block) {
      for (int offset = 0; offset < Sums::kDxCount; ++offset) {
        take(block, offset, keys[offset % 2][block * Size / 4 + offset / 2]);
      }
    }
  }

 private:
  hn::Vec<Keys> parts_[Sums::kParts];
};

/// The blocks of one row that share a vector, with a copy of all that they can reach. The copy has a fixed
/// pitch, and room for the loads of candidates that are illegal for some of the blocks.
template <int Size>
class Group {
 public:
  static constexpr int kWidth = std::max(kVector, Size);
  static constexpr int kBlocks = kWidth / Size;

  void search(const Geometry& geometry, const Block& first, Match* matches) {
    const int blocks = std::min(kBlocks, geometry.columns - first.column);
    const Reach down = geometry.reach_y(first.row);
    gather(geometry, first, blocks, down);

    std::array<Reach, kBlocks> across{};
    for (int i = 0; i < blocks; ++i) across[i] = geometry.reach_x(first.column + i);
    std::array<std::uint64_t, kBlocks> best{};
    best.fill(std::numeric_limits<std::uint64_t>::max());
    for (int dx = across[blocks - 1].low; dx <= across[0].high; dx += Sums::kDxCount) {
      scan_column(dx, down.high - down.low + 1).for_each(blocks, [&](int i, int offset, std::uint32_t key) {
        if (across[i].holds(dx + offset)) best[i] = std::min(best[i], block_key(key, dx + offset));
      });
    }

    LeastKeys<Size> unmoved;
    try_steps<1>(0, -down.low, unmoved);
    unmoved.for_each(blocks, [&](int i, int offset, std::uint32_t key) {
      if (offset == 0) matches[i] = match_of_key(best[i], down.low, key >> kDyBits);
    });
  }

 private:
  static constexpr int kPitch = kWidth + 2 * kMostRange + 64;

  void gather(const Geometry& geometry, const Block& first, int blocks, Reach down) {
    const std::ptrdiff_t width = geometry.width();
    const int left = geometry.reach_x(first.column).low;
    const int length = blocks * Size + geometry.reach_x(first.column + blocks - 1).high - left;
    for (int y = 0; y < Size; ++y)
      std::memcpy(current_[y], first.current + y * width, blocks * std::size_t{Size});
    for (int y = down.low; y < down.high + Size; ++y) {
      std::memcpy(&window_[y - down.low][kMostRange + left], first.previous + y * width + left, length);
    }
  }

  [[nodiscard]] HWY_INLINE LeastKeys<Size> scan_column(int dx, int steps) const {
    constexpr int kTogether = kVector == 64 ? 8 : 5;
    LeastKeys<Size> least;
    int step = 0;
    for (; step + kTogether <= steps; step += kTogether) try_steps<kTogether>(dx, step, least);
    if (step > 0 && steps - step > kTogether / 2) {
      // Repeating a few candidates is cheaper than taking most of a batch one by one.
      try_steps<kTogether>(dx, steps - kTogether, least);
    } else {
      for (; step < steps; ++step) try_steps<1>(dx, step, least);
    }
    return least;
  }

  template <int Count>
  HWY_INLINE void try_steps(int dx, int first_step, LeastKeys<Size>& least) const {
    Sums sums[Count];
    // Eight rows of the blocks at a time stay in registers beside the sums.
    constexpr int kBand = 8;
    for (int x = 0; x < kWidth; x += kVector) {
      for (int top = 0; top < Size; top += kBand) {
        Sums::Row band[kBand];
        for (int y = 0; y < kBand; ++y) band[y] = Sums::current_row(&current_[top + y][x]);
#pragma GCC unroll 16
        for (int y = 0; y < kBand + Count - 1; ++y) {
          const Sums::Row row = Sums::previous_row(&window_[first_step + top + y][kMostRange + dx + x]);
#pragma GCC unroll 8
          for (int i = 0; i < Count; ++i) {
            if (y >= i && y - i < kBand) sums[i].add(band[y - i], row);
          }
        }
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) least.offer(sums[i], first_step + i);
  }

  alignas(64) std::uint8_t current_[Size][kWidth]{};
  alignas(64) std::uint8_t window_[Size + 2 * kMostRange][kPitch]{};
};

template <int Size>
void search_line(const Clip& clip, unsigned line, Match* matches) {
  static thread_local Group<Size> group;
  for (int column = 0; column < clip.geometry.columns; column += Group<Size>::kBlocks) {
    group.search(clip.geometry, clip.block(line, column), matches + column);
  }
}

void full_line(const Clip& clip, unsigned line, Match* matches) {
  with_block_size(clip.geometry.block, [&](auto size) HWY_ATTR { search_line<size>(clip, line, matches); });
}

#else

void full_line(const Clip& clip, unsigned line, Match* matches) {
  plain_line<Search::full>(clip, line, matches);
}

#endif

}  // namespace
}  // namespace warpmark::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::motion {

HWY_EXPORT(full_line);

void cpu_full(const Clip& clip, Match* matches) {
  share_lines(clip, matches,
              [&](unsigned line, Match* row) { HWY_DYNAMIC_DISPATCH(full_line)(clip, line, row); });
}

}  // namespace warpmark::motion
#endif
