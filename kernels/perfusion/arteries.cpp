#include "kernels/perfusion/arteries.hpp"

#include <functional>
#include <numeric>
#include <optional>

namespace warpmark::perfusion {
namespace {

void offer(Picks& picks, Rank rank) {
  if (rank <= picks.back()) return;
  picks.back() = rank;
  std::ranges::sort(picks, std::greater{});
}

Picks search(const Grid& grid, const Region& region, const Traits* traits) {
  const auto for_each_voxel = [&](auto&& visit) {
    for (std::size_t z = 0; z < region.extent[2]; ++z) {
      for (std::size_t y = 0; y < region.extent[1]; ++y) {
        for (std::size_t x = 0; x < region.extent[0]; ++x) visit(region.voxel(grid, x, y, z));
      }
    }
  };
  std::vector<float> peaks;
  for_each_voxel([&](std::size_t voxel) {
    if (std::isfinite(traits[voxel].peak)) peaks.push_back(traits[voxel].peak);
  });
  Picks best{};
  if (peaks.empty()) return best;
  const auto percentile = peaks.begin() + static_cast<std::ptrdiff_t>(allowed_above(peaks.size()));
  std::ranges::nth_element(peaks, percentile, std::greater{});
  for_each_voxel([&](std::size_t voxel) {
    if (traits[voxel].peak >= *percentile) offer(best, rank_of(voxel, traits[voxel].score));
  });
  return best;
}

/// The best scores of a whole scan nearly always belong to tall peaks. A count confirms that, and spares
/// finding the percentile.
Picks search_everywhere(const Grid& grid, std::span<const Traits> traits) {
  Picks best{};
#pragma omp parallel
  {
    Picks mine{};
#pragma omp for schedule(static) nowait
    for (std::size_t voxel = 0; voxel < traits.size(); ++voxel)
      offer(mine, rank_of(voxel, traits[voxel].score));
#pragma omp critical
    for (const Rank rank : mine) offer(best, rank);
  }
  float lowest = HUGE_VALF;
  for (const Rank rank : best) {
    if (rank != 0) lowest = std::min(lowest, traits[voxel_of(rank)].peak);
  }
  std::size_t unmasked = 0;
  std::size_t above = 0;
#pragma omp parallel for schedule(static) reduction(+ : unmasked, above)
  for (const Traits& voxel : traits) {
    unmasked += static_cast<std::size_t>(voxel.peak > -HUGE_VALF);
    above += static_cast<std::size_t>(voxel.peak > lowest);
  }
  return above <= allowed_above(unmasked) ? best : search(grid, {grid, 0}, traits.data());
}

/// Writes the voxels' mean curve, unless it holds no bolus. The site's share is the curve's own area.
std::optional<Site> average(const Scan& scan, bool smooth, const Picks& picks, std::span<float> row) {
  const auto frames = static_cast<std::size_t>(scan.model.frames);
  const std::span voxels(picks.begin(), std::ranges::find(picks, 0));
  const auto count = static_cast<double>(voxels.size());
  Curve mean({}, std::vector<float>(frames));
  Point centre{};
  for (const Rank rank : voxels) {
    const Curve curve(scan.model.conversion, {scan.curve(voxel_of(rank)), frames});
    for (std::size_t n = 0; n < frames; ++n) mean.values[n] += curve.values[n] / count;
    const auto [x, y, z] = scan.grid.position(voxel_of(rank));
    centre = {centre.x + x / count, centre.y + y / count, centre.z + z / count};
  }
  if (smooth) mean.smooth();
  if (!mean.has_bolus()) return std::nullopt;
  std::ranges::copy(mean.values, row.begin());
  return Site{centre, mean.area()};
}

}  // namespace

void reference_picks(const Scan& scan, Traits* traits, std::span<Picks> picks) {
  reference_traits(scan, traits);
  for (std::size_t i = 0; i < picks.size(); ++i) picks[i] = search(scan.grid, {scan.grid, i}, traits);
}

void cpu_picks(const Scan& scan, Traits* traits, std::span<Picks> picks) {
  cpu_traits(scan, traits);
  picks[0] = search_everywhere(scan.grid, {traits, scan.voxels});
#pragma omp parallel for schedule(dynamic) if (picks.size() > 1)
  for (std::size_t i = 1; i < picks.size(); ++i) picks[i] = search(scan.grid, {scan.grid, i}, traits);
}

bool average_arteries(const Scan& scan, bool smooth, std::span<const Picks> picks, std::span<float> curves,
                      std::span<Site> sites) {
  std::ranges::fill(curves, 0.0F);
  std::ranges::fill(sites, Site{});
  const std::optional<Site> global = average(scan, smooth, picks[0], curves);
  if (!global || sites.empty()) return global.has_value();
  std::size_t found = 0;
  for (const Picks& cube : picks.subspan(1)) {
    const std::span<float> row = curves.subspan((found + 1) * artery_pitch(scan.model.frames));
    if (const std::optional<Site> site = average(scan, smooth, cube, row)) {
      sites[found++] = {site->position, site->share / global->share};
    }
  }
  return found > 0;
}

Status status_of(const Conversion& conversion, std::span<const float> samples) {
  const auto [lowest, highest] = std::ranges::minmax(samples);
  return classify(conversion, lowest, highest, std::ranges::min(samples.first(conversion.baseline)));
}

Curve::Curve(const Conversion& conversion, std::span<const float> samples)
    : status(status_of(conversion, samples)), values(samples.begin(), samples.end()) {
  double rise = 0;
  for (int n = 0; n < conversion.baseline; ++n) rise += values[n] - values[0];
  std::ranges::transform(values, values.begin(),
                         Converter(conversion, values[0], rise / conversion.baseline));
}

void Curve::smooth() {
  const std::vector<double> old = values;
  for (std::size_t n = 1; n + 1 < old.size(); ++n) values[n] = smoothed(old[n - 1], old[n], old[n + 1]);
}

double Curve::area() const {
  return std::accumulate(values.begin(), values.end(), 0.0) - (values.front() + values.back()) / 2;
}

bool Curve::has_bolus() const {
  constexpr double kLeastShare = 1e-3;
  return area() > std::max<double>(kLeastSample, kLeastShare * absolute_sum());
}

double Curve::absolute_sum() const {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double sum, double value) { return sum + std::abs(value); });
}

}  // namespace warpmark::perfusion
