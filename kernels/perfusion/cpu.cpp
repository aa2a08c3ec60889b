// Threads take runs of tiles. A tile is converted, deconvolved and reduced to its maps while it is in the L1
// cache, and a tile whose voxels are all masked is not deconvolved.
#include <omp.h>

#include "kernels/perfusion/arteries.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/perfusion/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernels/perfusion/spectral-inl.hpp"
#include "kernels/perfusion/triangular-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmark::perfusion::HWY_NAMESPACE {
namespace {

/// `ssvd` with a shared AIF: a product with the pseudo-inverse.
class Product {
 public:
  using Real = float;

  Product(const Model& model, const Weights& inverse) : inverse_(inverse), k_(model.frames) {}

  void set_aifs(const Curves<float>& /*aifs*/, Prefetcher& /*prefetcher*/) {}

  void solve(const Curves<float>& tissue, Peaks& peaks, Prefetcher& prefetcher) {
    multiply(inverse_, k_.frames, k_.frames, tissue.rows.data(), k_.rows.data(), prefetcher);
    for (std::size_t at = 0; at < kTileVoxels; at += lanes<float>()) {
      RunningPeak peak{get(k_.rows[0], at), all(0.0F)};
      for (int lag = 1; lag < k_.frames; ++lag) peak.offer(get(k_.rows[lag], at), lag);
      put(peaks.value, at, peak.value);
      put(peaks.lag, at, peak.lag);
    }
  }

 private:
  const Weights& inverse_;
  Curves<float> k_;
};

/// `ssvd` with an AIF for each voxel.
class Triangular {
 public:
  using Real = double;

  explicit Triangular(const Model& model) : factorisation_(model), k_(model.frames) {}

  void set_aifs(const Curves<double>& aifs, Prefetcher& /*prefetcher*/) { aifs_ = &aifs; }

  void solve(const Curves<double>& tissue, Peaks& peaks, Prefetcher& /*prefetcher*/) {
    for (std::size_t at = 0; at < kTileVoxels; at += lanes<double>()) {
      if (tissue.all_masked(at, lanes<double>())) continue;
      factorisation_.factorise(*aifs_, at);
      factorisation_.solve(tissue.rows, at, k_);
    }
    for (std::size_t i = 0; i < kTileVoxels; ++i) {
      const auto peak = std::ranges::max_element(k_, {}, [i](const Row<double>& row) { return row.lane[i]; });
      peaks.value.lane[i] = static_cast<float>(peak->lane[i]);
      peaks.lag.lane[i] = static_cast<float>(peak - k_.begin());
    }
  }

 private:
  Factorisation factorisation_;
  Rows<double> k_;
  const Curves<double>* aifs_ = nullptr;
};

template <class T>
void load_given(const Aifs& aifs, std::size_t first, std::size_t count, Curves<T>& into) {
  into.load(aifs.conversion, aifs.curves + first * into.frames, count);
  if (aifs.smooth) into.smooth();
}

/// The pseudo-inverse's columns are the k of unit impulses.
Weights invert_triangular(const Model& model, const Aifs& aifs) {
  const int frames = model.frames;
  const int step = static_cast<int>(lanes<double>());
  Curves<double> aif(frames);
  load_given(aifs, 0, 1, aif);
  std::vector<float> columns(static_cast<std::size_t>(frames * (frames + step)));
  Factorisation factorisation(model);
  factorisation.factorise(aif, 0);
  Rows<double> k(frames);
  for (int first = 0; first < frames; first += step) {
    Rows<double> impulses(frames);
    for (int n = first; n < std::min(frames, first + step); ++n) impulses[n].lane[n - first] = 1;
    factorisation.solve(impulses, 0, k);
    for (int i = 0; i < step * frames; ++i)
      columns[first * frames + i] = static_cast<float>(k[i % frames].lane[i / frames]);
  }
  return {frames, frames, [&](int lag, int frame) { return columns[frame * frames + lag]; }};
}

/// A tile's blended AIFs: the arteries' curves times each voxel's weights.
template <class T>
class Blender {
 public:
  Blender(const Scan& scan, const Aifs& aifs) : grid_(scan.grid), aifs_(aifs), weights_(aifs.site_count) {}

  void blend(std::size_t first, Curves<T>& into) {
    weigh(first);
    constexpr int kBlock = 4;
    const int pitch = artery_pitch(into.frames);
    const std::size_t step = lanes<T>();
    for (int n = 0; n < into.frames; n += kBlock) {
      for (std::size_t at = 0; at < kTileVoxels; at += 2 * step) {
        Vector<T> sums[2 * kBlock];
#pragma GCC unroll 8
        for (auto& sum : sums) sum = all(T{0});
        const float* artery = aifs_.curves + n;
        for (const Row<T>& weight : weights_) {
#pragma GCC unroll 8
          for (int i = 0; i < 2 * kBlock; ++i) {
            sums[i] = hn::MulAdd(all(T{artery[i / 2]}), get(weight, at + i % 2 * step), sums[i]);
          }
          artery += pitch;
        }
#pragma GCC unroll 8
        for (int i = 0; i < 2 * kBlock; ++i) {
          const std::size_t lane = at + i % 2 * step;
          if (n + i / 2 < into.frames) put(into.rows[n + i / 2], lane, hn::Div(sums[i], get(share_, lane)));
        }
      }
    }
  }

 private:
  /// `blend_weight` on vectors. Positions are taken from the first voxel, so that float32 resolves them
  /// finely.
  void weigh(std::size_t first) {
    const Point origin = grid_.position(first);
    Row<T> offsets[3];
    for (std::size_t i = 0; i < kTileVoxels; ++i) {
      const Point here = grid_.position(first + i);
      offsets[0].lane[i] = static_cast<T>(here.x - origin.x);
      offsets[1].lane[i] = static_cast<T>(here.y - origin.y);
      offsets[2].lane[i] = static_cast<T>(here.z - origin.z);
    }
    share_ = {};
    for (int i = 0; i < aifs_.site_count; ++i) {
      const auto& [there, share] = aifs_.sites[i];
      const double away[3] = {there.x - origin.x, there.y - origin.y, there.z - origin.z};
      for (std::size_t at = 0; at < kTileVoxels; at += lanes<T>()) {
        Vector<T> square = all(T{0});
#pragma GCC unroll 3
        for (int axis = 0; axis < 3; ++axis) {
          const Vector<T> distance = hn::Sub(get(offsets[axis], at), all(static_cast<T>(away[axis])));
          square = hn::MulAdd(distance, distance, square);
        }
        const Vector<T> exponent = hn::Mul(square, all(static_cast<T>(kExponentPerSquare)));
        const Vector<T> weight = hn::Exp(Tag<T>(), hn::Max(exponent, all(T{kLeastExponent})));
        put(weights_[i], at, weight);
        put(share_, at, hn::MulAdd(weight, all(static_cast<T>(share)), get(share_, at)));
      }
    }
  }

  Grid grid_;
  Aifs aifs_;
  Rows<T> weights_;
  Row<T> share_{};
};

template <class Solver>
class Worker {
  using T = typename Solver::Real;

 public:
  Worker(const Scan& scan, const Aifs& aifs, const auto&... tables)
      : scan_(scan),
        aifs_(aifs),
        solver_(scan.model, tables...),
        blender_(scan, aifs),
        tissue_(scan.model.frames),
        aif_(scan.model.frames) {
    if (aifs.supply == Supply::shared) take_aifs(0, 1);
  }

  void run(std::size_t first, const Maps& maps) {
    const std::size_t count = std::min(kTileVoxels, scan_.voxels - first);
    const std::size_t next = first + count;
    const std::size_t frames = scan_.model.frames;
    tissue_.load(scan_.model.conversion, scan_.curve(first), count);
    prefetcher_.aim(scan_.curve(next),
                    (aifs_.supply == Supply::per_voxel ? aifs_.curves : scan_.signal) + next * frames,
                    std::min(kTileVoxels, scan_.voxels - next) * frames);
    if (!tissue_.all_masked(0, count)) {
      if (aifs_.supply != Supply::shared) take_aifs(first, count);
      solver_.solve(tissue_, peaks_, prefetcher_);
    }
    const Row<T> area = tissue_.area();
    // Copies, which the stores cannot change.
    const Model model = scan_.model;
    const Maps into = maps;
#pragma omp simd
    for (std::size_t i = 0; i < count; ++i) {
      store_voxel(model, into, first + i, tissue_.status.lane[i], peaks_.value.lane[i],
                  static_cast<int>(peaks_.lag.lane[i]), static_cast<float>(area.lane[i] / aif_area_.lane[i]));
    }
  }

 private:
  void take_aifs(std::size_t first, std::size_t count) {
    if (aifs_.supply == Supply::blended) {
      blender_.blend(first, aif_);
    } else {
      load_given(aifs_, first, count, aif_);
    }
    aif_area_ = aif_.area();
    solver_.set_aifs(aif_, prefetcher_);
  }

  const Scan& scan_;
  const Aifs& aifs_;
  Solver solver_;
  Blender<T> blender_;
  Curves<T> tissue_, aif_;
  Row<T> aif_area_{};
  Peaks peaks_{};
  Prefetcher prefetcher_;
};

/// Masked regions cost little, so the runs are handed out as threads come free.
int tiles_per_run(const Scan& scan) {
  const std::size_t tiles_per_thread = scan.voxels / kTileVoxels / omp_get_max_threads();
  return static_cast<int>(std::clamp<std::size_t>(tiles_per_thread / 16, 1, 256));
}

template <class Solver>
void run_tiles(const Scan& scan, const Aifs& aifs, const Maps& maps, const auto&... tables) {
#pragma omp parallel
  {
    Worker<Solver> worker(scan, aifs, tables...);
#pragma omp for schedule(dynamic, tiles_per_run(scan))
    for (std::size_t first = 0; first < scan.voxels; first += kTileVoxels) worker.run(first, maps);
  }
}

void deconvolve(const Scan& scan, const Aifs& aifs, const Maps& maps) {
  if (scan.model.method != Method::ssvd)
    return run_tiles<Spectral>(scan, aifs, maps, DftWeights(scan.model.frames));
  if (aifs.supply != Supply::shared) return run_tiles<Triangular>(scan, aifs, maps);
  run_tiles<Product>(scan, aifs, maps, invert_triangular(scan.model, aifs));
}

void find_tile_traits(const Scan& scan, std::size_t first, Curves<double>& curves, Traits* traits) {
  const std::size_t count = std::min(kTileVoxels, scan.voxels - first);
  curves.load(scan.model.conversion, scan.curve(first), count);
  Row<double> peak = curves.rows[0];
  Row<double> sum{};
  Row<double> positive{};
  Row<double> moment{};
  for (int n = 0; n < curves.frames; ++n) {
    for (std::size_t at = 0; at < kTileVoxels; at += lanes<double>()) {
      const Vector<double> c = get(curves.rows[n], at);
      const Vector<double> above = hn::Max(c, all(0.0));
      put(peak, at, hn::Max(get(peak, at), c));
      put(sum, at, hn::Add(get(sum, at), c));
      put(positive, at, hn::Add(get(positive, at), above));
      put(moment, at, hn::MulAdd(all(static_cast<double>(n)), above, get(moment, at)));
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    traits[first + i] =
        traits_of(curves.status.lane[i], peak.lane[i], sum.lane[i], positive.lane[i], moment.lane[i]);
  }
}

void find_traits(const Scan& scan, Traits* traits) {
#pragma omp parallel
  {
    Curves<double> curves(scan.model.frames);
#pragma omp for schedule(static)
    for (std::size_t first = 0; first < scan.voxels; first += kTileVoxels)
      find_tile_traits(scan, first, curves, traits);
  }
}

}  // namespace
}  // namespace warpmark::perfusion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::perfusion {

HWY_EXPORT(deconvolve);
HWY_EXPORT(find_traits);

void cpu(const Scan& scan, const Aifs& aifs, const Maps& maps) {
  HWY_DYNAMIC_DISPATCH(deconvolve)(scan, aifs, maps);
}

void cpu_traits(const Scan& scan, Traits* traits) { HWY_DYNAMIC_DISPATCH(find_traits)(scan, traits); }

}  // namespace warpmark::perfusion
#endif
