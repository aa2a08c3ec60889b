// `csvd` and `osvd` on a tile, by the transform of folded_dft.hpp.
#if defined(WARPMARK_PERFUSION_SPECTRAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPMARK_PERFUSION_SPECTRAL_INL
#undef WARPMARK_PERFUSION_SPECTRAL_INL
#else
#define WARPMARK_PERFUSION_SPECTRAL_INL
#endif

#include <numbers>

#include "kernels/perfusion/curves-inl.hpp"
#include "kernels/perfusion/folded_dft.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmark::perfusion::HWY_NAMESPACE {

/// By part.
struct DftWeights {
  explicit DftWeights(int frames) {
    std::vector<double> cosines(4 * frames);
    for (int phase = 0; phase < 4 * frames; ++phase)
      cosines[phase] = std::cos(std::numbers::pi * phase / (2 * frames));
    const auto value = [&](Wave weight) { return weight.amplitude * cosines[weight.phase]; };
    for (int part = 0; part < 2; ++part) {
      forward[part] = Weights(frames + 1, divide_up(frames, 2), [&](int bin, int frame) {
        return static_cast<float>(value(forward_wave(frames, part, bin, frame)));
      });
      inverse[part] = Weights(frames + 1, frames + 1, [&](int lag, int bin) {
        return static_cast<float>(value(inverse_wave(frames, part, bin, lag)) / (2 * frames));
      });
    }
  }

  Weights forward[2];
  Weights inverse[2];
};

class Spectral {
 public:
  using Real = float;

  Spectral(const Model& model, const DftWeights& weights)
      : model_(model), weights_(weights), half_(divide_up(model.frames, 2)), strength_(model.frames + 1) {
    for (Parts* parts : {&folded_, &gain_, &ratio_, &sums_}) {
      parts->fill(Rows<float>(round_up(model.frames + 1, kRowBlock)));
    }
  }

  /// Finds one over each bin of the AIFs, and its power as a share of the strongest.
  void set_aifs(const Curves<float>& aifs, Prefetcher& prefetcher) {
    const int bins = model_.frames + 1;
    transform(aifs, bins, gain_, prefetcher);
    for (std::size_t at = 0; at < kTileVoxels; at += lanes<float>()) {
      const Vector<float> scale = aifs.normaliser(at);
      Vector<float> strongest = all(0.0F);
      for (int bin = 0; bin < bins; ++bin) {
        const Vector<float> real = hn::Mul(get(gain_[0][bin], at), scale);
        const Vector<float> imaginary = hn::Mul(get(gain_[1][bin], at), scale);
        const Vector<float> power = hn::MulAdd(real, real, hn::MulAdd(imaginary, imaginary, all(0x1p-60F)));
        const Vector<float> weight = hn::Div(scale, power);
        put(gain_[0][bin], at, hn::Mul(real, weight));
        put(gain_[1][bin], at, hn::Mul(imaginary, weight));
        put(strength_[bin], at, power);
        strongest = hn::Max(strongest, power);
      }
      put(strongest_, at, strongest);
    }
    first_bins_ = count_bins(0, bins);
  }

  void solve(const Curves<float>& tissue, Peaks& peaks, Prefetcher& prefetcher) {
    int bins = first_bins_;
    transform(tissue, bins, ratio_, prefetcher);
    divide(bins);
    if (model_.method == Method::csvd) {
      transform_back(0, bins, prefetcher);
      return find_peaks(peaks);
    }
    Row<Status> open = tissue.status;
    for (int rung = 0; rung < model_.rungs() && std::ranges::count(open.lane, Status::valid) > 0; ++rung) {
      bins = count_bins(rung, bins);
      transform_back(rung, bins, prefetcher);
      Peaks found;
      find_peaks(found);
      const Row<float> bends = sum_bends();
      for (std::size_t i = 0; i < kTileVoxels; ++i) {
        if (open.lane[i] != Status::valid) continue;
        peaks.value.lane[i] = found.value.lane[i];
        peaks.lag.lane[i] = found.lag.lane[i];
        if (bends.lane[i] < model_.threshold * model_.lags() * found.value.lane[i])
          open.lane[i] = Status::flat;
      }
    }
  }

 private:
  using Parts = std::array<Rows<float>, 2>;

  void transform(const Curves<float>& curves, int bins, Parts& spectrum, Prefetcher& prefetcher) {
    for (int n = 0; n < half_; ++n) {
      const int mirror = model_.frames - 1 - n;
      for (std::size_t at = 0; at < kTileVoxels; at += lanes<float>()) {
        const Vector<float> front = get(curves.rows[n], at);
        const Vector<float> back = mirror == n ? all(0.0F) : get(curves.rows[mirror], at);
        put(folded_[0][n], at, hn::Add(front, back));
        put(folded_[1][n], at, hn::Sub(front, back));
      }
    }
    for (int part = 0; part < 2; ++part) {
      multiply(weights_.forward[part], bins, half_, folded_[part].data(), spectrum[part].data(), prefetcher);
    }
  }

  [[nodiscard]] hn::Mask<Tag<float>> is_kept(int rung, int bin, std::size_t at) const {
    const auto squared_cut = static_cast<float>(model_.cut(rung) * model_.cut(rung));
    return hn::Ge(get(strength_[bin], at), hn::Mul(get(strongest_, at), all(squared_cut)));
  }

  /// How many of the first `bins` it takes to hold all that are kept.
  [[nodiscard]] int count_bins(int rung, int bins) const {
    for (; bins > 1; --bins) {
      for (std::size_t at = 0; at < kTileVoxels; at += lanes<float>()) {
        if (!hn::AllFalse(Tag<float>(), is_kept(rung, bins - 1, at))) return bins;
      }
    }
    return 1;
  }

  void divide(int bins) {
    for (int bin = 0; bin < bins; ++bin) {
      for (std::size_t at = 0; at < kTileVoxels; at += lanes<float>()) {
        const Vector<float> c[2] = {get(ratio_[0][bin], at), get(ratio_[1][bin], at)};
        const Vector<float> gain[2] = {get(gain_[0][bin], at), get(gain_[1][bin], at)};
        put(ratio_[0][bin], at, hn::MulAdd(c[0], gain[0], hn::Mul(c[1], gain[1])));
        put(ratio_[1][bin], at, hn::MulSub(c[1], gain[0], hn::Mul(c[0], gain[1])));
      }
    }
  }

  /// Cuts only rise, so the ratios that one drops are not needed again.
  void transform_back(int rung, int bins, Prefetcher& prefetcher) {
    for (int part = 0; part < 2; ++part) {
      for (int bin = 0; bin < bins; ++bin) {
        for (std::size_t at = 0; at < kTileVoxels; at += lanes<float>()) {
          put(ratio_[part][bin], at, hn::IfThenElseZero(is_kept(rung, bin, at), get(ratio_[part][bin], at)));
        }
      }
      multiply(weights_.inverse[part], model_.frames + 1, bins, ratio_[part].data(), sums_[part].data(),
               prefetcher);
    }
  }

  [[nodiscard]] HWY_INLINE Vector<float> k(int lag, std::size_t at) const {
    if (lag <= model_.frames) return hn::Sub(get(sums_[0][lag], at), get(sums_[1][lag], at));
    const int mirror = 2 * model_.frames - lag;
    return hn::Add(get(sums_[0][mirror], at), get(sums_[1][mirror], at));
  }

  void find_peaks(Peaks& peaks) const {
    const int frames = model_.frames;
    for (std::size_t at = 0; at < kTileVoxels; at += lanes<float>()) {
      RunningPeak lower{k(0, at), all(0.0F)};
      RunningPeak upper{k(frames, at), all(static_cast<float>(frames))};
      for (int lag = 1; lag < frames; ++lag) {
        lower.offer(k(lag, at), lag);
        upper.offer(k(frames + lag, at), frames + lag);
      }
      put(peaks.lag, at, hn::IfThenElse(hn::Gt(upper.value, lower.value), upper.lag, lower.lag));
      put(peaks.value, at, hn::Max(upper.value, lower.value));
    }
  }

  [[nodiscard]] Row<float> sum_bends() const {
    Row<float> bends;
    for (std::size_t at = 0; at < kTileVoxels; at += lanes<float>()) {
      Vector<float> sum = all(0.0F);
      Vector<float> previous = k(1, at);
      Vector<float> slope = hn::Sub(previous, k(0, at));
      for (int lag = 2; lag < 2 * model_.frames; ++lag) {
        const Vector<float> next = k(lag, at);
        const Vector<float> next_slope = hn::Sub(next, previous);
        sum = hn::Add(sum, hn::Abs(hn::Sub(next_slope, slope)));
        previous = next;
        slope = next_slope;
      }
      put(bends, at, sum);
    }
    return bends;
  }

  Model model_;
  const DftWeights& weights_;
  int half_;
  int first_bins_ = 0;
  Parts folded_, gain_, ratio_, sums_;
  Rows<float> strength_;
  Row<float> strongest_{};
};

}  // namespace warpmark::perfusion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
