// Each warp sums a fixed run of groups with byte dot products, and adds what it found to each image that the
// run touches. A second kernel turns the sums into lines.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "kernels/line_fit/line_fit.hpp"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::line_fit {
namespace {

namespace cg = cooperative_groups;

constexpr unsigned kThreads = 128;
constexpr unsigned kWarp = 32;
constexpr unsigned kOnes = 0x01010101;

struct ColourSums {
  /// With shorter runs, the warps of one large image queue for its sums.
  static constexpr unsigned kGroupsPerWarp = 16 * kWarp;
  static constexpr unsigned kLoadsAhead = 4;
  struct Group {
    uint4 words[3];
  };

  /// Four pixels.
  __device__ void add(unsigned first, unsigned second, unsigned third) {
    const unsigned channels[3] = {__byte_perm(__byte_perm(first, second, 0x0630), third, 0x5210),
                                  __byte_perm(__byte_perm(first, second, 0x0741), third, 0x6210),
                                  __byte_perm(__byte_perm(first, second, 0x0052), third, 0x7410)};
    for (int i = 0; i < 3; ++i) {
      terms[kX + i] = __dp4a(channels[i], kOnes, terms[kX + i]);
      for (int j = i; j < 3; ++j) {
        terms[product_term(i, j)] = __dp4a(channels[i], channels[j], terms[product_term(i, j)]);
      }
    }
  }

  __device__ void add(const Group& group, unsigned /*position*/, unsigned /*row_groups*/) {
    const auto& [a, b, c] = group.words;
    add(a.x, a.y, a.z);
    add(a.w, b.x, b.y);
    add(b.z, b.w, c.x);
    add(c.y, c.z, c.w);
  }

  __device__ std::uint64_t warp_total(const cg::thread_block_tile<kWarp>& warp, int term) const {
    return term == kCount ? 0 : cg::reduce(warp, terms[term], cg::plus<unsigned>());
  }

  unsigned terms[kTerms]{};
};

struct ShapeSums {
  static constexpr unsigned kGroupsPerWarp = 24 * kWarp;
  static constexpr unsigned kLoadsAhead = 8;
  struct Group {
    uint4 words[1];
  };

  __device__ void add(const Group& group, unsigned position, unsigned row_groups) {
    const unsigned words[4] = {group.words[0].x, group.words[0].y, group.words[0].z, group.words[0].w};
    unsigned count = 0;
    unsigned offsets = 0;
    unsigned squares = 0;
    for (unsigned i = 0; i < 4; ++i) {
      const unsigned is_on = words[i] >> 7 & kOnes;
      const unsigned first = 4 * i;
      // The bytes are first, first + 1 and so on, and then their squares.
      count = __dp4a(is_on, kOnes, count);
      offsets = __dp4a(is_on, first * kOnes + 0x03020100, offsets);
      squares = __dp4a(is_on, first * first * kOnes + first * 0x06040200 + 0x09040100, squares);
    }
    const unsigned y = position / row_groups;
    const unsigned x = (position - y * row_groups) * kGroupPixels;
    const unsigned columns = x * count + offsets;
    terms[kCount] += count;
    terms[kX] += columns;
    terms[kY] += y * count;
    terms[kXX] += std::uint64_t{x} * (columns + offsets) + squares;
    terms[kXY] += std::uint64_t{y} * columns;
    terms[kYY] += std::uint64_t{y} * (y * count);
  }

  __device__ std::uint64_t warp_total(const cg::thread_block_tile<kWarp>& warp, int term) const {
    if (term == kZ || term == kXZ || term >= kYZ) return 0;
    // One instruction adds 32 bits across a warp, and a lane's term has under 44.
    constexpr unsigned kSplit = 22;
    const auto total = [&](std::uint64_t part) {
      return cg::reduce(warp, static_cast<unsigned>(part), cg::plus<unsigned>());
    };
    return (std::uint64_t{total(terms[term] >> kSplit)} << kSplit) +
           total(terms[term] & ((1U << kSplit) - 1));
  }

  Sums terms{};
};

template <class LaneSums>
__global__ void __launch_bounds__(kThreads) gather_sums(Batch batch, Sums* sums) {
  using Group = LaneSums::Group;
  const auto warp = cg::tiled_partition<kWarp>(cg::this_thread_block());
  const unsigned lane = warp.thread_rank();
  const auto* __restrict__ groups = reinterpret_cast<const Group*>(batch.pixels.data());
  std::uint64_t next =
      (std::uint64_t{blockIdx.x} * (kThreads / kWarp) + warp.meta_group_rank()) * LaneSums::kGroupsPerWarp;
  const std::uint64_t end = min(next + LaneSums::kGroupsPerWarp, batch.pixels.size() / sizeof(Group));
  if (next >= end) return;

  const std::uint64_t origin = batch.images[0].first_group;
  for (std::size_t i = batch.image_at(next); next < end; ++i) {
    const Extent image = batch.images[i];
    const auto count = static_cast<unsigned>(min(end, image.end_group() - origin) - next);
    const auto position = static_cast<unsigned>(origin + next - image.first_group);
    LaneSums found;
    for (unsigned first = lane; first < count; first += LaneSums::kLoadsAhead * kWarp) {
      Group loaded[LaneSums::kLoadsAhead]{};
      for (unsigned k = 0; k < LaneSums::kLoadsAhead; ++k) {
        if (first + k * kWarp < count) loaded[k] = groups[next + first + k * kWarp];
      }
      for (unsigned k = 0; k < LaneSums::kLoadsAhead; ++k)
        found.add(loaded[k], position + first + k * kWarp, image.row_groups);
    }
    std::uint64_t mine = 0;
#pragma unroll
    for (int term = 0; term < kTerms; ++term) {
      const std::uint64_t total = found.warp_total(warp, term);
      if (lane == term) mine = total;
    }
    if (mine != 0) atomicAdd(reinterpret_cast<unsigned long long*>(&sums[i][lane]), mine);
    next += count;
  }
}

__global__ void fit_lines(Batch batch, const Sums* sums, Line* lines) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < batch.images.size()) lines[i] = line_of(batch.points, batch.images[i], sums[i]);
}

template <class LaneSums>
void launch(const Batch& batch, Sums* sums, Stream stream) {
  const auto blocks = divide_up<std::uint64_t>(batch.groups(), LaneSums::kGroupsPerWarp * (kThreads / kWarp));
  gather_sums<LaneSums><<<blocks, kThreads, 0, stream>>>(batch, sums);
}

}  // namespace

void cuda(const Batch& batch, Sums* sums, Line* lines, Stream stream) {
  gpu::check(cudaMemsetAsync(sums, 0, batch.images.size() * sizeof(Sums), stream), "clearing the sums");
  (batch.points == Points::colour ? launch<ColourSums> : launch<ShapeSums>)(batch, sums, stream);
  fit_lines<<<divide_up<std::size_t>(batch.images.size(), kWarp), kWarp, 0, stream>>>(batch, sums, lines);
  gpu::check_launch();
}

}  // namespace warpmark::line_fit
