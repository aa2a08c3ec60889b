// The search for arteries. A region's 90th percentile is found a byte at a time from histograms of the peaks,
// and then each of three passes finds the best voxel below the last. Several blocks may share a region.
#include <cub/block/block_scan.cuh>

#include "kernels/perfusion/cuda.hpp"
#include "kernels/perfusion/team.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::perfusion {
namespace {

constexpr int kLanes = 8;
using Octet = Team<kLanes>;
/// A thread to each bin of a histogram.
constexpr int kThreads = 256;
constexpr int kBytes = 4;
constexpr int kPasses = kBytes + std::tuple_size_v<Picks>;

__global__ void find_traits(Scan scan, Traits* traits) {
  const Octet team(scan.voxels);
  const float* curve = scan.curve(team.index);
  const auto survey = Survey<double>::of<kLanes>(scan.model.conversion, curve, scan.model.frames, team.lane);
  const Converter<double> converter = survey.converter();
  double peak = -HUGE_VAL;
  double sum = 0;
  double positive = 0;
  double moment = 0;
  for (int n = team.lane; n < scan.model.frames; n += kLanes) {
    const double c = converter(curve[n]);
    peak = max(peak, c);
    sum += c;
    positive += max(c, 0.0);
    moment += n * max(c, 0.0);
  }
  const Traits found = traits_of(survey.status(), team_max<kLanes>(peak), team_sum<kLanes>(sum),
                                 team_sum<kLanes>(positive), team_sum<kLanes>(moment));
  if (team.exists && team.lane == 0) traits[team.index] = found;
}

/// Unsigned integers in the order of the floats.
__device__ unsigned key_of(float peak) {
  const unsigned bits = __float_as_uint(peak + 0.0F);
  return bits >> 31 != 0 ? ~bits : bits | 0x80000000;
}

/// The first `bytes` bytes of the percentile's key.
__device__ unsigned percentile_prefix(const Tally& tally, int bytes) {
  using BlockScan = cub::BlockScan<unsigned, kThreads>;
  __shared__ BlockScan::TempStorage storage;
  __shared__ unsigned digit, still_above;
  const unsigned bin = kThreads - 1 - threadIdx.x;
  unsigned prefix = 0;
  unsigned allowed = 0;
  for (int byte = 0; byte < bytes; ++byte) {
    const unsigned count = tally.counts[byte][bin];
    unsigned above = 0;
    unsigned total = 0;
    BlockScan(storage).ExclusiveSum(count, above, total);
    if (total == 0) return 0;
    if (byte == 0) allowed = static_cast<unsigned>(allowed_above(total));
    if (above <= allowed && allowed < above + count) digit = bin, still_above = allowed - above;
    __syncthreads();
    prefix = prefix << 8 | digit;
    allowed = still_above;
    __syncthreads();
  }
  return prefix;
}

__global__ void __launch_bounds__(kThreads)
    search(Grid grid, const Traits* traits, Tally* tallies, unsigned first_region, int pass) {
  __shared__ unsigned counts[kThreads];
  Tally& tally = tallies[first_region + blockIdx.x];
  const Region region(grid, first_region + blockIdx.x);
  const unsigned width = region.extent[0], height = region.extent[1],
                 voxels = width * height * region.extent[2];
  const unsigned prefix = percentile_prefix(tally, min(pass, kBytes));
  const Rank ceiling = pass > kBytes ? tally.picks[pass - kBytes - 1] : ~Rank{0};
  counts[threadIdx.x] = 0;
  __syncthreads();
  Rank best = 0;
  for (unsigned i = blockIdx.y * kThreads + threadIdx.x; i < voxels; i += gridDim.y * kThreads) {
    const std::size_t voxel =
        first_region == 0 ? i : region.voxel(grid, i % width, i / width % height, i / width / height);
    const Traits seen = traits[voxel];
    if (seen.peak == -HUGE_VALF) continue;
    const unsigned key = key_of(seen.peak);
    if (pass < kBytes) {
      const unsigned start = key >> 8 * (kBytes - 1 - pass);
      if (start >> 8 == prefix) atomicAdd(&counts[start & 255], 1);
    } else if (const Rank rank = rank_of(voxel, seen.score); key >= prefix && rank < ceiling) {
      best = max(best, rank);
    }
  }
  __syncthreads();
  if (pass < kBytes && counts[threadIdx.x] > 0)
    atomicAdd(&tally.counts[pass][threadIdx.x], counts[threadIdx.x]);
  best = team_max<32>(best);
  if (best > 0 && threadIdx.x % 32 == 0) {
    atomicMax(reinterpret_cast<unsigned long long*>(&tally.picks[pass - kBytes]), best);
  }
}

__global__ void gather_picks(const Tally* tallies, Picks* picks) {
  picks[blockIdx.x] = tallies[blockIdx.x].picks;
}

}  // namespace

void cuda_picks(const Scan& scan, Traits* traits, Tally* tallies, std::span<Picks> picks, Stream stream) {
  find_traits<<<Octet::blocks(scan.voxels), Octet::kThreads, 0, stream>>>(scan, traits);
  gpu::check(cudaMemsetAsync(tallies, 0, picks.size() * sizeof(Tally), stream), "clearing histograms");
  const auto search_regions = [&](unsigned first, std::size_t count) {
    constexpr std::size_t kVoxelsPerBlock = 4096;
    const std::size_t parts = std::min<std::size_t>(divide_up(scan.voxels, count * kVoxelsPerBlock), 1024);
    for (int pass = 0; pass < kPasses; ++pass) {
      search<<<dim3(count, parts), kThreads, 0, stream>>>(scan.grid, traits, tallies, first, pass);
    }
  };
  search_regions(0, 1);
  if (picks.size() > 1) search_regions(1, picks.size() - 1);
  gather_picks<<<picks.size(), 1, 0, stream>>>(tallies, picks.data());
  gpu::check_launch();
}

}  // namespace warpmark::perfusion
