// A list of named points, such as gauges: rows of `x y`, `name x y` or `x y name`, or any columns under a
// header that names x (or easting) and y (or northing).
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "datasets/triangle_mesh.hpp"

namespace warpmark::datasets {

struct Place {
  /// By default its row, from 1.
  std::string name;
  PlanePoint point;
};

/// `objection` says what is wrong with a place, if anything; that is then thrown with its line.
std::vector<Place> read_places(const std::filesystem::path& path,
                               const std::function<std::optional<std::string>(const Place&)>& objection);

}  // namespace warpmark::datasets
