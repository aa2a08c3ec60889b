// Diamond search on the CPU, with the block held in vector registers. A pass has no branch that depends on
// the pixels, since no predictor could learn those.
#include <algorithm>
#include <array>

#include "kernels/motion/cpu_lines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/motion/cpu_diamond.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/motion/sad-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmark::motion::HWY_NAMESPACE {
namespace {

#if WARPMARK_HAS_BYTE_SAD

template <int Size>
class Walk {
 public:
  Walk(const Geometry& geometry, const Block& block)
      : width_(geometry.width()),
        previous_(block.previous),
        across_(geometry.reach_x(block.column)),
        down_(geometry.reach_y(block.row)) {
    for (int i = 0; i < kVectors; ++i) current_[i] = load(block.current, i);
  }

  HWY_INLINE Match find() {
    best_ = make_match(0, 0, sad(0, 0));
    if (best_.sad == 0) return best_;
    // After a move, only the five points that face forward are new, and the others cannot beat the best.
    for (int moved = try_points<LargeDiamond, 8>(0); moved >= 0;)
      moved = try_points<LargeDiamond, 5>(moved + 6);
    try_points<SmallDiamond, 4>(0);
    return best_;
  }

 private:
  using Pixels = hn::CappedTag<std::uint8_t, Size>;
  using Sums = hn::Repartition<std::uint64_t, Pixels>;
  static constexpr int kLanes = hn::MaxLanes(Pixels());
  static constexpr int kPerRow = Size / kLanes;
  static constexpr int kVectors = Size * kPerRow;

  HWY_INLINE hn::Vec<Pixels> load(const std::uint8_t* corner, int index) const {
    return hn::LoadU(Pixels(), corner + index / kPerRow * width_ + index % kPerRow * kLanes);
  }

  [[nodiscard]] HWY_INLINE std::uint32_t sad(int dx, int dy) const {
    const std::uint8_t* corner = previous_ + dy * width_ + dx;
    hn::Vec<Sums> sums[2] = {hn::Zero(Sums()), hn::Zero(Sums())};
#pragma GCC unroll 64
    for (int i = 0; i < kVectors; ++i)
      sums[i % 2] = hn::Add(sums[i % 2], sad_of_eights(current_[i], load(corner, i)));
    return static_cast<std::uint32_t>(hn::GetLane(hn::SumOfLanes(Sums(), hn::Add(sums[0], sums[1]))));
  }

  /// Tries `Count` points, going round from `first`. Returns the one that the best moved to, or -1.
  template <class Diamond, int Count>
  HWY_INLINE int try_points(unsigned first) {
    static constexpr auto kPoints = [] {
      std::array<Offset, Diamond::kPoints> points{};
      for (int i = 0; i < Diamond::kPoints; ++i) points[i] = Diamond::point(i);
      return points;
    }();
    // Keys order the points by SAD and then by position, after the centre.
    std::uint32_t least = best_.sad << 4;
#pragma GCC unroll 8
    for (unsigned i = 0; i < Count; ++i) {
      const unsigned position = (first + i) % Diamond::kPoints;
      int dx = best_.dx + kPoints[position].dx;
      int dy = best_.dy + kPoints[position].dy;
      // The centre stands in for an illegal point, and cannot beat itself.
      if (!across_.holds(dx) || !down_.holds(dy)) [[unlikely]] {
        dx = best_.dx;
        dy = best_.dy;
      }
      least = std::min(least, sad(dx, dy) << 4 | (position + 1));
    }
    const int winner = static_cast<int>(least & 15) - 1;
    if (winner >= 0)
      best_ = make_match(best_.dx + kPoints[winner].dx, best_.dy + kPoints[winner].dy, least >> 4);
    return winner;
  }

  hn::Vec<Pixels> current_[kVectors];
  std::ptrdiff_t width_;
  const std::uint8_t* previous_;
  Reach across_;
  Reach down_;
  Match best_{};
};

template <int Size>
void walk_line(const Clip& clip, unsigned line, Match* matches) {
  const std::size_t line_pixels = std::size_t{Size} * clip.geometry.width();
  const bool is_last = line + 1 == clip.pairs * clip.geometry.rows;
  Block block = clip.block(line, 0);
  // A block's rows are too many streams for the hardware prefetcher, so each block fetches its share of the
  // next line, in address order.
  const std::uint8_t* ahead = block.current + (is_last ? 0 : line_pixels);
  for (; block.column < clip.geometry.columns;
       ++block.column, block.current += Size, block.previous += Size) {
    for (int byte = 0; byte < Size * Size; byte += 64, ahead += 64) {
      hwy::Prefetch(ahead);
      hwy::Prefetch(ahead - clip.geometry.pixels());
    }
    matches[block.column] = Walk<Size>(clip.geometry, block).find();
  }
}

void diamond_line(const Clip& clip, unsigned line, Match* matches) {
  with_block_size(clip.geometry.block, [&](auto size) HWY_ATTR { walk_line<size>(clip, line, matches); });
}

#else

void diamond_line(const Clip& clip, unsigned line, Match* matches) {
  plain_line<Search::diamond>(clip, line, matches);
}

#endif

}  // namespace
}  // namespace warpmark::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::motion {

HWY_EXPORT(diamond_line);

void cpu_diamond(const Clip& clip, Match* matches) {
  share_lines(clip, matches,
              [&](unsigned line, Match* row) { HWY_DYNAMIC_DISPATCH(diamond_line)(clip, line, row); });
}

}  // namespace warpmark::motion
#endif
