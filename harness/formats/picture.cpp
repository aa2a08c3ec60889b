#include "harness/formats/picture.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/runtime/portability.hpp"

namespace warpmark::plot {
namespace {

constexpr double kBlank = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// About the width of a page at 300 dots an inch.
constexpr std::size_t kMostPixels = 1920;

bool is_finite(Point point) { return std::isfinite(point.x) && std::isfinite(point.y); }

/// The box around some points.
struct Box {
  Point low{kInfinity, kInfinity};
  Point high{-kInfinity, -kInfinity};

  void add(Point point) {
    if (!is_finite(point)) return;
    low = {std::min(low.x, point.x), std::min(low.y, point.y)};
    high = {std::max(high.x, point.x), std::max(high.y, point.y)};
  }

  /// Where a point lies if the box is cut into so many cells.
  [[nodiscard]] Point in_cells(Point point, std::size_t columns, std::size_t rows) const {
    return {high.x > low.x ? (point.x - low.x) / (high.x - low.x) * static_cast<double>(columns) : 0,
            high.y > low.y ? (point.y - low.y) / (high.y - low.y) * static_cast<double>(rows) : 0};
  }
};

std::size_t cell_of(double place, std::size_t cells) {
  return place > 0 ? static_cast<std::size_t>(std::min(place, static_cast<double>(cells - 1))) : 0;
}

Bounds bounds_of(const Raster& raster) { return raster.bounds.value_or(raster.cell_bounds()); }

Json as_json(const Bounds& bounds) { return {bounds.first_x, bounds.last_x, bounds.first_y, bounds.last_y}; }

Json as_json(const ColourScale& scale) {
  constexpr std::array kPalettes{"sequential", "grey", "diverging", "cyclic"};
  return {{"label", scale.label},
          {"palette", kPalettes.at(static_cast<std::size_t>(scale.palette))},
          {"low", or_null(scale.low)},
          {"high", or_null(scale.high)},
          {"clips_outliers", scale.clips_outliers}};
}

Json as_json(const Stroke& stroke, const Json& points) {
  return {{"label", stroke.label},
          {"colour", or_null(stroke.colour)},
          {"is_dashed", stroke.is_dashed},
          {"points", points}};
}

/// One axis of a raster, cut into at most `kMostPixels` parts.
struct Shrinking {
  explicit Shrinking(std::size_t length) : cells(length), parts(std::min(length, kMostPixels)) {}
  [[nodiscard]] std::size_t start(std::size_t part) const { return part * cells / parts; }

  std::size_t cells;
  std::size_t parts;
};

/// Each pixel is the mean of up to `samples` by `samples` of the cells that it covers.
template <std::size_t kChannels>
std::vector<double> shrink(const Shrinking& across, const Shrinking& down, std::size_t samples,
                           const auto& cell) {
  const std::size_t column_step = divide_up(divide_up(across.cells, kMostPixels), samples);
  const std::size_t row_step = divide_up(divide_up(down.cells, kMostPixels), samples);
  std::vector<double> pixels;
  for (std::size_t pixel = 0; pixel < across.parts * down.parts; ++pixel) {
    const std::size_t x = pixel % across.parts;
    const std::size_t y = pixel / across.parts;
    std::array<double, kChannels> sums{};
    double count = 0;
    for (std::size_t row = down.start(y); row < down.start(y + 1); row += row_step) {
      for (std::size_t column = across.start(x); column < across.start(x + 1); column += column_step) {
        const std::array<double, kChannels> values{cell(column, row)};
        if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) continue;
        std::ranges::transform(sums, values, sums.begin(), std::plus());
        ++count;
      }
    }
    for (const double sum : sums) pixels.push_back(count > 0 ? sum / count : kBlank);
  }
  return pixels;
}

/// Gives `value` to the pixels whose centres lie in a triangle. The corners are in pixels.
void paint(const Panel::Triangle& corners, double value, const Raster& raster, std::span<double> pixels) {
  Box box;
  for (const Point corner : corners) box.add(corner);
  const auto side = [&](std::size_t edge, Point point) {
    const Point from = corners[edge];
    const Point to = corners[(edge + 1) % 3];
    return (to.x - from.x) * (point.y - from.y) - (to.y - from.y) * (point.x - from.x);
  };
  // The slack closes the cracks that rounding would open along shared edges.
  constexpr double kSlack = 1e-9;
  for (std::size_t row = cell_of(box.low.y, raster.rows); row <= cell_of(box.high.y, raster.rows); ++row) {
    for (std::size_t column = cell_of(box.low.x, raster.columns);
         column <= cell_of(box.high.x, raster.columns); ++column) {
      const Point centre{static_cast<double>(column) + 0.5, static_cast<double>(row) + 0.5};
      const auto [least, most] = std::minmax({side(0, centre), side(1, centre), side(2, centre)});
      if (least >= -kSlack || most <= kSlack) pixels[row * raster.columns + column] = value;
    }
  }
}

}  // namespace

Json Panel::store(std::span<const double> values, const Json& shape) {
  Json place = {{"first", numbers_.size()}, {"shape", shape}};
  numbers_.insert(numbers_.end(), values.begin(), values.end());
  return place;
}

Json Panel::store(const std::vector<Point>& points) {
  std::vector<double> pairs;
  for (const Point point : points) pairs.insert(pairs.end(), {point.x, point.y});
  return store(pairs, {points.size(), 2});
}

Panel& Panel::add(const char* kind, Json layer) {
  layer["kind"] = kind;
  description_["layers"].push_back(std::move(layer));
  return *this;
}

Panel& Panel::add_image(const char* kind, const Raster& raster, const Json& values, Json layer) {
  if (raster.columns == 0 || raster.rows == 0) return *this;
  layer["values"] = values;
  layer["bounds"] = as_json(bounds_of(raster));
  layer["points_down"] = !raster.bounds;
  return add(kind, std::move(layer));
}

constexpr std::size_t kMostSamples = 4;

Panel& Panel::image(const Raster& raster, const AtCell<double>& value, const ColourScale& scale) {
  const Shrinking across(raster.columns);
  const Shrinking down(raster.rows);
  // The mean of two angles either side of the seam is their opposite.
  const std::size_t samples = scale.palette == Palette::cyclic ? 1 : kMostSamples;
  return add_image("image", raster,
                   store(shrink<1>(across, down, samples, value), {down.parts, across.parts}),
                   as_json(scale));
}

Panel& Panel::rgb(const Raster& raster, const AtCell<Colour>& colour) {
  const Shrinking across(raster.columns);
  const Shrinking down(raster.rows);
  return add_image("rgb", raster,
                   store(shrink<3>(across, down, kMostSamples, colour), {down.parts, across.parts, 3}), {});
}

Panel& Panel::mesh(std::size_t triangles, const AtIndex<Triangle>& corners, const AtIndex<double>& value,
                   const ColourScale& scale) {
  Box box;
  for (std::size_t i = 0; i < triangles; ++i) {
    for (const Point corner : corners(i)) box.add(corner);
  }
  const Point size{box.high.x - box.low.x, box.high.y - box.low.y};
  if (size.x <= 0 || size.y <= 0) return *this;
  const auto pixels_for = [&](double length) {
    return 1 + cell_of(length / std::max(size.x, size.y) * kMostPixels, kMostPixels);
  };
  const Raster raster{pixels_for(size.x), pixels_for(size.y),
                      Bounds{box.low.x, box.high.x, box.low.y, box.high.y}};
  std::vector<double> pixels(raster.columns * raster.rows, kBlank);
  for (std::size_t i = 0; i < triangles; ++i) {
    Triangle triangle = corners(i);
    if (!std::ranges::all_of(triangle, is_finite)) continue;
    for (Point& corner : triangle) corner = box.in_cells(corner, raster.columns, raster.rows);
    paint(triangle, value(i), raster, pixels);
  }
  return add_image("image", raster, store(pixels, {raster.rows, raster.columns}), as_json(scale));
}

Panel& Panel::arrows(const Raster& raster, const AtCell<Point>& vector, const std::string& unit) {
  constexpr std::size_t kMostInLine = 60;
  const std::size_t step = divide_up(std::max(raster.columns, raster.rows), kMostInLine);
  const Bounds bounds = bounds_of(raster);
  const Point cell{(bounds.last_x - bounds.first_x) / static_cast<double>(raster.columns),
                   (bounds.last_y - bounds.first_y) / static_cast<double>(raster.rows)};
  std::vector<Point> tails;
  std::vector<Point> vectors;
  for (std::size_t row = std::min(step, raster.rows) / 2; row < raster.rows; row += step) {
    for (std::size_t column = std::min(step, raster.columns) / 2; column < raster.columns; column += step) {
      const Point arrow = vector(column, row);
      if (!is_finite(arrow)) continue;
      tails.push_back({bounds.first_x + (static_cast<double>(column) + 0.5) * cell.x,
                       bounds.first_y + (static_cast<double>(row) + 0.5) * cell.y});
      vectors.push_back(arrow);
    }
  }
  if (tails.empty()) return *this;
  return add("arrows", {{"points", store(tails)},
                        {"vectors", store(vectors)},
                        {"spacing", static_cast<double>(step) * std::abs(cell.x)},
                        {"unit", unit}});
}

Panel& Panel::line(std::size_t count, const AtIndex<Point>& point, const Stroke& stroke) {
  // A run of points narrower than a pixel keeps its ends and its extremes, so no peak is lost.
  const std::size_t run = divide_up(count, kMostPixels);
  std::vector<Point> kept;
  for (std::size_t first = 0; first < count; first += run) {
    const std::size_t last = std::min(first + run, count) - 1;
    std::array chosen{first, first, first, last};
    double lowest = kInfinity;
    double highest = -kInfinity;
    for (std::size_t i = first; i <= last; ++i) {
      const double y = point(i).y;
      if (y < lowest) std::tie(lowest, chosen[1]) = std::pair(y, i);
      if (y > highest) std::tie(highest, chosen[2]) = std::pair(y, i);
    }
    if (chosen[1] > chosen[2]) std::swap(chosen[1], chosen[2]);
    std::transform(chosen.begin(), std::ranges::unique(chosen).begin(), std::back_inserter(kept),
                   std::cref(point));
  }
  return add("line", as_json(stroke, store(kept)));
}

Panel& Panel::scatter(std::size_t count, const AtIndex<Point>& point, const Stroke& stroke) {
  // A point that another would hide is dropped, so every outlier stays.
  constexpr std::size_t kCells = 640;
  Box box;
  for (std::size_t i = 0; i < count; ++i) box.add(point(i));
  std::vector<bool> is_taken(kCells * kCells);
  std::vector<Point> kept;
  for (std::size_t i = 0; i < count; ++i) {
    const Point each = point(i);
    if (!is_finite(each)) continue;
    const Point place = box.in_cells(each, kCells, kCells);
    auto taken = is_taken[cell_of(place.y, kCells) * kCells + cell_of(place.x, kCells)];
    if (!taken) kept.push_back(each);
    taken = true;
  }
  return add("scatter", as_json(stroke, store(kept)));
}

Panel& Panel::markers(const std::vector<Marker>& markers) {
  std::vector<Point> points;
  std::vector<std::string> labels;
  for (const Marker& marker : markers) {
    points.push_back({marker.x, marker.y});
    labels.push_back(marker.label);
  }
  return add("markers", {{"points", store(points)}, {"labels", labels}});
}

Panel& Panel::limits(const Bounds& bounds) {
  description_["limits"] = as_json(bounds);
  return *this;
}

}  // namespace warpmark::plot

namespace warpmark {

plot::Panel& Picture::panel(const std::string& title, const std::string& x_label,
                            const std::string& y_label) {
  return panels_.emplace_back(
      Json{{"title", title}, {"x_label", x_label}, {"y_label", y_label}, {"layers", Json::array()}},
      numbers_);
}

Json Picture::description() const {
  Json panels = Json::array();
  for (const plot::Panel& each : panels_) panels.push_back(each.description());
  return {{"title", title}, {"caption", caption}, {"columns", columns}, {"panels", panels}};
}

}  // namespace warpmark
