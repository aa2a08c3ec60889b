// Diamond search on the GPU. A team of lanes walks each block. One pass reads each row under the diamond once
// and sums all of its points from that, and neighbouring teams, which mostly move alike, share cache lines.
#include "kernels/motion/team.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::motion {
namespace {

/// Tries a diamond around `best`. Teams that are not `active` only keep the warp's shuffles whole.
template <class Diamond, int Size>
__device__ Match try_diamond(const Geometry& geometry, const Team<Size>& team, Match best, bool active) {
  constexpr int kRadius = Diamond::kRadius;
  unsigned sums[Diamond::kPoints]{};
  if (active) {
    // Reads are clamped to the frame. Only illegal points see the wrong pixels that this gives.
    const int width = geometry.width();
    const int block_x = team.block.column * Size;
    const int top = team.block.row * Size + best.dy;
    const int left = block_x + team.x + best.dx - kRadius;
    const unsigned shift = 8 * (left & 3);
    const std::uint8_t* corner = team.block.previous + (best.dy * width - block_x);
    const std::uint8_t* words[3];
#pragma unroll
    for (int i = 0; i < 3; ++i) words[i] = corner + min(max((left & ~3) + 4 * i, 0), width - 4);

#pragma unroll
    for (int y = -kRadius; y < Size + kRadius; ++y) {
      const int row = y < 0 ? max(y, -top) : y >= Size ? min(y, geometry.height() - 1 - top) : y;
      const unsigned middle = load_word(words[1] + row * width);
      const unsigned low = __funnelshift_r(load_word(words[0] + row * width), middle, shift);
      const unsigned high = __funnelshift_r(middle, load_word(words[2] + row * width), shift);
#pragma unroll
      for (int i = 0; i < Diamond::kPoints; ++i) {
        const Offset point = Diamond::point(i);
        if (y < point.dy || y >= Size + point.dy) continue;
        const unsigned pixels = __funnelshift_rc(low, high, 8 * (point.dx + kRadius));
        sums[i] = add_sad(sums[i], team.column[y - point.dy], pixels);
      }
    }
  }

  const Reach across = geometry.reach_x(team.block.column);
  const Reach down = geometry.reach_y(team.block.row);
  const Match centre = best;
#pragma unroll
  for (int i = 0; i < Diamond::kPoints; ++i) {
    const unsigned sad = sum_over_lanes<Team<Size>::kLanes>(sums[i]);
    const int dx = centre.dx + Diamond::point(i).dx;
    const int dy = centre.dy + Diamond::point(i).dy;
    if (active && sad < best.sad && across.holds(dx) && down.holds(dy)) best = make_match(dx, dy, sad);
  }
  return best;
}

template <int Size>
__global__ void __launch_bounds__(Team<Size>::kThreads) walk_diamonds(Clip clip, Match* matches) {
  const Team<Size> team(clip);
  Match best = make_match(0, 0, team.zero_sad);
  for (bool moving = best.sad != 0; __any_sync(kWholeWarp, moving);) {
    const unsigned before = best.sad;
    best = try_diamond<LargeDiamond>(clip.geometry, team, best, moving);
    moving = best.sad != before;
  }
  best = try_diamond<SmallDiamond>(clip.geometry, team, best, best.sad != 0);
  if (team.leads) matches[team.index] = best;
}

template <int Size>
void walk(const Clip& clip, Match* matches, Stream stream) {
  walk_diamonds<Size><<<Team<Size>::grid(clip), Team<Size>::kThreads, 0, stream>>>(clip, matches);
  gpu::check_launch();
}

}  // namespace

void cuda_diamond(const Clip& clip, Match* matches, Stream stream) {
  with_block_size(clip.geometry.block,
                  [&](auto size) { walk<decltype(size)::value>(clip, matches, stream); });
}

}  // namespace warpmark::motion
