#include "kernels/perfusion/arteries.hpp"

#include <functional>
#include <numeric>
#include <optional>

namespace warpmark::perfusion {
namespace {

constexpr std::size_t kVoxelsPerArtery = 3;

/// Voxels from `first` up to `last` on each axis.
struct Region {
  std::array<std::size_t, 3> first{};
  std::array<std::size_t, 3> last{};
};

std::size_t cube_of(const Grid& grid, std::size_t axis, std::size_t index) {
  return static_cast<std::size_t>(static_cast<double>(index) * grid.spacing[axis] / kCubeSide);
}

/// The index at which each cube along an axis starts, and then the extent.
std::vector<std::size_t> cube_edges(const Grid& grid, std::size_t axis) {
  std::vector<std::size_t> edges{0};
  for (std::size_t i = 1; i < grid.extent[axis]; ++i) {
    if (cube_of(grid, axis, i) != cube_of(grid, axis, i - 1)) edges.push_back(i);
  }
  edges.push_back(grid.extent[axis]);
  return edges;
}

std::vector<Region> cubes_of(const Grid& grid) {
  const std::array edges{cube_edges(grid, 0), cube_edges(grid, 1), cube_edges(grid, 2)};
  std::vector<Region> cubes;
  for (std::size_t z = 1; z < edges[2].size(); ++z) {
    for (std::size_t y = 1; y < edges[1].size(); ++y) {
      for (std::size_t x = 1; x < edges[0].size(); ++x) {
        cubes.push_back(
            {{edges[0][x - 1], edges[1][y - 1], edges[2][z - 1]}, {edges[0][x], edges[1][y], edges[2][z]}});
      }
    }
  }
  return cubes;
}

void for_each_voxel(const Grid& grid, const Region& region, auto&& visit) {
  for (std::size_t z = region.first[2]; z < region.last[2]; ++z) {
    for (std::size_t y = region.first[1]; y < region.last[1]; ++y) {
      const std::size_t row = (z * grid.extent[1] + y) * grid.extent[0];
      for (std::size_t x = region.first[0]; x < region.last[0]; ++x) visit(row + x);
    }
  }
}

/// The best voxels so far, by falling score. Voxels are offered in rising order, so the lowest wins a tie.
class Shortlist {
 public:
  void offer(std::size_t voxel, float score) {
    if (score <= bar_) return;
    entries_.insert(std::ranges::upper_bound(entries_, score, std::greater{}, &Entry::score), {voxel, score});
    if (entries_.size() > kVoxelsPerArtery) entries_.pop_back();
    if (entries_.size() == kVoxelsPerArtery) bar_ = entries_.back().score;
  }

  struct Entry {
    std::size_t voxel;
    float score;
  };
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }

 private:
  std::vector<Entry> entries_;
  float bar_ = 0;
};

/// How many of `unmasked` peaks may exceed one that is at or above their 90th percentile.
std::size_t allowed_above(std::size_t unmasked) { return (unmasked - 1) / 10; }

Shortlist search(const Grid& grid, const Region& region, std::span<const Traits> traits) {
  std::vector<float> peaks;
  for_each_voxel(grid, region, [&](std::size_t voxel) {
    if (std::isfinite(traits[voxel].peak)) peaks.push_back(traits[voxel].peak);
  });
  Shortlist best;
  if (peaks.empty()) return best;
  const auto percentile = peaks.begin() + static_cast<std::ptrdiff_t>(allowed_above(peaks.size()));
  std::ranges::nth_element(peaks, percentile, std::greater{});
  for_each_voxel(grid, region, [&](std::size_t voxel) {
    if (traits[voxel].peak >= *percentile) best.offer(voxel, traits[voxel].score);
  });
  return best;
}

/// The best scores of a whole scan nearly always belong to tall peaks. A count confirms that, and spares
/// finding the percentile.
Shortlist search_everywhere(const Grid& grid, std::span<const Traits> traits) {
  constexpr std::size_t kPiece = std::size_t{1} << 16;
  std::vector<Shortlist> pieces(divide_up(traits.size(), kPiece));
#pragma omp parallel for schedule(static) if (pieces.size() > 1)
  for (std::size_t piece = 0; piece < pieces.size(); ++piece) {
    const std::size_t last = std::min(traits.size(), (piece + 1) * kPiece);
    for (std::size_t voxel = piece * kPiece; voxel < last; ++voxel) {
      pieces[piece].offer(voxel, traits[voxel].score);
    }
  }
  Shortlist best;
  for (const Shortlist& piece : pieces) {
    for (const auto& [voxel, score] : piece.entries()) best.offer(voxel, score);
  }
  if (best.entries().empty()) return best;

  float lowest = HUGE_VALF;
  for (const auto& entry : best.entries()) lowest = std::min(lowest, traits[entry.voxel].peak);
  std::size_t unmasked = 0;
  std::size_t above = 0;
#pragma omp parallel for schedule(static) reduction(+ : unmasked, above) if (pieces.size() > 1)
  for (const Traits& voxel : traits) {
    unmasked += static_cast<std::size_t>(voxel.peak > -HUGE_VALF);
    above += static_cast<std::size_t>(voxel.peak > lowest);
  }
  return above <= allowed_above(unmasked) ? best : search(grid, {.last = grid.extent}, traits);
}

/// Writes the voxels' mean curve. The site's share is the curve's own area; none if that is not positive.
std::optional<Site> average(const Scan& scan, bool smooth, const Shortlist& voxels, std::span<float> mean) {
  const auto frames = static_cast<std::size_t>(scan.model.frames);
  const auto count = static_cast<double>(voxels.entries().size());
  std::vector<double> sum(frames);
  Site site{};
  for (const auto& entry : voxels.entries()) {
    Curve curve(scan.model.conversion, {scan.curve(entry.voxel), frames});
    if (smooth) curve.smooth();
    for (std::size_t n = 0; n < frames; ++n) sum[n] += curve.values[n] / count;
    const auto [x, y, z] = scan.grid.position(entry.voxel);
    site = {{site.position.x + x / count, site.position.y + y / count, site.position.z + z / count},
            site.share + curve.area() / count};
  }
  if (site.share <= 0) return std::nullopt;
  std::ranges::copy(sum, mean.begin());
  return site;
}

}  // namespace

double count_cubes(const Grid& grid) {
  double cubes = 1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    cubes *= static_cast<double>(std::min(grid.extent[axis], cube_of(grid, axis, grid.extent[axis] - 1) + 1));
  }
  return cubes;
}

bool choose_arteries(const Scan& scan, bool smooth, std::span<const Traits> traits, std::span<float> curves,
                     std::span<Site> sites) {
  std::ranges::fill(curves, 0.0F);
  std::ranges::fill(sites, Site{});
  const std::optional<Site> global = average(scan, smooth, search_everywhere(scan.grid, traits), curves);
  if (!global || sites.empty()) return global.has_value();

  const std::vector<Region> cubes = cubes_of(scan.grid);
  std::vector<Shortlist> best(cubes.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t cube = 0; cube < cubes.size(); ++cube) best[cube] = search(scan.grid, cubes[cube], traits);
  std::size_t found = 0;
  for (const Shortlist& voxels : best) {
    const std::span<float> row = curves.subspan((found + 1) * artery_pitch(scan.model.frames));
    if (const std::optional<Site> site = average(scan, smooth, voxels, row)) {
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

double Curve::absolute_sum() const {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double sum, double value) { return sum + std::abs(value); });
}

}  // namespace warpmark::perfusion
