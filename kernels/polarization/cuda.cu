// One kernel reads the raw frames and writes all six images. It writes 23 bytes for each one that it reads,
// so it is shaped by its stores: a thread takes four neighbouring pixels of the batch, whatever the rows'
// length, and a warp stores whole cache lines. The raw pixels that neighbours share come from L1.
#include <algorithm>
#include <cstdint>

#include "kernels/polarization/polarization.hpp"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::polarization {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kWarp = 32;
constexpr unsigned kQuad = 4;
constexpr unsigned kWarpPixels = kWarp * kQuad;

__device__ __forceinline__ void store(float* image, unsigned first, const float (&values)[kQuad]) {
  *reinterpret_cast<float4*>(image + first) = {values[0], values[1], values[2], values[3]};
}

__device__ __forceinline__ void find_stokes(const PolarizationArguments& p, unsigned first,
                                            PolarizationStokes (&stokes)[kQuad]) {
  const Format& format = p.format;
  unsigned line = first / format.columns;
  int column = static_cast<int>(first - line * format.columns);
  if (column >= format.is_bilinear &&
      column + static_cast<int>(kQuad) + format.is_bilinear <= format.columns) {
    const auto [at, x, y] = polarization_place(format, column, line);
    const int step = 2 - format.is_bilinear;
#pragma unroll
    for (int k = 0; k < kQuad; ++k)
      stokes[k] = polarization_stokes(p.raw, format, at + k * step, x + k * step, y);
    return;
  }
#pragma unroll
  for (PolarizationStokes& each : stokes) {
    const auto [at, x, y] = polarization_place(format, column, line);
    each = polarization_stokes(p.raw, format, at, x, y);
    if (++column == format.columns) column = 0, ++line;
  }
}

/// The first `whole` pixels fill warps and have aligned results. The rest go one at a time.
template <int kIsWide, int kIsBilinear>
__global__ void __launch_bounds__(kThreads, 1)
    analyse(PolarizationArguments p, unsigned whole, unsigned pixels) {
  p.format.is_wide = kIsWide;
  p.format.is_bilinear = kIsBilinear;
  const unsigned thread = blockIdx.x * kThreads + threadIdx.x;
  if (thread >= whole / kQuad) {
    const unsigned i = whole + (thread - whole / kQuad);
    if (i < pixels) polarization_pixel(p, i % p.format.columns, i / p.format.columns);
    return;
  }
  const unsigned first = thread * kQuad;
  PolarizationStokes stokes[kQuad];
  find_stokes(p, first, stokes);
  store(p.s0, first, {stokes[0].s0, stokes[1].s0, stokes[2].s0, stokes[3].s0});
  store(p.s1, first, {stokes[0].s1, stokes[1].s1, stokes[2].s1, stokes[3].s1});
  store(p.s2, first, {stokes[0].s2, stokes[1].s2, stokes[2].s2, stokes[3].s2});

  float degrees[kQuad];
  float angles[kQuad];
  unsigned colours[kQuad];
#pragma unroll
  for (int k = 0; k < kQuad; ++k) {
    degrees[k] = polarization_degree(stokes[k]);
    angles[k] = polarization_angle(stokes[k]);
    const auto [red, green, blue] = polarization_colour(degrees[k], angles[k]);
    colours[k] = red + (green << 8) + (blue << 16);
  }
  store(p.dolp, first, degrees);
  store(p.aolp, first, angles);

  // A thread has 12 bytes of colour, which the warp regroups into stores of 16.
  __shared__ uint4 staged[kThreads / kWarp][3 * kWarpPixels / sizeof(uint4)];
  const unsigned lane = threadIdx.x % kWarp;
  auto& warps = staged[threadIdx.x / kWarp];
  reinterpret_cast<uint3*>(warps)[lane] = {__byte_perm(colours[0], colours[1], 0x4210),
                                           __byte_perm(colours[1], colours[2], 0x5421),
                                           __byte_perm(colours[2], colours[3], 0x6542)};
  __syncwarp();
  auto* const line = reinterpret_cast<uint4*>(p.colour + std::size_t{3} * (first - lane * kQuad));
  if (lane < std::size(warps)) line[lane] = warps[lane];
}

}  // namespace

void cuda(const Batch& batch, Stream stream) {
  constexpr decltype(&analyse<0, 0>) kKernels[2][2] = {{analyse<0, 0>, analyse<0, 1>},
                                                       {analyse<1, 0>, analyse<1, 1>}};
  // A launch numbers its pixels in 32 bits.
  const Index most_frames = (Index{1} << 31) / batch.frame_pixels();
  for (Index frame = 0; frame < batch.frames; frame += most_frames) {
    const Batch part = batch.part(frame, std::min(most_frames, batch.frames - frame));
    const auto pixels = static_cast<unsigned>(part.pixels());
    const unsigned whole =
        part.has_results_aligned_to(sizeof(uint4)) ? pixels / kWarpPixels * kWarpPixels : 0;
    const unsigned blocks = divide_up(whole / kQuad + (pixels - whole), kThreads);
    kKernels[part.format.is_wide][part.format.is_bilinear]<<<blocks, kThreads, 0, stream>>>(part, whole,
                                                                                            pixels);
  }
  gpu::check_launch();
}

}  // namespace warpmark::polarization
