// The steps around deconvolution: preparing AIFs, and what the library baselines need before and
// after the library. Eight lanes share a curve, except in the blend.
#include "kernels/perfusion/cuda.hpp"
#include "kernels/perfusion/team.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::perfusion {
namespace {

constexpr int kLanes = 8;
using Octet = Team<kLanes>;

/// `ssvd` gets double precision, because close singular values magnify an error in the matrix.
template <class Real>
__global__ void convert_aifs(Aifs aifs, int frames, std::size_t count, float* ready) {
  const Octet team(count);
  const float* curve = aifs.curves + team.index * frames;
  const auto converter =
      Survey<Real>::template of<kLanes>(aifs.conversion, curve, frames, team.lane).converter();
  for (int n = team.lane; n < frames && team.exists; n += kLanes) {
    Real c = converter(curve[n]);
    if (aifs.smooth && n > 0 && n + 1 < frames)
      c = smoothed(converter(curve[n - 1]), c, converter(curve[n + 1]));
    ready[team.index * frames + n] = static_cast<float>(c);
  }
}

constexpr int kBlendThreads = 128;

/// A thread takes `kArteryPadding` frames of one voxel. The arteries pass through shared memory in batches,
/// and the sums leave through it, so that a warp writes one voxel's frames together.
template <class Real>
__global__ void __launch_bounds__(kBlendThreads) blend(Scan scan, Aifs aifs, float* field) {
  constexpr int kBatch = 32;
  __shared__ __align__(16) Real curves[kBatch][kArteryPadding];
  __shared__ __align__(16) Real sites[kBatch][4];
  __shared__ float sums[kBlendThreads][kArteryPadding + 1];
  const int frames = scan.model.frames;
  const int lane = threadIdx.x % 32;
  const int frame = blockIdx.y * kArteryPadding + lane;
  const std::size_t first_voxel = std::size_t{blockIdx.x} * kBlendThreads;
  // Positions are taken from the block's first voxel, so that float32 resolves them finely.
  const Point origin = scan.grid.position(first_voxel);
  const Point here = scan.grid.position(first_voxel + threadIdx.x);
  const Real x = here.x - origin.x, y = here.y - origin.y, z = here.z - origin.z;
  Real sum[kArteryPadding]{};
  Real share = 0;
  for (int first = 0; first < aifs.site_count; first += kBatch) {
    const int count = min(kBatch, aifs.site_count - first);
    for (int i = threadIdx.x / 32; i < count; i += kBlendThreads / 32) {
      curves[i][lane] = aifs.curves[(first + i) * artery_pitch(frames) + frame];
    }
    if (const int i = threadIdx.x; i < count) {
      const Site site = aifs.sites[first + i];
      sites[i][0] = site.position.x - origin.x;
      sites[i][1] = site.position.y - origin.y;
      sites[i][2] = site.position.z - origin.z;
      sites[i][3] = site.share;
    }
    __syncthreads();
    for (int i = 0; i < count; ++i) {
      const Real weight = blend_weight(x - sites[i][0], y - sites[i][1], z - sites[i][2]);
      share += weight * sites[i][3];
#pragma unroll
      for (int n = 0; n < kArteryPadding; ++n) sum[n] += weight * curves[i][n];
    }
    __syncthreads();
  }
  const Real scale = 1 / share;
#pragma unroll
  for (int n = 0; n < kArteryPadding; ++n) sums[threadIdx.x][n] = static_cast<float>(sum[n] * scale);
  __syncthreads();
  for (int i = threadIdx.x / 32; i < kBlendThreads && first_voxel + i < scan.voxels;
       i += kBlendThreads / 32) {
    if (frame < frames) field[(first_voxel + i) * frames + frame] = sums[i][lane];
  }
}

__global__ void pad(Conversion conversion, const float* curves, int frames, std::size_t count, int length,
                    float* rows, Summary* summaries) {
  const Octet team(count);
  const float* curve = curves + team.index * frames;
  const auto survey = Survey<float>::of<kLanes>(conversion, curve, frames, team.lane);
  const Converter<float> converter = survey.converter();
  const Status status = survey.status();
  float area = 0;
  for (int n = team.lane; n < length && team.exists; n += kLanes) {
    const float c = n < frames ? converter(curve[n]) : 0;
    area += c * trapezoid_weight(n, frames);
    rows[team.index * length + n] = c;
  }
  area = team_sum<kLanes>(area);
  if (team.exists && team.lane == 0) summaries[team.index] = {area, status};
}

__global__ void divide_spectra(Model model, float2* spectra, const float2* aif_spectra, bool shared,
                               std::size_t count) {
  const Octet team(count);
  const int bins = model.frames + 1;
  const float2* h = aif_spectra + (shared ? 0 : team.index * bins);
  float2* c = spectra + team.index * bins;
  const auto power = [&](int bin) { return h[bin].x * h[bin].x + h[bin].y * h[bin].y; };
  float largest = 0x1p-120F;
  for (int bin = team.lane; bin < bins; bin += kLanes) largest = fmaxf(largest, power(bin));
  const float cut = team_max<kLanes>(largest) * static_cast<float>(model.threshold * model.threshold);
  for (int bin = team.lane; bin < bins && team.exists; bin += kLanes) {
    const float weight = power(bin) >= cut && power(bin) > 0 ? 1 / (power(bin) * model.lags()) : 0;
    const float2 gain{h[bin].x * weight, h[bin].y * weight};
    c[bin] = {c[bin].x * gain.x + c[bin].y * gain.y, c[bin].y * gain.x - c[bin].x * gain.y};
  }
}

__global__ void store_peaks(Job job, std::size_t first, std::size_t count, const float* residues,
                            const Summary* tissues, const Summary* aifs) {
  const Octet team(count);
  const int lags = job.scan.model.lags();
  Peak peak;
  for (int lag = team.lane; lag < lags; lag += kLanes) peak.offer(residues[team.index * lags + lag], lag);
  peak = peak.of_team<kLanes>();
  if (!team.exists || team.lane != 0) return;
  store_voxel(job.scan.model, job.maps, first + team.index, tissues[team.index].status, peak.value, peak.lag,
              tissues[team.index].area / aifs[job.aifs.stride == 0 ? 0 : team.index].area);
}

void launch_teams(auto kernel, std::size_t count, Stream stream, auto... arguments) {
  kernel<<<Octet::blocks(count), Octet::kThreads, 0, stream>>>(arguments...);
  gpu::check_launch();
}

}  // namespace

ReadyAifs cuda_prepare_aifs(const Scan& scan, const Aifs& aifs, float* field, const Workspace& workspace,
                            Stream stream) {
  const int frames = scan.model.frames;
  const auto stride = static_cast<std::size_t>(frames);
  const bool in_double = scan.model.method == Method::ssvd;
  if (aifs.supply == Supply::shared) {
    launch_teams(convert_aifs<double>, 1, stream, aifs, frames, std::size_t{1}, workspace.aif());
    return {workspace.aif(), 0};
  }
  if (!needs_field(aifs)) return {aifs.curves, stride};
  if (aifs.supply == Supply::per_voxel) {
    launch_teams(in_double ? convert_aifs<double> : convert_aifs<float>, scan.voxels, stream, aifs, frames,
                 scan.voxels, field);
  } else {
    const dim3 grid(static_cast<unsigned>(divide_up<std::size_t>(scan.voxels, kBlendThreads)),
                    artery_pitch(frames) / kArteryPadding);
    (in_double ? blend<double> : blend<float>)<<<grid, kBlendThreads, 0, stream>>>(scan, aifs, field);
    gpu::check_launch();
  }
  return {field, stride};
}

void cuda_pad(const Conversion& conversion, const float* curves, int frames, std::size_t count, int length,
              float* rows, Summary* summaries, Stream stream) {
  launch_teams(pad, count, stream, conversion, curves, frames, count, length, rows, summaries);
}

void cuda_divide_spectra(const Model& model, float* spectra, const float* aif_spectra, bool shared,
                         std::size_t count, Stream stream) {
  launch_teams(divide_spectra, count, stream, model, reinterpret_cast<float2*>(spectra),
               reinterpret_cast<const float2*>(aif_spectra), shared, count);
}

void cuda_store_peaks(const Job& job, std::size_t first, std::size_t count, const float* residues,
                      const Summary* tissues, const Summary* aifs, Stream stream) {
  launch_teams(store_peaks, count, stream, job, first, count, residues, tissues, aifs);
}

}  // namespace warpmark::perfusion
