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

#if WARPMARK_HAS_BYTE_SAD

using Pixels = hn::ScalableTag<std::uint8_t>;
using Sums = hn::Repartition<std::uint64_t, Pixels>;
using Keys = hn::Repartition<std::uint32_t, Pixels>;
constexpr int kVector = hn::MaxLanes(Pixels());

/// The blocks of one row that share a vector, with a copy of all that they can reach. The copy has a fixed
/// pitch, and room for the loads of candidates that are illegal for some of the blocks.
template <int Size>
class Group {
 public:
  static constexpr int kWidth = std::max(kVector, Size);
  static constexpr int kBlocks = kWidth / Size;

  void search(const Geometry& geometry, const Block& first, Match* matches) {
    const int blocks = std::min(kBlocks, geometry.columns - first.column);
    const Reach across{geometry.reach_x(first.column + blocks - 1).low, geometry.reach_x(first.column).high};
    const Reach down = geometry.reach_y(first.row);
    gather(geometry, first, blocks, down);

    std::array<std::uint64_t, kBlocks> best{};
    best.fill(std::numeric_limits<std::uint64_t>::max());
    std::array<std::uint32_t, kVector / 4> keys{};
    for (int dx = across.low; dx <= across.high; ++dx) {
      hn::StoreU(scan_column(dx, down.high - down.low + 1), Keys(), keys.data());
      for (int i = 0; i < blocks; ++i) {
        if (!geometry.reach_x(first.column + i).holds(dx)) continue;
        best[i] = std::min(best[i], block_key(keys[i * Size / 4], dx));
      }
    }
    hn::StoreU(best_of<1>(0, -down.low), Keys(), keys.data());
    for (int i = 0; i < blocks; ++i)
      matches[i] = match_of_key(best[i], down.low, keys[i * Size / 4] >> kDyBits);
  }

 private:
  static constexpr int kPitch = kWidth + 2 * kMostRange;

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

  /// The least `column_key` of each block, in the block's first 32-bit lane.
  HWY_INLINE hn::Vec<Keys> scan_column(int dx, int steps) const {
    constexpr int kTogether = kVector == 64 ? 8 : 5;
    auto best = hn::Set(Keys(), std::numeric_limits<std::uint32_t>::max());
    int step = 0;
    for (; step + kTogether <= steps; step += kTogether) best = hn::Min(best, best_of<kTogether>(dx, step));
    // Repeating a few candidates is cheaper than taking most of a batch one by one.
    if (step > 0 && steps - step > 2) return hn::Min(best, best_of<kTogether>(dx, steps - kTogether));
    for (; step < steps; ++step) best = hn::Min(best, best_of<1>(dx, step));
    return best;
  }

  template <int Count>
  HWY_INLINE hn::Vec<Keys> best_of(int dx, int first_step) const {
    hn::Vec<Sums> sums[Count];
    for (auto& sum : sums) sum = hn::Zero(Sums());
    // Eight rows of the blocks at a time stay in registers beside the sums.
    constexpr int kBand = 8;
    for (int x = 0; x < kWidth; x += kVector) {
      for (int top = 0; top < Size; top += kBand) {
        hn::Vec<Pixels> band[kBand];
        for (int y = 0; y < kBand; ++y) band[y] = hn::Load(Pixels(), &current_[top + y][x]);
#pragma GCC unroll 16
        for (int y = 0; y < kBand + Count - 1; ++y) {
          const auto row = hn::LoadU(Pixels(), &window_[first_step + top + y][kMostRange + dx + x]);
#pragma GCC unroll 8
          for (int i = 0; i < Count; ++i) {
            if (y >= i && y - i < kBand) sums[i] = hn::Add(sums[i], sad_of_eights(row, band[y - i]));
          }
        }
      }
    }

    auto best = hn::Set(Keys(), std::numeric_limits<std::uint32_t>::max());
#pragma GCC unroll 8
    for (int i = 0; i < Count; ++i) {
      auto sad = sums[i];
      if constexpr (Size >= 16) sad = hn::Add(sad, hn::Shuffle01(sad));
      if constexpr (Size == 32 && kVector >= 32) sad = hn::Add(sad, hn::Reverse4(Sums(), sad));
      const auto key = hn::ShiftLeft<kDyBits>(hn::BitCast(Keys(), sad));
      best = hn::Min(best, hn::Add(key, hn::Set(Keys(), i)));
    }
    return hn::Add(best, hn::Set(Keys(), first_step));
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

}  // namespace warpmark::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::motion {

HWY_EXPORT(full_line);

void cpu_full(const Clip& clip, Match* matches) {
  share_lines(clip, matches, HWY_DYNAMIC_DISPATCH(full_line));
}

}  // namespace warpmark::motion
#endif
