// `csvd` and `osvd` with an AIF for each voxel: Fourier transforms as products on the tensor cores (see
// folded_dft.hpp), fused so that each curve is read once and no spectrum reaches device memory.
//
// A warp takes 16 voxels. It transforms their AIFs to find the largest modulus and the last bin that can be
// kept. Up to that bin it then transforms both curves and divides; a product's layout in registers is also an
// operand's, so the ratios go back through the tensor cores without passing between lanes.
#include "kernels/perfusion/cuda.hpp"
#include "kernels/perfusion/folded_dft.hpp"
#include "kernels/perfusion/split_mma.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::perfusion {
namespace {

constexpr int kThreads = 128;
/// Tiles of lags that are transformed back together.
constexpr int kLagGroup = 3;

/// Each lane of a quad owns a run of consecutive lags, so that it can take second differences by itself. For
/// those, a run reaches one lag into each neighbour's.
struct Plan {
  /// By tile of 8 bins, tile of frames, part and lane.
  Fragment* forward;
  /// By group of lag tiles, tile of 16 bins, lag tile, part and lane.
  Fragment* inverse;
  int frame_tiles, bin_tiles, lag_groups, halo;

  __host__ __device__ int forward_fragments() const { return 2 * bin_tiles * frame_tiles * 2; }
  __host__ __device__ int inverse_fragments() const { return lag_groups * bin_tiles * kLagGroup * 2; }
  __device__ int first_lag(int quad_lane) const {
    return quad_lane * 2 * (lag_groups * kLagGroup - halo) - halo;
  }
};

/// A warp to a fragment.
__global__ void tabulate(int frames, Plan plan) {
  const int quad_lane = threadIdx.x % kQuad;
  const int column = threadIdx.x / kQuad;
  const int part = blockIdx.x % 2;
  plan.forward[32 * blockIdx.x + threadIdx.x] = Fragment::of([&](int slot) {
    Wave weight;
    if (int index = blockIdx.x; index < plan.forward_fragments()) {
      index /= 2;
      weight = forward_wave(frames, part, index / plan.frame_tiles * kTileColumns + column,
                            index % plan.frame_tiles * kTileFrames + quad_lane * 4 + slot);
    } else {
      index = (index - plan.forward_fragments()) / 2;
      const int bin =
          index / kLagGroup % plan.bin_tiles * 16 + slot / 2 * kTileColumns + quad_lane * 2 + slot % 2;
      const int lag_tile = index / kLagGroup / plan.bin_tiles * kLagGroup + index % kLagGroup;
      weight = inverse_wave(frames, part, bin, plan.first_lag(column / 2) + 2 * lag_tile + column % 2);
    }
    return static_cast<float>(kOperandScale * weight.amplitude * cospi(weight.phase / (2.0 * frames)));
  });
}

/// Sixteen curves' sums (even tiles) and differences (odd tiles).
template <int Tiles>
struct Folded {
  using Curve = QuadCurve<Tiles, true>;

  __device__ __forceinline__ void set(int curve, const Curve& from, int count) {
#pragma unroll Curve::kUnroll / 2
    for (int tile = 0; tile < count; tile += 2) {
      const float(&front)[4] = from.values[tile];
      const float(&back)[4] = from.values[tile + 1];
#pragma unroll
      for (int i = 0; i < 4; i += 2) {
        tiles[tile].set(curve, i / 2, front[i] + back[i], front[i + 1] + back[i + 1]);
        tiles[tile + 1].set(curve, i / 2, front[i] - back[i], front[i + 1] - back[i + 1]);
      }
    }
  }

  CurveTile tiles[Tiles];
};

/// Eight bins of sixteen curves.
struct Spectrum {
  Product part[2];

  __device__ __forceinline__ float power(int i) const {
    return part[0][i] * part[0][i] + part[1][i] * part[1][i];
  }
};

/// Calls `add(tile, part, fragment)` for every term of eight bins.
template <int Tiles>
__device__ __forceinline__ void transform(const Plan& plan, int octet, int tiles, auto&& add) {
  const Fragment* fragments = plan.forward + 32 * octet * tiles + threadIdx.x % 32;
#pragma unroll QuadCurve < Tiles, true> ::kUnroll / 2
  for (int tile = 0; tile < tiles; tile += 2) {
    add(tile, 0, Fragment::load(fragments + 32 * tile));
    add(tile + 1, 1, Fragment::load(fragments + 32 * (tile + 1)));
  }
}

/// Follows k along a lane's run of lags, and along their mirror images.
template <bool Oscillation>
class Trace {
 public:
  /// `step` counts from the start of the run, which is at `first_lag`.
  __device__ __forceinline__ void take(float p, float q, int step, int first_lag, int frames) {
    const int lag = first_lag + step;
    const float k[2] = {p - q, p + q};
    peak.offer(k[0], lag);
    peak.offer(k[1], -lag);
    if constexpr (Oscillation) {
#pragma unroll
      for (int side = 0; side < 2; ++side) {
        // The index does not wrap around, and counts the middle lag once.
        const bool counts = step >= 2 && lag - 1 >= 1 + side && lag - 1 <= frames - side;
        if (counts) bends += fabsf(k[side] - 2 * previous_[side] + before_[side]);
        before_[side] = previous_[side];
        previous_[side] = k[side];
      }
    }
  }

  Peak peak;
  float bends = 0;

 private:
  float previous_[2]{};
  float before_[2]{};
};

template <bool Oscillation>
__device__ __forceinline__ void transform_back(const Plan& plan, int frames, const CurveTile (*ratios)[2],
                                               int bin_tiles, Peak (&peaks)[2], float (&bends)[2]) {
  const int first_lag = plan.first_lag(threadIdx.x % kQuad);
  Trace<Oscillation> traces[2];
  for (int group = 0; group < plan.lag_groups; ++group) {
    const Fragment* fragments = plan.inverse + 32 * group * plan.bin_tiles * kLagGroup * 2 + threadIdx.x % 32;
    Accumulator sums[kLagGroup][2]{};
#pragma unroll 1
    for (int tile = 0; tile < bin_tiles; ++tile, fragments += 32 * kLagGroup * 2) {
      const CurveTile ratio[2] = {ratios[tile][0], ratios[tile][1]};
#pragma unroll
      for (int i = 0; i < 2 * kLagGroup; ++i) {
        add_product(sums[i / 2][i % 2], ratio[i % 2], Fragment::load(fragments + 32 * i));
      }
    }
#pragma unroll
    for (int i = 0; i < 4 * kLagGroup; ++i) {
      const int step = 2 * (group * kLagGroup + i / 4) + i % 2;
      traces[i % 4 / 2].take(sums[i / 4][0][i % 4], sums[i / 4][1][i % 4], step, first_lag, frames);
    }
  }
#pragma unroll
  for (int c = 0; c < 2; ++c) {
    peaks[c] = traces[c].peak.template of_team<kQuad>();
    if constexpr (Oscillation) bends[c] = team_sum<kQuad>(traces[c].bends);
  }
}

template <int Tiles>
__global__ void __launch_bounds__(kThreads, Tiles == 8 || Tiles == 12 ? 2 : 3)
    deconvolve(Job job, Plan plan) {
  using Curve = QuadCurve<Tiles, true>;
  const Model& model = job.scan.model;
  const int lane = threadIdx.x % 32;
  const int tiles = Curve::count_tiles(model.frames);
  const std::size_t warp = (std::size_t{blockIdx.x} * kThreads + threadIdx.x) / 32;
  const auto voxel_of = [&](int curve) { return warp * kTileCurves + curve * 8 + lane / kQuad; };

  Curve loaded[2][2];
#pragma unroll
  for (int c = 0; c < 2; ++c) {
    const std::size_t voxel = min(voxel_of(c), job.scan.voxels - 1);
    loaded[c][0].load(job.aifs.curve(voxel), model.frames);
    loaded[c][1].load(job.scan.curve(voxel), model.frames);
  }
  // Lanes 0 and 1 of a quad each answer for one of its curves.
  const int mine = lane % 2;
  Status status{};
  float area_ratio = 0;
  float unit = 0;
  Folded<Tiles> aif;
  Folded<Tiles> tissue;
#pragma unroll
  for (int c = 0; c < 2; ++c) {
    auto& [a, t] = loaded[c];
    a.scale();
    aif.set(c, a, tiles);
    t.convert(model.conversion);
    tissue.set(c, t, tiles);
    if (mine == c)
      status = t.status, area_ratio = __fdividef(t.area, a.area), unit = __fdividef(t.unit, a.unit);
  }

  // A bin that is weak beside the strongest so far is weak beside the strongest of all.
  float strongest[2] = {0, 0};
  const auto squared_cut = [&](int rung) { return static_cast<float>(model.cut(rung) * model.cut(rung)); };
  // Rounding must not lose a bin here that is kept below.
  const float lowest_cut = 0.99F * squared_cut(0);
  int octets = 1;

  for (int octet = 0; octet * kTileColumns <= model.frames; ++octet) {
    Spectrum h;
    transform<Tiles>(plan, octet, tiles, [&](int tile, int part, const Fragment& fragment) {
      h.part[part].add(aif.tiles[tile], fragment);
    });
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      strongest[i / 2] = fmaxf(strongest[i / 2], h.power(i));
      if (h.power(i) > lowest_cut * strongest[i / 2]) octets = octet + 1;
    }
  }
  strongest[0] = team_max<kQuad>(strongest[0]);
  strongest[1] = team_max<kQuad>(strongest[1]);
  octets = team_max<32>(octets);

  // By tile of 16 bins, and part. It lives in L1, as local memory.
  CurveTile ratios[Tiles + 1][2];
  const float headroom = __fdividef(0x1p-10F, model.frames);
  Peak answer;
  bool settled = status != Status::valid;
  for (int rung = 0; rung < model.rungs() && !__all_sync(kWholeWarp, settled); ++rung) {
    const float cut[2] = {squared_cut(rung) * strongest[0], squared_cut(rung) * strongest[1]};
    // A tissue's bins are below 2^25 N and a kept AIF bin is above the cut, so this keeps ratios below 2^15.
    const float gain[2] = {cut[0] * rsqrtf(cut[0]) * headroom, cut[1] * rsqrtf(cut[1]) * headroom};
    int used_octets = 1;
    for (int tile = 0; 2 * tile < octets; ++tile) {
      CurveTile ratio[2]{};
#pragma unroll
      for (int pair = 0; pair < 2; ++pair) {
        if (2 * tile + pair >= octets) break;
        Spectrum h;
        Spectrum c;
        transform<Tiles>(plan, 2 * tile + pair, tiles, [&](int index, int part, const Fragment& fragment) {
          h.part[part].add(aif.tiles[index], fragment);
          c.part[part].add(tissue.tiles[index], fragment);
        });
        float quotient[2][4];
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const bool kept = h.power(i) >= cut[i / 2];
          const float weight = kept ? __fdividef(gain[i / 2], h.power(i)) : 0;
          if (kept) used_octets = 2 * tile + pair + 1;
          quotient[0][i] = (c.part[0][i] * h.part[0][i] + c.part[1][i] * h.part[1][i]) * weight;
          quotient[1][i] = (c.part[1][i] * h.part[0][i] - c.part[0][i] * h.part[1][i]) * weight;
        }
#pragma unroll
        for (int i = 0; i < 4; ++i)
          ratio[i / 2].set(i % 2, pair, quotient[i / 2][i % 2 * 2], quotient[i / 2][i % 2 * 2 + 1]);
      }
      ratios[tile][0] = ratio[0];
      ratios[tile][1] = ratio[1];
    }
    octets = min(octets, team_max<32>(used_octets));

    Peak peaks[2];
    float bends[2] = {0, 0};
    if (plan.halo != 0) {
      transform_back<true>(plan, model.frames, ratios, divide_up(octets, 2), peaks, bends);
    } else {
      transform_back<false>(plan, model.frames, ratios, divide_up(octets, 2), peaks, bends);
    }
    if (settled) continue;
    answer = mine == 0 ? peaks[0] : peaks[1];
    const float lags = static_cast<float>(2 * model.frames);
    settled = (mine == 0 ? bends[0] : bends[1]) < static_cast<float>(model.threshold) * lags * answer.value;
    answer.value /= (mine == 0 ? gain[0] : gain[1]) * kOperandScale * lags;
  }
  if (lane % kQuad >= 2 || voxel_of(mine) >= job.scan.voxels) return;
  const int lags = 2 * model.frames;
  store_voxel(model, job.maps, voxel_of(mine), status, answer.value * unit, (answer.lag % lags + lags) % lags,
              area_ratio);
}

template <int Tiles>
void launch(const Job& job, const Workspace& workspace, Stream stream) {
  const int frames = job.scan.model.frames;
  const int halo = job.scan.model.method == Method::osvd ? 1 : 0;
  Plan plan{.forward = workspace.fragments<Fragment>(),
            .inverse = nullptr,
            .frame_tiles = Tiles <= kMostUnrolledTiles ? Tiles / 2 : divide_up(frames, 2 * kTileFrames),
            .bin_tiles = divide_up(frames + 1, 16),
            .lag_groups = divide_up(divide_up(frames + 1, kTileColumns) + halo, kLagGroup),
            .halo = halo};
  plan.inverse = plan.forward + 32 * plan.forward_fragments();
  tabulate<<<plan.forward_fragments() + plan.inverse_fragments(), 32, 0, stream>>>(frames, plan);
  const auto blocks =
      static_cast<unsigned>(divide_up<std::size_t>(job.scan.voxels, kThreads / 32 * kTileCurves));
  deconvolve<Tiles><<<blocks, kThreads, 0, stream>>>(job, plan);
  gpu::check_launch();
}

}  // namespace

void cuda_spectral(const Job& job, const Workspace& workspace, Stream stream) {
  const int tiles = divide_up(job.scan.model.frames, kTileFrames);
  (tiles <= 4    ? launch<4>
   : tiles <= 6  ? launch<6>
   : tiles <= 8  ? launch<8>
   : tiles <= 12 ? launch<12>
                 : launch<kMostTiles>)(job, workspace, stream);
}

}  // namespace warpmark::perfusion
