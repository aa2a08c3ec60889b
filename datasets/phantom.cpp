// Curves come from small tables of integers. The only float products that feed a sum are by powers of two, so
// fused multiply-adds cannot change a bit.
#include "datasets/phantom.hpp"

#include <algorithm>
#include <vector>

#include "datasets/random.hpp"

namespace warpmark::datasets {
namespace {

constexpr std::size_t kDelays = 16;
constexpr std::size_t kDispersions = 8;
constexpr std::size_t kTransits = 16;
/// Concentrations are whole multiples of this until they are written.
constexpr float kUnit = 0x1p-16F;
constexpr double kArterialPeak = 64;

using Shape = std::vector<std::int64_t>;

/// A compartment that holds back `kept` 256ths of its content each frame.
Shape washed_out(Shape curve, std::int64_t kept) {
  for (std::size_t n = 1; n < curve.size(); ++n) curve[n] += curve[n - 1] * kept / 256;
  return curve;
}

/// Four compartments in a row give a gamma variate. A delay in quarter frames splits the bolus between two.
Shape arterial_shape(int frames, std::size_t delay, std::size_t dispersion) {
  const auto pace = static_cast<std::size_t>(std::min(frames, 64));
  const std::size_t quarters = delay * pace / 64;
  const std::size_t onset = Phantom::baseline(frames) + quarters / 4;
  Shape curve(frames);
  curve[onset] = static_cast<std::int64_t>(4 - quarters % 4) << 20;
  curve[onset + 1] = static_cast<std::int64_t>(quarters % 4) << 20;
  for (int stage = 0; stage < 4; ++stage) {
    curve = washed_out(curve, static_cast<std::int64_t>((96 + 5 * dispersion) * pace / 64));
  }
  // A tenth comes round again, and all are scaled to one area.
  const Shape first_pass = curve;
  for (std::size_t n = pace / 3; n < curve.size(); ++n) curve[n] += first_pass[n - pace / 3] / 10;
  std::int64_t area = 0;
  for (const std::int64_t value : curve) area += value;
  for (std::int64_t& value : curve)
    value = value * static_cast<std::int64_t>(5 * kArterialPeak / kUnit) / area;
  return curve;
}

class Painter {
 public:
  Painter(const Phantom& phantom, std::uint64_t stream) : phantom_(phantom), noise_(phantom.seed, stream) {
    for (std::size_t i = 0; i < kDelays * kDispersions; ++i) {
      arteries_.push_back(arterial_shape(phantom.frames, i / kDispersions, i % kDispersions));
    }
  }

  [[nodiscard]] const std::vector<Shape>& arteries() const { return arteries_; }

  [[nodiscard]] std::size_t territory(std::size_t voxel) const {
    const auto [width, height, slices] = phantom_.extent;
    return voxel % width * kDelays / width * kDispersions + voxel / width % height * kDispersions / height;
  }

  /// Writes shape * gain / 2^16, with triangular noise of up to 255 * `noise` units.
  void paint(const Shape& shape, std::int64_t gain, std::int64_t noise, std::size_t voxel,
             float* curve) const {
    std::uint64_t bits = 0;
    for (std::size_t n = 0; n < shape.size(); ++n, bits >>= 16) {
      if (n % 4 == 0) bits = noise_.bits(voxel * shape.size() + n);
      const auto jitter = static_cast<std::int64_t>((bits & 255) + (bits >> 8 & 255)) - 255;
      curve[n] = static_cast<float>((shape[n] * gain >> 16) + jitter * noise) * kUnit;
    }
    if (phantom_.contrast == Contrast::concentration) return;
    const auto level = static_cast<float>(32 + voxel % 17);
    for (std::size_t n = 0; n < shape.size(); ++n) {
      curve[n] =
          phantom_.contrast == Contrast::ct ? level + 4 * curve[n] : 16 * level * attenuation(curve[n]);
    }
  }

 private:
  /// Close to exp(-c / 32), by squaring.
  static float attenuation(float concentration) {
    float factor = 1 - concentration * 0x1p-10F;
    for (int i = 0; i < 5; ++i) factor *= factor;
    return factor;
  }

  const Phantom& phantom_;
  RandomField noise_;
  std::vector<Shape> arteries_;
};

constexpr std::int64_t kWholeGain = 1 << 16;
constexpr std::int64_t kNoise = 64;

}  // namespace

void Phantom::fill_tissue(std::span<float> curves) const {
  const Painter painter(*this, 0);
  std::vector<Shape> tissues;
  for (const Shape& artery : painter.arteries()) {
    for (std::size_t transit = 0; transit < kTransits; ++transit) {
      tissues.push_back(washed_out(artery, static_cast<std::int64_t>(170 + 4 * transit)));
    }
  }
  const RandomField kinds(seed, 1);
  const RandomField flows(seed, 2);
  const std::size_t length = frames;
#pragma omp parallel for schedule(static)
  for (std::size_t voxel = 0; voxel < curves.size() / length; ++voxel) {
    float* curve = &curves[voxel * length];
    const std::size_t territory = painter.territory(voxel);
    const std::size_t kind = kinds.between(voxel, 0, 1023);
    if (kind == 0) {
      std::fill_n(curve, length, 0.0F);
    } else if (kind <= 16) {
      painter.paint(painter.arteries()[territory], flows.between(voxel, kWholeGain / 2, kWholeGain), kNoise,
                    voxel, curve);
    } else {
      // At a frame a second, CBF is from 10 to 80.
      painter.paint(tissues[territory * kTransits + kind % kTransits], flows.between(voxel, 109, 874),
                    kNoise / 4, voxel, curve);
    }
  }
}

void Phantom::fill_local_aifs(std::span<float> curves) const {
  const Painter painter(*this, 3);
  const std::size_t length = frames;
#pragma omp parallel for schedule(static)
  for (std::size_t voxel = 0; voxel < curves.size() / length; ++voxel) {
    painter.paint(painter.arteries()[painter.territory(voxel)], kWholeGain, kNoise, voxel,
                  &curves[voxel * length]);
  }
}

void Phantom::fill_global_aif(std::span<float> curve) const {
  const Painter painter(*this, 4);
  painter.paint(painter.arteries().front(), kWholeGain, kNoise, 0, curve.data());
}

}  // namespace warpmark::datasets
