// Threads take blocks of the batch's pixels, whatever the rows' length. A block's Stokes parameters go to L1,
// and the rest follows a tile at a time, so that one tile's stores drain while the next is computed. The
// compiler vectorises the shared equations for each of Highway's targets.
#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "kernels/polarization/polarization.hpp"
#include "kernels/runtime/opencv_module.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/polarization/cpu.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmark::polarization::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

/// Its colours fill whole cache lines.
constexpr int kTile = 64;
constexpr int kBlock = 16 * kTile;

struct alignas(kTile) Block {
  float s0[kBlock];
  float s1[kBlock];
  float s2[kBlock];

  [[nodiscard]] HWY_INLINE PolarizationStokes at(int i) const { return {s0[i], s1[i], s2[i]}; }

  HWY_INLINE void set(int i, PolarizationStokes stokes) {
    s0[i] = stokes.s0;
    s1[i] = stokes.s1;
    s2[i] = stokes.s2;
  }
};

/// `count` pixels of one row, from `column` on, go to the block from `offset` on.
template <int kIsWide, int kIsBilinear>
void find_stokes(const Batch& batch, unsigned line, int column, int count, Block& __restrict block,
                 int offset) {
  Format format = batch.format;
  format.is_wide = kIsWide;
  format.is_bilinear = kIsBilinear;
  constexpr int kStep = 2 - kIsBilinear;
  const int first = column < kIsBilinear ? 1 : 0;
  const int end = std::min(count, format.columns - kIsBilinear - column);
  const std::uint8_t* const raw = batch.raw;
  const PolarizationPlace start = polarization_place(format, column + first, line);
  for (int k = 0; k < end - first; ++k) {
    block.set(offset + first + k, polarization_stokes(raw, format, start.at + Index{k} * kStep,
                                                      kIsBilinear != 0 ? start.x + k : 0, start.y));
  }
  for (const int edge : {0, count - 1}) {
    if (edge >= first && edge < end) continue;
    const PolarizationPlace place = polarization_place(format, column + edge, line);
    block.set(offset + edge, polarization_stokes(raw, format, place.at, place.x, place.y));
  }
}

template <int kValues, class T>
HWY_INLINE void put(const T* from, T* to, int count, bool streaming) {
  if (count < kValues) {
    std::memcpy(to, from, count * sizeof(T));
    return;
  }
  const hn::CappedTag<T, kTile / sizeof(T)> tag;
  for (std::size_t i = 0; i < kValues; i += hn::Lanes(tag)) {
    const auto values = hn::Load(tag, from + i);
    streaming ? hn::Stream(values, tag, to + i) : hn::StoreU(values, tag, to + i);
  }
}

/// Computes a whole tile from `offset` of the block, and writes `count` pixels from pixel `i` of the batch.
HWY_INLINE void finish_tile(const Batch& batch, const Block& block, int offset, Index i, int count,
                            bool streaming) {
  alignas(kTile) float degrees[kTile];
  alignas(kTile) float angles[kTile];
  alignas(kTile) std::uint8_t planes[3][kTile];
  alignas(kTile) std::uint8_t colours[3 * kTile];
  put<kTile>(block.s0 + offset, batch.s0 + i, count, streaming);
  for (int k = 0; k < kTile; ++k) degrees[k] = polarization_degree(block.at(offset + k));
  put<kTile>(block.s1 + offset, batch.s1 + i, count, streaming);
  put<kTile>(block.s2 + offset, batch.s2 + i, count, streaming);
  for (int k = 0; k < kTile; ++k) angles[k] = polarization_angle(block.at(offset + k));
  put<kTile>(degrees, batch.dolp + i, count, streaming);
  put<kTile>(angles, batch.aolp + i, count, streaming);
  for (int k = 0; k < kTile; ++k) {
    const PolarizationColour colour = polarization_colour(degrees[k], angles[k]);
    planes[0][k] = colour.red;
    planes[1][k] = colour.green;
    planes[2][k] = colour.blue;
  }
  const hn::CappedTag<std::uint8_t, kTile> bytes;
  for (std::size_t k = 0; k < kTile; k += hn::Lanes(bytes)) {
    hn::StoreInterleaved3(hn::Load(bytes, planes[0] + k), hn::Load(bytes, planes[1] + k),
                          hn::Load(bytes, planes[2] + k), bytes, colours + 3 * k);
  }
  put<3 * kTile>(colours, batch.colour + 3 * i, 3 * count, streaming);
}

void run_part(const Batch& batch, Index first, Index end, bool streaming) {
  constexpr decltype(&find_stokes<0, 0>) kFinders[2][2] = {{find_stokes<0, 0>, find_stokes<0, 1>},
                                                           {find_stokes<1, 0>, find_stokes<1, 1>}};
  const int columns = batch.format.columns;
  auto line = static_cast<unsigned>(first / columns);
  auto column = static_cast<int>(first % columns);
  Block block{};  // NOLINT(misc-const-correctness): the finders fill it.
  for (; first < end; first += kBlock) {
    const auto size = static_cast<int>(std::min<Index>(kBlock, end - first));
    for (int filled = 0; filled < size;) {
      const int count = std::min(size - filled, columns - column);
      kFinders[batch.format.is_wide][batch.format.is_bilinear](batch, line, column, count, block, filled);
      filled += count;
      column = (column + count) % columns;
      if (column == 0) ++line;
    }
    for (int offset = 0; offset < size; offset += kTile)
      finish_tile(batch, block, offset, first + offset, std::min(kTile, size - offset), streaming);
  }
  if (streaming) hwy::FlushStream();
}

}  // namespace
}  // namespace warpmark::polarization::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::polarization {
namespace {

HWY_EXPORT(run_part);

constexpr Index kLeastForThreads = 1 << 14;

}  // namespace

void cpu(const Batch& batch) {
  constexpr Index kCacheLine = 64;
  constexpr Index kMostCachedPixelsPerThread = 1 << 17;
  constexpr Index kLongestPart = 1 << 16;
  const Index pixels = batch.pixels();
  const auto share = divide_up<Index>(pixels, omp_get_max_threads());
  const bool streaming = share > kMostCachedPixelsPerThread && batch.has_results_aligned_to(kCacheLine);
  const Index part = round_up(divide_up(share, divide_up(share, kLongestPart)), kCacheLine);
#pragma omp parallel for schedule(dynamic) if (pixels >= kLeastForThreads)
  for (Index first = 0; first < pixels; first += part)
    HWY_DYNAMIC_DISPATCH(run_part)(batch, first, std::min(pixels, first + part), streaming);
}

void opencv(const Batch& batch) {
  constexpr int kBandPixels = 20'000;
  const auto run_band = WARPMARK_IMPORT(opencv_module(), warpmark_opencv_polarization);
  const int band = round_up(divide_up(kBandPixels, batch.format.columns), 2);
#pragma omp parallel for collapse(2) schedule(dynamic) if (batch.pixels() >= kLeastForThreads)
  for (Index frame = 0; frame < batch.frames; ++frame) {
    for (int row = 0; row < batch.format.rows; row += band)
      run_band(batch.part(frame, 1), row, std::min(batch.format.rows, row + band));
  }
}

}  // namespace warpmark::polarization
#endif
