// `ssvd` and `csvd` with a shared AIF: one matrix product with the pseudo-inverse, on the tensor cores.
//
// A warp loads its voxels' curves straight into the registers that the tensor cores read, converts them
// there, and runs through the lags a few at a time, keeping only the peaks. So the signal is read once and k
// is never stored. The pseudo-inverse comes from L1; a circulant one repeats along its diagonals and takes a
// few tiles.
#include "kernels/perfusion/cuda.hpp"
#include "kernels/perfusion/split_mma.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::perfusion {
namespace {

constexpr int kThreads = 128;
/// Tiles of lags that are multiplied together. Operands in local memory need more to be worth a load.
__host__ __device__ constexpr int lag_group_for(int tiles) { return tiles <= kMostUnrolledTiles ? 2 : 4; }

constexpr int kTagMask = 7;

/// Puts a value's place in its group into its last bits, so that a plain maximum finds both.
__device__ __forceinline__ float tagged(float value, int place) {
  return __int_as_float((__float_as_int(value) & ~kTagMask) | (kTagMask - place));
}
__device__ __forceinline__ int tag_of(float value) { return kTagMask - (__float_as_int(value) & kTagMask); }

/// The pseudo-inverse of a circulant matrix is circulant. One block finds its first column, in double
/// precision.
__global__ void __launch_bounds__(1024) invert_circulant(Model model, const float* aif, float* inverse) {
  __shared__ double2 root[2 * kMostFrames];
  __shared__ double2 spectrum[kMostFrames + 1];
  __shared__ float column[2 * kMostFrames];
  const int frames = model.frames;
  const int lags = 2 * frames;
  const int lane = threadIdx.x % 8;
  const int team = threadIdx.x / 8;
  const int teams = blockDim.x / 8;
  for (int n = threadIdx.x; n < lags; n += blockDim.x) {
    sincospi(static_cast<double>(n) / frames, &root[n].y, &root[n].x);
  }
  __syncthreads();
  for (int first = 0; first <= frames; first += teams) {
    const int bin = first + team;
    double2 sum{};
    for (int n = lane; n < frames; n += 8) {
      const double2 turn = root[bin * n % lags];
      sum = {sum.x + aif[n] * turn.x, sum.y - aif[n] * turn.y};
    }
    sum = {team_sum<8>(sum.x), team_sum<8>(sum.y)};
    if (lane == 0 && bin <= frames) spectrum[bin] = sum;
  }
  __syncthreads();
  const auto power = [&](int bin) {
    return spectrum[bin].x * spectrum[bin].x + spectrum[bin].y * spectrum[bin].y;
  };
  double largest = 0;
  for (int bin = lane; bin <= frames; bin += 8) largest = max(largest, power(bin));
  const double cut = team_max<8>(largest) * model.threshold * model.threshold;
  __syncthreads();
  for (int bin = threadIdx.x; bin <= frames; bin += blockDim.x) {
    const double gain = power(bin) >= cut ? (bin % frames == 0 ? 1 : 2) / (power(bin) * lags) : 0;
    spectrum[bin] = {spectrum[bin].x * gain, spectrum[bin].y * gain};
  }
  __syncthreads();
  for (int first = 0; first < lags; first += teams) {
    const int lag = first + team;
    double sum = 0;
    for (int bin = lane; bin <= frames; bin += 8) {
      const double2 turn = root[bin * lag % lags];
      sum += spectrum[bin].x * turn.x + spectrum[bin].y * turn.y;
    }
    sum = team_sum<8>(sum);
    if (lane == 0 && lag < lags) column[lag] = static_cast<float>(sum);
  }
  __syncthreads();
  for (int i = threadIdx.x; i < frames * lags; i += blockDim.x) inverse[i] = column[(i - i / lags) % lags];
}

struct Scalars {
  float aif_area;
  /// What an entry of 1 in the fragments stands for.
  float unit;
};

/// The fragment for a tile of frames and a tile of lags is at `origin + frame tile * down + lag tile *
/// across`.
struct Table {
  Scalars* scalars;
  Fragment* fragments;
  int lag_tiles;
  int origin, down, across;
};

/// A warp to a fragment. Lags past the end repeat others, so they need no care in the search for the peak.
__global__ void pack(Model model, const float* aif, const float* inverse, Table table) {
  const int frames = model.frames;
  const int lags = model.lags();
  float area = 0;
  float tallest = 0;
  for (int n = threadIdx.x; n < frames; n += 32) {
    area += aif[n] * trapezoid_weight(n, frames);
    tallest = fmaxf(tallest, fabsf(aif[n]));
  }
  area = team_sum<32>(area);
  // No entry of the pseudo-inverse exceeds 1 / (threshold * tallest), and this takes that to 2^15.
  const float scale = 0x1p15F * static_cast<float>(model.threshold) * team_max<32>(tallest);
  if (blockIdx.x == 0 && threadIdx.x == 0) *table.scalars = {area, 1 / scale};

  const int index = blockIdx.x;
  const int column = threadIdx.x / kQuad;
  table.fragments[32 * index + threadIdx.x] = Fragment::of([&](int slot) {
    const int offset = threadIdx.x % kQuad * 4 + slot;
    if (model.method == Method::csvd) {
      return scale *
             inverse[(((index - table.origin) * kTileColumns + column - offset) % lags + lags) % lags];
    }
    const int frame = index % table.across * kTileFrames + offset;
    const int lag = min(index / table.across * kTileColumns + column, lags - 1);
    return frame < frames ? scale * inverse[frame * lags + lag] : 0;
  });
}

/// Two groups of 16 voxels halve the traffic in fragments, where the registers allow it.
__host__ __device__ constexpr int groups_for(int tiles) { return tiles <= 6 ? 2 : 1; }

template <int Tiles>
__global__ void __launch_bounds__(kThreads, Tiles <= 4 ? 4 : 3) multiply(Scan scan, Maps maps, Table table) {
  using Curve = QuadCurve<Tiles, false>;
  constexpr int kGroups = groups_for(Tiles);
  constexpr int kCurves = 2 * kGroups;
  constexpr int kLagGroup = lag_group_for(Tiles);
  const int lane = threadIdx.x % 32;
  const int tiles = Curve::count_tiles(scan.model.frames);
  const std::size_t warp = (std::size_t{blockIdx.x} * kThreads + threadIdx.x) / 32;
  const auto voxel_of = [&](int curve) { return (warp * kCurves + curve) * 8 + lane / kQuad; };

  Curve curves[kCurves];
#pragma unroll
  for (int c = 0; c < kCurves; ++c)
    curves[c].load(scan.curve(min(voxel_of(c), scan.voxels - 1)), scan.model.frames);
  // In the end each lane of a quad stores one of its curves.
  Status status{};
  float area = 0;
  float unit = 0;
  CurveTile operand[kGroups][Tiles];
#pragma unroll
  for (int c = 0; c < kCurves; ++c) {
    curves[c].convert(scan.model.conversion);
    if (lane % kQuad == c) status = curves[c].status, area = curves[c].area, unit = curves[c].unit;
#pragma unroll Curve::kUnroll
    for (int tile = 0; tile < tiles; ++tile) {
      const float(&x)[4] = curves[c].values[tile];
      operand[c / 2][tile].set(c % 2, 0, x[0], x[1]);
      operand[c / 2][tile].set(c % 2, 1, x[2], x[3]);
    }
  }

  Peak peaks[kCurves];
  const Fragment* fragments = table.fragments + 32 * table.origin + lane;
  for (int first = 0; first < table.lag_tiles;
       first += kLagGroup, fragments += 32 * kLagGroup * table.across) {
    Product k[kLagGroup][kGroups];
#pragma unroll Curve::kUnroll
    for (int tile = 0; tile < tiles; ++tile) {
#pragma unroll
      for (int i = 0; i < kLagGroup; ++i) {
        const Fragment fragment = Fragment::load(fragments + 32 * (tile * table.down + i * table.across));
#pragma unroll
        for (int group = 0; group < kGroups; ++group) k[i][group].add(operand[group][tile], fragment);
      }
    }
#pragma unroll
    for (int c = 0; c < kCurves; ++c) {
      float best = tagged(k[0][c / 2][c % 2 * 2], 0);
#pragma unroll
      for (int i = 1; i < 2 * kLagGroup; ++i)
        best = fmaxf(best, tagged(k[i / 2][c / 2][c % 2 * 2 + i % 2], i));
      peaks[c].offer(best, first);
    }
  }

  Peak peak;
#pragma unroll
  for (int c = 0; c < kCurves; ++c) {
    // One tag for all, halfway up, lets equal peaks tie and leaves no bias.
    const int place = tag_of(peaks[c].value);
    peaks[c] = {tagged(peaks[c].value, kTagMask / 2),
                (peaks[c].lag + place / 2) * kTileColumns + lane % kQuad * 2 + place % 2};
    const Peak of_curve = peaks[c].template of_team<kQuad>();
    if (lane % kQuad == c) peak = of_curve;
  }
  if (lane % kQuad >= kCurves || voxel_of(lane % kQuad) >= scan.voxels) return;
  const int lags = scan.model.lags();
  const int lag = scan.model.method == Method::csvd ? peak.lag % lags : min(peak.lag, lags - 1);
  store_voxel(scan.model, maps, voxel_of(lane % kQuad), status, peak.value * table.scalars->unit * unit, lag,
              area / table.scalars->aif_area);
}

template <int Tiles>
void launch(const Job& job, const Workspace& workspace, Stream stream) {
  const Model& model = job.scan.model;
  const int frame_tiles = Tiles <= kMostUnrolledTiles ? Tiles : divide_up(model.frames, kTileFrames);
  const int lag_tiles = round_up(divide_up(model.lags(), kTileColumns), lag_group_for(Tiles));
  const bool circulant = model.method == Method::csvd;
  const Table table{.scalars = workspace.fragments<Scalars>(),
                    .fragments = workspace.fragments<Fragment>() + 32,

                    .lag_tiles = lag_tiles,
                    .origin = circulant ? 2 * (frame_tiles - 1) : 0,
                    .down = circulant ? -2 : 1,
                    .across = circulant ? 1 : frame_tiles};
  const int fragments = circulant ? table.origin + lag_tiles : frame_tiles * lag_tiles;
  pack<<<fragments, 32, 0, stream>>>(model, job.aifs.curves, workspace.inverse(), table);
  constexpr std::size_t kVoxelsPerBlock = kThreads / 32 * groups_for(Tiles) * kTileCurves;
  const auto blocks = static_cast<unsigned>(divide_up(job.scan.voxels, kVoxelsPerBlock));
  multiply<Tiles><<<blocks, kThreads, 0, stream>>>(job.scan, job.maps, table);
  gpu::check_launch();
}

}  // namespace

void cuda_invert(const Model& model, const float* aif, const Workspace& workspace, Stream stream) {
  if (model.method == Method::ssvd) return cuda_invert_triangular(model, aif, workspace, stream);
  invert_circulant<<<1, 1024, 0, stream>>>(model, aif, workspace.inverse());
  gpu::check_launch();
}

void cuda_product(const Job& job, const Workspace& workspace, Stream stream) {
  cuda_invert(job.scan.model, job.aifs.curves, workspace, stream);
  const int tiles = divide_up(job.scan.model.frames, kTileFrames);
  (tiles <= 2    ? launch<2>
   : tiles <= 4  ? launch<4>
   : tiles <= 6  ? launch<6>
   : tiles <= 8  ? launch<8>
   : tiles <= 12 ? launch<12>
                 : launch<kMostTiles>)(job, workspace, stream);
}

}  // namespace warpmark::perfusion
