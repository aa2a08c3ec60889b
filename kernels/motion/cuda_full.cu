// Full search on the GPU, limited by the rate of the packed-byte SAD instruction.
//
// A thread takes one dx of one block and slides down through every dy. It keeps the block in registers, and
// beside it a ring of the previous frame's rows, so each candidate costs one new row: at block size 16, five
// loads and four shifts against 64 SADs. No shared memory is needed, and so the range does not matter.
#include "kernels/motion/team.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::motion {
namespace {

// Warps share nothing, and a block of one warp frees its registers the moment that it is done.
constexpr int kThreads = 32;
// Leaves 168 registers a thread, enough for the block and the ring.
constexpr int kBlocksPerMultiprocessor = 12;

/// The part of a block that one thread holds. Size 32 is too large for one, so four lanes share it.
template <int Size>
struct Strip {
  static constexpr int kWords = Size == 16 ? 4 : 2;
  static constexpr int kLanes = Size / 4 / kWords;
  struct alignas(4 * kWords) Row {
    unsigned word[kWords];
  };
};

/// Reads rows of `Words` words, going down from a pixel of any alignment. It runs a row and a word ahead,
/// which stays inside the clip because the current frame follows the previous one.
template <int Words>
class RowReader {
 public:
  __device__ RowReader(const std::uint8_t* first, int width)
      : shift_(8 * static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(first) % 4)),
        start_(first - shift_ / 8),
        width_(width) {}

  __device__ void fetch(int row) {
    const std::uint8_t* words = start_ + std::ptrdiff_t{row} * width_;
#pragma unroll
    for (int i = 0; i <= Words; ++i) raw_[i] = load_word(words + 4 * i);
  }

  __device__ void take(unsigned (&row)[Words]) const {
#pragma unroll
    for (int i = 0; i < Words; ++i) row[i] = __funnelshift_r(raw_[i], raw_[i + 1], shift_);
  }

 private:
  unsigned shift_;
  const std::uint8_t* start_;
  int width_;
  unsigned raw_[Words + 1];
};

/// The least `column_key` of `steps` candidates, starting from the one at `corner`.
template <int Size>
__device__ unsigned scan_column(const std::uint8_t* current, const std::uint8_t* corner, int width,
                                int steps) {
  using Row = typename Strip<Size>::Row;
  constexpr int kWords = Strip<Size>::kWords;
  Row block[Size];
  Row ring[Size];
  RowReader<kWords> reader(corner, width);
#pragma unroll
  for (int y = 0; y < Size; ++y) {
    block[y] = *reinterpret_cast<const Row*>(current + y * width);
    reader.fetch(y);
    if (y < Size - 1) reader.take(ring[y].word);
  }

  unsigned best = ~0U;
  // Unrolled once around the ring, so that every index is a constant.
  for (int step = 0;;) {
#pragma unroll
    for (int turn = 0; turn < Size; ++turn) {
      reader.take(ring[(turn + Size - 1) % Size].word);
      reader.fetch(step + Size);
      unsigned sums[2] = {};
#pragma unroll
      for (int y = 0; y < Size; ++y) {
#pragma unroll
        for (int i = 0; i < kWords; ++i) {
          sums[i % 2] = add_sad(sums[i % 2], block[y].word[i], ring[(turn + y) % Size].word[i]);
        }
      }
      best = min(best, column_key(sum_over_lanes<Strip<Size>::kLanes>(sums[0] + sums[1]), step));
      if (++step == steps) return best;
    }
  }
}

/// A thread block stays within one row of blocks, so its threads agree on the legal dy. A thread that has no
/// candidate of its own repeats a legal one, which changes no minimum and keeps warps whole.
template <int Size>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    find_least_keys(Clip clip, unsigned first_pair, unsigned dx_count, unsigned long long* keys) {
  constexpr int kLanes = Strip<Size>::kLanes;
  clip.geometry.block = Size;
  const Geometry& geometry = clip.geometry;
  const unsigned line = (first_pair + blockIdx.z) * geometry.rows + blockIdx.y;
  const unsigned task = (blockIdx.x * kThreads + threadIdx.x) / kLanes;
  const int column = min(static_cast<int>(task / dx_count), geometry.columns - 1);
  const Block block = clip.block(line, column);
  const Reach across = geometry.reach_x(column);
  const Reach down = geometry.reach_y(static_cast<int>(blockIdx.y));
  const int dx = min(across.low + static_cast<int>(task % dx_count), across.high);
  const int x = static_cast<int>(threadIdx.x % kLanes) * 4 * Strip<Size>::kWords;

  const unsigned best =
      scan_column<Size>(block.current + x, block.previous + (down.low * geometry.width() + dx + x),
                        geometry.width(), down.high - down.low + 1);
  if (x == 0) atomicMin(&keys[std::size_t{line} * geometry.columns + column], block_key(best, dx));
}

template <int Size>
__global__ void __launch_bounds__(Team<Size>::kThreads)
    write_matches(Clip clip, const std::uint64_t* keys, Match* matches) {
  const Team<Size> team(clip);
  if (!team.leads) return;
  matches[team.index] =
      match_of_key(keys[team.index], clip.geometry.reach_y(team.block.row).low, team.zero_sad);
}

template <int Size>
void search(const Clip& clip, std::uint64_t* keys, Match* matches, Stream stream) {
  const Geometry& geometry = clip.geometry;
  const unsigned dx_count = std::min(2 * geometry.range, geometry.width() - Size) + 1;
  const unsigned per_row = divide_up<unsigned>(geometry.columns * dx_count * Strip<Size>::kLanes, kThreads);
  gpu::check(cudaMemsetAsync(keys, 0xff, clip.blocks() * sizeof(*keys), stream), "clearing the keys");
  constexpr std::size_t kDeepestGrid = 65535;
  for (std::size_t first = 0; first < clip.pairs; first += kDeepestGrid) {
    const dim3 grid(per_row, geometry.rows,
                    static_cast<unsigned>(std::min(kDeepestGrid, clip.pairs - first)));
    find_least_keys<Size><<<grid, kThreads, 0, stream>>>(clip, static_cast<unsigned>(first), dx_count,
                                                         reinterpret_cast<unsigned long long*>(keys));
  }
  write_matches<Size><<<Team<Size>::grid(clip), Team<Size>::kThreads, 0, stream>>>(clip, keys, matches);
  gpu::check_launch();
}

}  // namespace

void cuda_full(const Clip& clip, std::uint64_t* keys, Match* matches, Stream stream) {
  with_block_size(clip.geometry.block,
                  [&](auto size) { search<decltype(size)::value>(clip, keys, matches, stream); });
}

}  // namespace warpmark::motion
