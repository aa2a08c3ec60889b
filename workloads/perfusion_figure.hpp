// What `solve perfusion --plot` shows.
#pragma once

#include <limits>

#include "harness/formats/picture.hpp"
#include "kernels/perfusion/perfusion.hpp"

namespace warpmark::perfusion {

/// The slice with the most voxels that are not masked; of several, the one nearest the middle.
inline std::size_t fullest_slice(const Grid& grid, std::span<const Status> status) {
  const std::size_t slices = grid.extent[2];
  const std::size_t area = grid.voxels() / slices;
  std::vector<std::pair<std::ptrdiff_t, std::ptrdiff_t>> merits;
  merits.reserve(slices);
  for (std::size_t slice = 0; slice < slices; ++slice) {
    merits.emplace_back(std::ranges::count_if(status.subspan(slice * area, area),
                                              [](Status each) { return each < Status::background; }),
                        -std::abs(static_cast<std::ptrdiff_t>(slice - slices / 2)));
  }
  return std::ranges::max_element(merits) - merits.begin();
}

/// `maps` are CBF, CBV, MTT and Tmax. NIfTI's second axis usually points to the front, and so goes up.
inline void draw_maps(const Grid& grid, bool is_nifti, const std::array<std::span<const float>, 4>& maps,
                      std::span<const Status> status, Picture& picture) {
  constexpr std::array kTitles{"Blood flow", "Blood volume", "Mean transit time", "Delay"};
  constexpr std::array kLabels{"CBF (ml/100 ml/min)", "CBV (ml/100 ml)", "MTT (s)", "Tmax (s)"};
  const bool is_list = std::ranges::max(grid.extent) == grid.voxels();
  const std::size_t slice = fullest_slice(grid, status);
  plot::Raster raster{grid.extent[0], grid.extent[1]};
  if (is_nifti) raster.bounds = raster.cell_bounds();
  for (std::size_t i = 0; i < maps.size(); ++i) {
    const auto value = [&](std::size_t voxel) {
      return status[voxel] < Status::background ? maps[i][voxel] : std::numeric_limits<double>::quiet_NaN();
    };
    if (is_list) {
      picture.panel(kTitles[i], "voxel", kLabels[i]).scatter(grid.voxels(), [&](std::size_t voxel) {
        return plot::Point{static_cast<double>(voxel), value(voxel)};
      });
      continue;
    }
    picture.panel(kTitles[i], "x (voxels)", "y (voxels)")
        .image(raster,
               [&](std::size_t x, std::size_t y) {
                 return value((slice * raster.rows + y) * raster.columns + x);
               },
               {.label = kLabels[i], .clips_outliers = true});
  }
  picture.caption = "Masked voxels are blank.";
  if (is_list) return;
  picture.caption += fmt::format(" Slice {} of 0 to {}; colours span its 5th to 95th percentile.", slice,
                                 grid.extent[2] - 1);
}

inline void draw_aif(std::span<const float> curve, double interval, Picture& picture) {
  picture.panel("Arterial input found in the scan", "time (s)", "concentration (arbitrary units)")
      .line(curve.size(), [&](std::size_t frame) {
        return plot::Point{static_cast<double>(frame) * interval, curve[frame]};
      });
}

}  // namespace warpmark::perfusion
