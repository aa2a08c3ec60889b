// An ESRI ASCII raster (`.asc`) with a value in every cell.
#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "datasets/triangle_mesh.hpp"

namespace warpmark::datasets {

struct EsriGrid {
  /// At least 2 each.
  std::size_t columns = 0;
  std::size_t rows = 0;
  /// The header's lower left, and whether it is called a corner and not a centre.
  PlanePoint origin;
  bool names_corner = false;
  PlanePoint spacing;
  /// From the northern row.
  std::vector<double> values;

  /// Bilinear, at a position in cells from the south-western value.
  [[nodiscard]] double at(double east, double north) const;
};

bool is_esri_grid(const std::filesystem::path& path);
EsriGrid read_esri_grid(const std::filesystem::path& path);

}  // namespace warpmark::datasets
