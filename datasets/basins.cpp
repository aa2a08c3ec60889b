#include "datasets/basins.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "datasets/random.hpp"

namespace warpmark::datasets {
namespace {

constexpr double kGravity = 9.8;
constexpr double kOceanSide = 1e5;

/// From -1 to 1: random heights on a lattice of `cells` x `cells`, joined smoothly.
double hills(PlanePoint at, int cells, const RandomField& field) {
  const double x = (at.x / kOceanSide + 0.5) * cells;
  const double y = (at.y / kOceanSide + 0.5) * cells;
  const auto column = static_cast<int>(x);
  const auto row = static_cast<int>(y);
  const auto height = [&](int east, int north) {
    return field.between((row + north) * (cells + 1) + column + east, -1000, 1000) / 1000.0;
  };
  const auto blend = [](double a, double b, double part) {
    return a + (b - a) * part * part * (3 - 2 * part);
  };
  return blend(blend(height(0, 0), height(1, 0), x - column), blend(height(0, 1), height(1, 1), x - column),
               y - row);
}

double ocean_bed(PlanePoint at, std::uint64_t seed) {
  return -550 + 400 * hills(at, 5, {seed, 1}) + 50 * hills(at, 37, {seed, 2});
}

double ocean_stage(PlanePoint at, double /*time*/, std::uint64_t seed) {
  return 4 * hills(at, 7, {seed, 3}) + hills(at, 29, {seed, 4});
}

double flat_bed(PlanePoint /*at*/, std::uint64_t /*seed*/) { return 0; }

constexpr double kReservoir = 10;

double ritter(PlanePoint at, double time, std::uint64_t /*seed*/) {
  const double wave = std::sqrt(kGravity * kReservoir);
  if (at.x <= -wave * time) return kReservoir;
  if (at.x >= 2 * wave * time) return 0;
  return (2 * wave - at.x / time) * (2 * wave - at.x / time) / (9 * kGravity);
}

double stoker(PlanePoint at, double time, std::uint64_t seed) {
  constexpr double kDownstream = 1;
  // The root of 2 (sqrt(10 g) - sqrt(g h)) = (h - 1) sqrt(g (h + 1) / 2h).
  constexpr double kMiddle = 3.961748168;
  const double speed = 2 * (std::sqrt(kGravity * kReservoir) - std::sqrt(kGravity * kMiddle));
  if (at.x >= kMiddle * speed / (kMiddle - kDownstream) * time) return kDownstream;
  return std::max(kMiddle, ritter(at, time, seed));
}

constexpr double kBowlDepth = 0.1;
double squared(PlanePoint at) { return at.x * at.x + at.y * at.y; }
double bowl(PlanePoint at, std::uint64_t /*seed*/) { return kBowlDepth * (squared(at) - 1); }

/// The bowl's rim has a radius of 1, and the first shoreline one of 0.8.
double thacker(PlanePoint at, double time, std::uint64_t /*seed*/) {
  constexpr double kSwing = (1 - 0.8 * 0.8) / (1 + 0.8 * 0.8);
  const double phase = std::sqrt(8 * kGravity * kBowlDepth) * time;
  const double height = std::sqrt(1 - kSwing * kSwing) / (1 - kSwing * std::cos(phase));
  return kBowlDepth * (height - 1 - squared(at) * (height * height - 1));
}

double island(PlanePoint at, std::uint64_t /*seed*/) { return 1.5 * std::exp(-2 * squared(at)) - 1; }
double still(PlanePoint /*at*/, double /*time*/, std::uint64_t /*seed*/) { return 0; }

constexpr std::array kBasins{
    Basin{"ocean", {kOceanSide, kOceanSide}, 1000, 0, 0.025, {0, 0}, ocean_bed, ocean_stage, false},
    Basin{"stoker", {1000, 10}, kReservoir, 20, 0, {100, 0}, flat_bed, stoker},
    Basin{"ritter", {1000, 10}, kReservoir, 20, 0, {100, 0}, flat_bed, ritter},
    Basin{"thacker", {4, 4}, 0.125, 2.243994753, 0, {0, 0}, bowl, thacker},
    Basin{"lake", {4, 4}, 1, 2, 0, {1, 0}, island, still},
};

}  // namespace

std::span<const Basin> basins() { return kBasins; }

}  // namespace warpmark::datasets
