// Brain perfusion by deconvolution. A voxel's concentration c is its arterial input function (AIF) a,
// convolved with an unknown k: flow times the residue function. The maps come from k's peak and c's area.
//
// Curves are stored one after another, time last. Deconvolution takes the frame interval as 1, and
// `store_voxel` applies the units.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "kernels/runtime/portability.hpp"

namespace warpmark::perfusion {

inline constexpr int kLeastFrames = 4;
inline constexpr int kMostFrames = 512;

/// An MR sample or an AIF below this counts as zero, which keeps every ratio within float32.
inline constexpr float kLeastSample = 1e-12F;

enum class Signal : std::uint8_t { concentration, ct, mr };
enum class Method : std::uint8_t { ssvd, csvd, osvd };

/// A voxel from `background` on is masked, and all its maps are zero.
enum class Status : std::uint8_t { valid, no_flow, background, flat, dropout };

struct Conversion {
  Signal signal = Signal::concentration;
  /// Frames before the bolus.
  int baseline = 1;
  float background = 0;
  double echo_time = 1;
};

/// Only stored samples are compared, so every precision masks the same voxels.
WARPMARK_SHARED Status classify(const Conversion& conversion, float lowest, float highest,
                                float lowest_in_baseline) {
  if (conversion.signal != Signal::concentration && lowest_in_baseline <= conversion.background) {
    return Status::background;
  }
  if (lowest == highest) return Status::flat;
  return conversion.signal == Signal::mr && lowest < kLeastSample ? Status::dropout : Status::valid;
}

/// Turns one voxel's samples into concentrations. The baseline's mean is kept as the first sample plus a
/// `rise`, so that a small change of a large signal loses no digits.
template <class Real>
class Converter {
 public:
  WARPMARK_SHARED Converter(const Conversion& conversion, Real first, Real rise)
      : is_mr_(conversion.signal == Signal::mr),
        first_(conversion.signal == Signal::concentration ? 0 : first),
        rise_(conversion.signal == Signal::concentration ? 0 : rise),
        per_level_(is_mr_ ? 1 / (first + rise) : 0),
        rate_(is_mr_ ? -1 / static_cast<Real>(conversion.echo_time) : 0) {}

  WARPMARK_SHARED Real operator()(Real sample) const {
    const Real change = (sample - first_) - rise_;
    if (!is_mr_) return change;
    const Real ratio = sample * per_level_;
#ifdef __CUDA_ARCH__
    if constexpr (std::is_same_v<Real, float>) {
      // The hardware's logarithm has an absolute error, so near a ratio of 1 a series takes over.
      const float s = __fdividef(change * per_level_, ratio + 1);
      const float series = s * (2 + s * s * (2.0F / 3 + s * s * (2.0F / 5 + s * s * (2.0F / 7))));
      return rate_ * (fabsf(s) < 0.15F ? series : __logf(ratio));
    }
#endif
    const Real rounded_away = ratio < 2 ? change * per_level_ - (ratio - 1) : 0;
    return rate_ * (std::log(ratio) + rounded_away);
  }

 private:
  bool is_mr_;
  Real first_, rise_, per_level_, rate_;
};

template <class Real>
WARPMARK_SHARED Real smoothed(Real before, Real sample, Real after) {
  return (before + 4 * sample + after) / 6;
}

struct Model {
  int frames = 0;
  Conversion conversion;
  Method method = Method::csvd;
  /// The share of the largest singular value below which the rest are dropped; for `osvd`, the oscillation
  /// index to get below.
  double threshold = 0;
  float interval = 1;
  float k = 1;

  /// The length of k: the circulant methods pad with as many zeros as there are frames.
  [[nodiscard]] WARPMARK_SHARED int lags() const { return method == Method::ssvd ? frames : 2 * frames; }
  /// `osvd` climbs a ladder of cuts, and the others have one.
  [[nodiscard]] WARPMARK_SHARED int rungs() const { return method == Method::osvd ? 19 : 1; }
  [[nodiscard]] WARPMARK_SHARED double cut(int rung) const {
    return method == Method::osvd ? 0.05 * (rung + 1) : threshold;
  }
  /// The upper half of a padded k holds negative delays.
  [[nodiscard]] WARPMARK_SHARED float delay(int lag) const {
    return interval * static_cast<float>(lag < frames ? lag : lag - 2 * frames);
  }
  [[nodiscard]] WARPMARK_SHARED float flow(float peak) const { return peak * (6000 * k / interval); }
  [[nodiscard]] WARPMARK_SHARED float volume(float area_ratio) const { return 100 * k * area_ratio; }
};

struct Maps {
  float* cbf;
  float* cbv;
  float* mtt;
  float* tmax;
  Status* status;
};

WARPMARK_SHARED float transit_time(float cbf, float cbv) { return cbf > 0 ? 60 * (cbv / cbf) : 0; }

/// `peak` is the maximum of k, at `lag`; `area_ratio` is the area of c over that of a.
WARPMARK_SHARED void store_voxel(const Model& model, const Maps& maps, std::size_t voxel, Status status,
                                 float peak, int lag, float area_ratio) {
  const bool masked = status != Status::valid;
  const float cbf = masked ? 0 : model.flow(peak);
  const float cbv = masked ? 0 : model.volume(area_ratio);
  maps.cbf[voxel] = cbf;
  maps.cbv[voxel] = cbv;
  maps.mtt[voxel] = transit_time(cbf, cbv);
  maps.tmax[voxel] = masked ? 0 : model.delay(lag);
  maps.status[voxel] = masked || cbf > 0 ? status : Status::no_flow;
}

/// Millimetres.
struct Point {
  double x, y, z;
};

/// The first axis varies fastest in memory.
struct Grid {
  std::array<std::size_t, 3> extent{1, 1, 1};
  std::array<double, 3> spacing{1, 1, 1};

  [[nodiscard]] std::size_t voxels() const { return extent[0] * extent[1] * extent[2]; }
  [[nodiscard]] WARPMARK_SHARED Point position(std::size_t voxel) const {
    const std::size_t row = voxel / extent[0];
    const std::size_t slice = row / extent[1];
    return {spacing[0] * static_cast<double>(voxel % extent[0]),
            spacing[1] * static_cast<double>(row % extent[1]), spacing[2] * static_cast<double>(slice)};
  }
};

/// Where an artery was found, and its curve's area as a share of the global AIF's.
struct Site {
  Point position;
  double share;
};

/// In millimetres: the side of the cubes that are searched for arteries, and the sigma of their blend.
inline constexpr double kCubeSide = 24;
/// An artery's weight stops falling at about nine sigma, so that a voxel far from all still has an AIF.
inline constexpr double kLeastExponent = -40;
inline constexpr double kExponentPerSquare = -1 / (2 * kCubeSide * kCubeSide);

template <class Real>
WARPMARK_SHARED Real blend_weight(Real dx, Real dy, Real dz) {
  const Real exponent = (dx * dx + dy * dy + dz * dz) * Real{kExponentPerSquare};
  return std::exp(exponent > Real{kLeastExponent} ? exponent : Real{kLeastExponent});
}

/// Arteries' curves are padded with zeros to a multiple of this many frames.
inline constexpr int kArteryPadding = 32;
WARPMARK_SHARED int artery_pitch(int frames) { return round_up(frames, int{kArteryPadding}); }

enum class Supply : std::uint8_t {
  /// One curve serves every voxel.
  shared,
  per_voxel,
  /// A voxel's AIF is a weighted mean of the arteries' curves.
  blended,
};

struct Aifs {
  Supply supply = Supply::shared;
  const float* curves = nullptr;
  /// These two apply to `curves` unless they are blended.
  Conversion conversion{};
  bool smooth = false;
  const Site* sites = nullptr;
  int site_count = 0;
};

struct Scan {
  Model model;
  Grid grid;
  const float* signal = nullptr;
  std::size_t voxels = 0;

  [[nodiscard]] WARPMARK_SHARED const float* curve(std::size_t voxel) const {
    return signal + voxel * model.frames;
  }
};

void reference(const Scan& scan, const Aifs& aifs, const Maps& maps);
void cpu(const Scan& scan, const Aifs& aifs, const Maps& maps);

}  // namespace warpmark::perfusion
