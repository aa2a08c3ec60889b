// Float32 matrix products on the half-precision tensor cores. Each operand is scaled into range and split
// into a high and a low half, which hold 22 bits between them; three products then stand for one.
//
// A warp multiplies 16 curves by 16 frames with 16 frames by 8 columns. Lanes 4g to 4g+3 are a quad: they
// hold curves g and g+8, and four frames each. Of the product they get the same curves, and two columns each.
#pragma once

#include <cuda_fp16.h>

#include "kernels/perfusion/team.cuh"

namespace warpmark::perfusion {

inline constexpr int kQuad = 4;
inline constexpr int kTileCurves = 16;
inline constexpr int kTileFrames = 16;
inline constexpr int kTileColumns = 8;
/// Operands are scaled to about this size, which keeps their low halves clear of underflow.
inline constexpr float kOperandScale = 4096;

__device__ __forceinline__ void split(float x, float y, unsigned& high, unsigned& low) {
  const __half2 rounded = __floats2half2_rn(x, y);
  const __half2 rest = __floats2half2_rn(x - __low2float(rounded), y - __high2float(rounded));
  memcpy(&high, &rounded, sizeof high);
  memcpy(&low, &rest, sizeof low);
}

/// A lane's part of the left operand.
struct alignas(16) CurveTile {
  unsigned high[4];
  unsigned low[4];

  /// Sets slots `2 * pair` and the next, of the quad's first or second curve.
  __device__ __forceinline__ void set(int curve, int pair, float x, float y) {
    split(x, y, high[2 * pair + curve], low[2 * pair + curve]);
  }
};

/// A lane's part of the right operand: the weights of its four slots in column `lane / 4`.
struct alignas(16) Fragment {
  unsigned high[2];
  unsigned low[2];

  __device__ static Fragment of(auto&& weight_of_slot) {
    Fragment fragment;
    for (int pair = 0; pair < 2; ++pair) {
      split(weight_of_slot(2 * pair), weight_of_slot(2 * pair + 1), fragment.high[pair], fragment.low[pair]);
    }
    return fragment;
  }

  __device__ __forceinline__ static Fragment load(const Fragment* address) {
    const uint4 words = __ldg(reinterpret_cast<const uint4*>(address));
    return {{words.x, words.y}, {words.z, words.w}};
  }
};

/// Element `2 * curve + column`.
using Accumulator = float[4];

__device__ __forceinline__ void mma(Accumulator& c, const unsigned (&a)[4], const unsigned (&b)[2]) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
  }
#endif
}

__device__ __forceinline__ void add_product(Accumulator& sum, const CurveTile& a, const Fragment& b) {
  mma(sum, a.low, b.high);
  mma(sum, a.high, b.low);
  mma(sum, a.high, b.high);
}

/// Tensor cores truncate when they add, so sums that will cancel keep their small terms apart.
struct Product {
  Accumulator large{};
  Accumulator small{};

  __device__ __forceinline__ void add(const CurveTile& a, const Fragment& b) {
    mma(small, a.low, b.high);
    mma(large, a.high, b.high);
    mma(small, a.high, b.low);
  }
  __device__ __forceinline__ float operator[](int element) const { return large[element] + small[element]; }
};

/// Kernels are compiled for a few counts of tiles. Up to this many stay in registers; more go to local
/// memory.
inline constexpr int kMostUnrolledTiles = 12;
inline constexpr int kMostTiles = kMostFrames / kTileFrames;

/// One curve, spread over a quad. Tile t has frames from 16t on. If `Folded`, tile 2t has those as far as the
/// middle, and tile 2t+1 their mirror images. Slots without a frame end up as zero.
template <int Tiles, bool Folded>
class QuadCurve {
 public:
  static constexpr int kUnroll = Tiles <= kMostUnrolledTiles ? Tiles : 2;

  __device__ __forceinline__ static int count_tiles(int frames) {
    if (Tiles <= kMostUnrolledTiles) return Tiles;
    return Folded ? 2 * divide_up(frames, 2 * kTileFrames) : divide_up(frames, int{kTileFrames});
  }

  /// Only issues the loads, so that those of several curves can be in flight together.
  __device__ __forceinline__ void load(const float* curve, int frames) {
    frames_ = frames;
    first_ = curve[0];
    last_ = curve[frames - 1];
    if (frames % (Folded ? 8 : 4) == 0) {
#pragma unroll kUnroll
      for (int tile = 0; tile < count_tiles(frames); ++tile) {
        const bool mirrored = Folded && tile % 2 == 1;
        const int start = has_frame(tile, 0) ? frame(tile, mirrored ? 3 : 0) : 0;
        const float4 x = __ldg(reinterpret_cast<const float4*>(curve + start));
        const float in_order[4] = {x.x, x.y, x.z, x.w};
#pragma unroll
        for (int slot = 0; slot < 4; ++slot) values[tile][slot] = in_order[mirrored ? 3 - slot : slot];
      }
    } else {
      for_each(
          [&](float& x, int tile, int slot) { x = curve[has_frame(tile, slot) ? frame(tile, slot) : 0]; });
    }
  }

  /// Makes a tissue's values concentrations, and scales them.
  __device__ __forceinline__ void convert(const Conversion& conversion) {
    Survey<float> survey(conversion, first_);
    for_each([&](float x, int, int) { survey.take(x); });
    float extremes[2];
    if (conversion.signal == Signal::concentration) {
      survey.finish<kQuad>();
      extremes[0] = survey.lowest(), extremes[1] = survey.highest();
    } else {
      for_each([&](float x, int tile, int slot) {
        if (has_frame(tile, slot) && frame(tile, slot) < conversion.baseline) survey.take_baseline(x);
      });
      survey.finish<kQuad>();
      const Converter<float> converter = survey.converter();
      for_each([&](float& x, int, int) { x = converter(x); });
      first_ = converter(first_), last_ = converter(last_);
      extremes[0] = converter(survey.lowest()), extremes[1] = converter(survey.highest());
    }
    status = survey.status();
    scale(fmaxf(fabsf(extremes[0]), fabsf(extremes[1])));
  }

  /// Scales values that are concentrations already, and leaves `status` unset.
  __device__ __forceinline__ void scale() {
    float largest = 0;
    for_each([&](float x, int, int) { largest = fmaxf(largest, fabsf(x)); });
    scale(team_max<kQuad>(largest));
  }

  float values[Tiles][4];
  Status status;
  float area;
  /// The concentration that a value of 1 stands for.
  float unit;

 private:
  /// By the power of two that takes `largest` to just above `kOperandScale`.
  __device__ __forceinline__ void scale(float largest) {
    if (frames_ != count_tiles(frames_) * kTileFrames) {
      for_each([&](float& x, int tile, int slot) { x = has_frame(tile, slot) ? x : 0; });
    }
    float sum = 0;
    for_each([&](float x, int, int) { sum += x; });
    area = team_sum<kQuad>(sum) - (first_ + last_) / 2;
    const int exponent = __float_as_int(fmaxf(largest, 0x1p-100F)) & 0x7f800000;
    unit = __int_as_float(exponent) * (1 / kOperandScale);
    const float factor = __int_as_float(0x7f000000 - exponent) * kOperandScale;
    for_each([&](float& x, int, int) { x *= factor; });
  }

  __device__ __forceinline__ static int position(int tile, int slot) {
    return (Folded ? tile / 2 : tile) * kTileFrames + static_cast<int>(threadIdx.x % kQuad) * 4 + slot;
  }
  __device__ __forceinline__ bool has_frame(int tile, int slot) const {
    return position(tile, slot) < (Folded ? (frames_ + 1 - tile % 2) / 2 : frames_);
  }
  __device__ __forceinline__ int frame(int tile, int slot) const {
    return Folded && tile % 2 == 1 ? frames_ - 1 - position(tile, slot) : position(tile, slot);
  }
  __device__ __forceinline__ void for_each(auto&& visit) {
#pragma unroll kUnroll
    for (int tile = 0; tile < count_tiles(frames_); ++tile) {
#pragma unroll
      for (int slot = 0; slot < 4; ++slot) visit(values[tile][slot], tile, slot);
    }
  }

  int frames_;
  float first_, last_;
};

}  // namespace warpmark::perfusion
