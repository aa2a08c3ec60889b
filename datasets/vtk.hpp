// Writes binary legacy VTK files (`.vtk`), which ParaView, VisIt and meshio read.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

namespace warpmark::datasets {

/// A number for each cell or point, given as `value(index)`. It is asked for in order, a block at a time.
class VtkValues {
 public:
  VtkValues(std::invocable<std::size_t> auto value)  // NOLINT(google-explicit-constructor)
      : fill_([value](std::size_t first, std::span<double> block) {
          for (std::size_t i = 0; i < block.size(); ++i) block[i] = static_cast<double>(value(first + i));
        }) {}

  void fill(std::size_t first, std::span<double> block) const { fill_(first, block); }

 private:
  std::function<void(std::size_t, std::span<double>)> fill_;
};

struct VtkField {
  /// One word.
  std::string_view name;
  /// One makes a scalar. Two or three make a vector, whose missing z is zero.
  std::vector<VtkValues> components;
};

struct VtkFrame {
  double time = 0;
  std::vector<VtkField> cell_data{};
  std::vector<VtkField> point_data{};
};

/// Uniform rectangles. Cells and points are numbered along x first, from the origin.
struct VtkGrid {
  std::array<std::size_t, 2> cells{};
  std::array<double, 2> origin{};
  std::array<double, 2> spacing{};
};

struct VtkTriangles {
  std::size_t points = 0;
  /// x, y and perhaps z.
  std::vector<VtkValues> coordinates;
  std::size_t triangles = 0;
  /// The point at corner `index % 3` of triangle `index / 3`.
  VtkValues corners;
};

/// Takes the file's bytes in order.
using VtkSink = std::function<void(std::string_view)>;

void write_vtk(const VtkSink& sink, const VtkGrid& grid, const VtkFrame& frame);
void write_vtk(const VtkSink& sink, const VtkTriangles& mesh, const VtkFrame& frame);

}  // namespace warpmark::datasets
