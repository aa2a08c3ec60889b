// Diamond search on the CPU, with the block held in vector registers. A point that the previous diamond
// covered cannot beat the best, so it is not summed again.
#include <algorithm>
#include <cstdlib>

#include "kernels/motion/cpu_lines.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/motion/cpu_diamond.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/motion/sad-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmark::motion::HWY_NAMESPACE {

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
    Offset covered{2 * kMostRange, 0};
    while (best_.sad != 0) {
      const Offset centre{best_.dx, best_.dy};
      try_diamond<LargeDiamond>(covered);
      if (best_.dx == centre.dx && best_.dy == centre.dy) {
        try_diamond<SmallDiamond>({2 * kMostRange, 0});
        break;
      }
      covered = centre;
    }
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

  template <class Diamond>
  HWY_INLINE void try_diamond(Offset covered) {
    const Offset centre{best_.dx, best_.dy};
    // The least of (SAD, position in the order) needs no branch on the SADs, which no predictor could learn.
    std::uint32_t least = best_.sad << 4;
#pragma GCC unroll 8
    for (int i = 0; i < Diamond::kPoints; ++i) {
      const int dx = centre.dx + Diamond::point(i).dx;
      const int dy = centre.dy + Diamond::point(i).dy;
      const bool seen = std::abs(dx - covered.dx) + std::abs(dy - covered.dy) <= LargeDiamond::kRadius;
      if (!seen && across_.holds(dx) && down_.holds(dy)) least = std::min(least, sad(dx, dy) << 4 | (i + 1));
    }
    if (const int winner = static_cast<int>(least & 15) - 1; winner >= 0) {
      best_ = make_match(centre.dx + Diamond::point(winner).dx, centre.dy + Diamond::point(winner).dy,
                         least >> 4);
    }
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

}  // namespace warpmark::motion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::motion {

HWY_EXPORT(diamond_line);

void cpu_diamond(const Clip& clip, Match* matches) {
  share_lines(clip, matches, HWY_DYNAMIC_DISPATCH(diamond_line));
}

}  // namespace warpmark::motion
#endif
