// A tile of curves as concentrations, and the steps that all CPU methods share.
#include "kernels/perfusion/tile.hpp"

#if defined(WARPMARK_PERFUSION_CURVES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPMARK_PERFUSION_CURVES_INL
#undef WARPMARK_PERFUSION_CURVES_INL
#else
#define WARPMARK_PERFUSION_CURVES_INL
#endif

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmark::perfusion::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// A row always holds an even number of these.
template <class T>
using Tag = hn::CappedTag<T, 64 / sizeof(T)>;
template <class T>
using Vector = hn::Vec<Tag<T>>;

template <class T>
HWY_INLINE std::size_t lanes() {
  return hn::Lanes(Tag<T>());
}
template <class T>
HWY_INLINE Vector<T> all(T value) {
  return hn::Set(Tag<T>(), value);
}
template <class T>
HWY_INLINE Vector<T> get(const Row<T>& row, std::size_t at) {
  return hn::Load(Tag<T>(), row.lane + at);
}
template <class T>
HWY_INLINE void put(Row<T>& row, std::size_t at, Vector<T> value) {
  hn::Store(value, Tag<T>(), row.lane + at);
}
template <class T>
HWY_INLINE Vector<T> widen(const Row<float>& row, std::size_t at) {
  if constexpr (std::is_same_v<T, float>) {
    return get(row, at);
  } else {
    return hn::PromoteTo(Tag<T>(), hn::Load(hn::Rebind<float, Tag<T>>(), row.lane + at));
  }
}

/// Lanes past `count` repeat the last curve.
inline void transpose(const float* curves, std::size_t count, int frames, Row<float>* rows) {
  int done = 0;
#if HWY_TARGET != HWY_SCALAR
  const hn::FixedTag<float, 4> four;
  done = count == kTileVoxels ? frames / 4 * 4 : 0;
  for (std::size_t voxel = 0; voxel < kTileVoxels && done > 0; voxel += 4) {
    const float* first = curves + voxel * frames;
    for (int n = 0; n < done; n += 4) {
      const auto a = hn::LoadU(four, first + n);
      const auto b = hn::LoadU(four, first + frames + n);
      const auto c = hn::LoadU(four, first + 2 * frames + n);
      const auto d = hn::LoadU(four, first + 3 * frames + n);
      const auto early_ac = hn::InterleaveLower(four, a, c);
      const auto early_bd = hn::InterleaveLower(four, b, d);
      const auto late_ac = hn::InterleaveUpper(four, a, c);
      const auto late_bd = hn::InterleaveUpper(four, b, d);
      hn::Store(hn::InterleaveLower(four, early_ac, early_bd), four, rows[n].lane + voxel);
      hn::Store(hn::InterleaveUpper(four, early_ac, early_bd), four, rows[n + 1].lane + voxel);
      hn::Store(hn::InterleaveLower(four, late_ac, late_bd), four, rows[n + 2].lane + voxel);
      hn::Store(hn::InterleaveUpper(four, late_ac, late_bd), four, rows[n + 3].lane + voxel);
    }
  }
#endif
  for (int n = done; n < frames; ++n) {
    for (std::size_t voxel = 0; voxel < kTileVoxels; ++voxel) {
      rows[n].lane[voxel] = curves[std::min(voxel, count - 1) * frames + n];
    }
  }
}

/// out = weights * in, over the first `columns` columns and at least `rows` rows.
inline void multiply(const Weights& weights, int rows, int columns, const Row<float>* in, Row<float>* out,
                     Prefetcher& prefetcher) {
  const std::size_t step = lanes<float>();
  for (int row = 0; row < rows; row += kRowBlock) {
    prefetcher.advance();
    for (std::size_t at = 0; at < kTileVoxels; at += 2 * step) {
      const float* weight = weights.block_at(row);
      Vector<float> sums[2 * kRowBlock];
#pragma GCC unroll 12
      for (auto& sum : sums) sum = all(0.0F);
      for (int column = 0; column < columns; ++column, weight += kRowBlock) {
        const Vector<float> x[2] = {get(in[column], at), get(in[column], at + step)};
#pragma GCC unroll 12
        for (int i = 0; i < 2 * kRowBlock; ++i) sums[i] = hn::MulAdd(all(weight[i / 2]), x[i % 2], sums[i]);
      }
#pragma GCC unroll 12
      for (int i = 0; i < 2 * kRowBlock; ++i) put(out[row + i / 2], at + i % 2 * step, sums[i]);
    }
  }
}

/// The largest value offered to each lane, and the first lag at which it was.
struct RunningPeak {
  HWY_INLINE void offer(Vector<float> candidate, int candidate_lag) {
    lag = hn::IfThenElse(hn::Gt(candidate, value), all(static_cast<float>(candidate_lag)), lag);
    value = hn::Max(value, candidate);
  }

  Vector<float> value;
  Vector<float> lag;
};

template <class T>
class Curves {
 public:
  /// There are rows to spare for a product that is written here.
  explicit Curves(int count)
      : frames(count), rows(round_up(count, kRowBlock)), samples_(kInPlace ? 0 : count) {}

  void load(const Conversion& conversion, const float* curves, std::size_t count) {
    Row<float>* samples = samples_.data();
    if constexpr (kInPlace) samples = rows.data();
    transpose(curves, count, frames, samples);
    classify_all(conversion, samples);
    if (kInPlace && conversion.signal == Signal::concentration) return;
    for (std::size_t at = 0; at < kTileVoxels; at += lanes<T>()) convert(conversion, samples, at);
  }

  void smooth() {
    Row<T> before = rows[0];
    for (int n = 1; n + 1 < frames; ++n) {
      const Row<T> sample = rows[n];
      for (std::size_t i = 0; i < kTileVoxels; ++i) {
        rows[n].lane[i] = smoothed(before.lane[i], sample.lane[i], rows[n + 1].lane[i]);
      }
      before = sample;
    }
  }

  [[nodiscard]] Row<T> area() const {
    Row<T> areas;
    for (std::size_t at = 0; at < kTileVoxels; at += lanes<T>()) {
      Vector<T> even = hn::Mul(all(T{0.5}), hn::Add(get(rows[0], at), get(rows[frames - 1], at)));
      Vector<T> odd = frames % 2 == 1 ? get(rows[frames - 2], at) : all(T{0});
      for (int n = 1; n + 2 < frames; n += 2) {
        odd = hn::Add(odd, get(rows[n], at));
        even = hn::Add(even, get(rows[n + 1], at));
      }
      put(areas, at, hn::Add(even, odd));
    }
    return areas;
  }

  /// One over each curve's absolute sum; finite even for a curve of zeros.
  [[nodiscard]] Vector<T> normaliser(std::size_t at) const {
    Vector<T> sum = all(T{0x1p-100});
    for (int n = 0; n < frames; ++n) sum = hn::Add(sum, hn::Abs(get(rows[n], at)));
    return hn::Div(all(T{1}), sum);
  }

  [[nodiscard]] bool all_masked(std::size_t first, std::size_t count) const {
    return std::count(&status.lane[first], &status.lane[first] + count, Status::valid) == 0;
  }

  int frames;
  Rows<T> rows;
  Row<Status> status{};

 private:
  static constexpr bool kInPlace = std::is_same_v<T, float>;

  void classify_all(const Conversion& conversion, const Row<float>* samples) {
    Row<float> lowest;
    Row<float> highest;
    Row<float> lowest_in_baseline;
    for (std::size_t at = 0; at < kTileVoxels; at += lanes<float>()) {
      Vector<float> low = get(samples[0], at);
      Vector<float> high = low;
      for (int n = 1; n < conversion.baseline; ++n) low = hn::Min(low, get(samples[n], at));
      put(lowest_in_baseline, at, low);
      for (int n = 0; n < frames; n += 2) {
        const Vector<float> a = get(samples[n], at);
        const Vector<float> b = get(samples[std::min(n + 1, frames - 1)], at);
        low = hn::Min(low, hn::Min(a, b));
        high = hn::Max(high, hn::Max(a, b));
      }
      put(lowest, at, low);
      put(highest, at, high);
    }
    for (std::size_t i = 0; i < kTileVoxels; ++i) {
      status.lane[i] = classify(conversion, lowest.lane[i], highest.lane[i], lowest_in_baseline.lane[i]);
    }
  }

  /// `Converter` on vectors.
  void convert(const Conversion& conversion, const Row<float>* samples, std::size_t at) {
    const Vector<T> one = all(T{1});
    Vector<T> first = all(T{0});
    Vector<T> rise = all(T{0});
    if (conversion.signal != Signal::concentration) {
      first = widen<T>(samples[0], at);
      for (int n = 1; n < conversion.baseline; ++n)
        rise = hn::Add(rise, hn::Sub(widen<T>(samples[n], at), first));
      rise = hn::Div(rise, all(static_cast<T>(conversion.baseline)));
    }
    if (conversion.signal != Signal::mr) {
      for (int n = 0; n < frames; ++n)
        put(rows[n], at, hn::Sub(hn::Sub(widen<T>(samples[n], at), first), rise));
      return;
    }
    const Vector<T> per_level = hn::Div(one, hn::Add(first, rise));
    const Vector<T> rate = all(static_cast<T>(-1 / conversion.echo_time));
    for (int n = 0; n < frames; ++n) {
      const Vector<T> sample = widen<T>(samples[n], at);
      // The bound also keeps the compiler from fusing this product into the subtraction below.
      const Vector<T> ratio = hn::Max(hn::Mul(sample, per_level), all(T{0x1p-100}));
      const Vector<T> rounded_away =
          hn::MulSub(hn::Sub(hn::Sub(sample, first), rise), per_level, hn::Sub(ratio, one));
      const Vector<T> logarithm =
          hn::Add(hn::Log(Tag<T>(), ratio), hn::IfThenElseZero(hn::Lt(ratio, all(T{2})), rounded_away));
      put(rows[n], at, hn::Mul(rate, logarithm));
    }
  }

  Rows<float> samples_;
};

}  // namespace warpmark::perfusion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
