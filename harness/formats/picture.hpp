// What `solve --plot` shows: panels of images, meshes, arrows, lines and points. `plots/picture.py` draws it.
//
//   picture.panel("Density", "x (cm)", "y (cm)")
//       .image({columns, rows, plot::Bounds{0, 10, 0, 2}}, density_at, {.label = "density (g/cm³)"})
//       .markers({{5, 1, "probe"}});
//
// Pass all of the data, however large: each call reduces it to what a page can show, and keeps no reference.
// Text is shown as typed, and labels carry their units.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/json.hpp"

namespace warpmark::plot {

struct Point {
  double x = 0;
  double y = 0;
};

/// The outer edges of a grid. Column 0 lies at `first_x` and row 0 at `first_y`.
struct Bounds {
  double first_x = 0;
  double last_x = 1;
  double first_y = 0;
  double last_y = 1;
};

struct Raster {
  std::size_t columns = 0;
  std::size_t rows = 0;
  /// With bounds, y points up. Without, the axes count pixels and row 0 is at the top.
  std::optional<Bounds> bounds{};

  /// The bounds that put each cell's centre at its column and row.
  [[nodiscard]] Bounds cell_bounds() const {
    return {-0.5, static_cast<double>(columns) - 0.5, -0.5, static_cast<double>(rows) - 0.5};
  }
};

/// `diverging` is centred on zero by default. `cyclic` is for angles, and needs `low` and `high`.
enum class Palette : std::uint8_t { sequential, grey, diverging, cyclic };

struct ColourScale {
  /// Of the bar. There is none without it.
  std::string label{};
  Palette palette = Palette::sequential;
  /// By default the least and the greatest value.
  std::optional<double> low{};
  std::optional<double> high{};
  /// Makes those defaults the 5th and 95th percentiles.
  bool clips_outliers = false;
};

struct Stroke {
  /// In the legend, if it is not empty.
  std::string label{};
  /// A position in the palette, where -1 is black. By default each line or scatter takes the next one.
  std::optional<int> colour{};
  bool is_dashed = false;
};

struct Marker {
  double x = 0;
  double y = 0;
  std::string label;
};

/// Layers are drawn in the order of the calls. A value that is not finite is left blank.
class Panel {
 public:
  template <class T>
  using AtCell = std::function<T(std::size_t column, std::size_t row)>;
  template <class T>
  using AtIndex = std::function<T(std::size_t index)>;
  using Triangle = std::array<Point, 3>;
  /// Red, green and blue, from 0 to 1.
  using Colour = std::array<double, 3>;

  Panel(Json heading, std::vector<double>& numbers) : description_(std::move(heading)), numbers_(numbers) {}

  // The first of these sets the axes, with x and y to one scale unless the panel would be a sliver.
  Panel& image(const Raster& raster, const AtCell<double>& value, const ColourScale& scale);
  Panel& rgb(const Raster& raster, const AtCell<Colour>& colour);
  /// One value for each triangle.
  Panel& mesh(std::size_t triangles, const AtIndex<Triangle>& corners, const AtIndex<double>& value,
              const ColourScale& scale);

  /// Over an image: an arrow from each cell's centre, along the axes. A key gives their scale in `unit`.
  Panel& arrows(const Raster& raster, const AtCell<Point>& vector, const std::string& unit);

  Panel& line(std::size_t count, const AtIndex<Point>& point, const Stroke& stroke = {});
  Panel& scatter(std::size_t count, const AtIndex<Point>& point, const Stroke& stroke = {});
  Panel& markers(const std::vector<Marker>& markers);

  /// By default the axes fit the data. `first_y` is at the bottom.
  Panel& limits(const Bounds& bounds);

  [[nodiscard]] const Json& description() const { return description_; }

 private:
  Json store(std::span<const double> values, const Json& shape);
  Json store(const std::vector<Point>& points);
  Panel& add(const char* kind, Json layer);
  Panel& add_image(const char* kind, const Raster& raster, const Json& values, Json layer);

  Json description_;
  std::vector<double>& numbers_;
};

}  // namespace warpmark::plot

namespace warpmark {

class Picture {
 public:
  Picture() = default;
  Picture(const Picture&) = delete;
  Picture& operator=(const Picture&) = delete;

  /// Panels fill the page row by row. The reference stays valid.
  plot::Panel& panel(const std::string& title, const std::string& x_label, const std::string& y_label);

  /// Arrays in it are positions in `numbers`.
  [[nodiscard]] Json description() const;
  [[nodiscard]] std::span<const double> numbers() const { return numbers_; }

  /// Above the panels; none by default.
  std::string title;
  /// Below them. `solve` adds the problem and the variant.
  std::string caption;
  /// Panels in a row. By default, as many as suit their shapes. A short last row spreads over the width.
  int columns = 0;

 private:
  std::deque<plot::Panel> panels_;
  std::vector<double> numbers_;
};

}  // namespace warpmark
