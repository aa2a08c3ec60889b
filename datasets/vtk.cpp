#include "datasets/vtk.hpp"

#include <endian.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "datasets/npy.hpp"

namespace warpmark::datasets {
namespace {

constexpr std::size_t kBlock = 1 << 14;

// The format is big-endian on every machine.
std::uint64_t stored_real(double value) { return htobe64(std::bit_cast<std::uint64_t>(value)); }
std::uint32_t stored_integer(double value) { return htobe32(static_cast<std::uint32_t>(value)); }

/// Writes `count` tuples of `width` words. `encode(first, words)` makes a block of them.
template <class Word>
void write_tuples(const VtkSink& sink, std::size_t count, std::size_t width, auto encode) {
  std::vector<Word> words(std::min(count, kBlock) * width);
  for (std::size_t first = 0; first < count; first += kBlock) {
    const std::span<Word> block(words.data(), std::min(count - first, kBlock) * width);
    encode(first, block);
    sink(as_text(block));
  }
  sink("\n");
}

void write_reals(const VtkSink& sink, std::size_t count, std::span<const VtkValues> components) {
  const std::size_t width = components.size() == 1 ? 1 : 3;
  std::vector<double> values;
  write_tuples<std::uint64_t>(sink, count, width, [&](std::size_t first, std::span<std::uint64_t> words) {
    values.resize(words.size() / width);
    for (std::size_t axis = 0; axis < components.size(); ++axis) {
      components[axis].fill(first, values);
      for (std::size_t i = 0; i < values.size(); ++i) words[i * width + axis] = stored_real(values[i]);
    }
  });
}

void write_header(const VtkSink& sink, std::string_view dataset, double time) {
  sink(fmt::format("# vtk DataFile Version 3.0\nwarpmark\nBINARY\nDATASET {}\n", dataset));
  sink("FIELD FieldData 1\nTIME 1 1 double\n");
  write_reals(sink, 1, std::array{VtkValues([&](std::size_t) { return time; })});
}

void write_fields(const VtkSink& sink, std::string_view section, std::size_t count,
                  std::span<const VtkField> fields) {
  if (!fields.empty()) sink(fmt::format("{} {}\n", section, count));
  for (const VtkField& field : fields) {
    sink(field.components.size() == 1 ? fmt::format("SCALARS {} double 1\nLOOKUP_TABLE default\n", field.name)
                                      : fmt::format("VECTORS {} double\n", field.name));
    write_reals(sink, count, field.components);
  }
}

void write_data(const VtkSink& sink, std::size_t cells, std::size_t points, const VtkFrame& frame) {
  write_fields(sink, "CELL_DATA", cells, frame.cell_data);
  write_fields(sink, "POINT_DATA", points, frame.point_data);
}

}  // namespace

void write_vtk(const VtkSink& sink, const VtkGrid& grid, const VtkFrame& frame) {
  const auto [columns, rows] = grid.cells;
  write_header(sink, "STRUCTURED_POINTS", frame.time);
  sink(fmt::format("DIMENSIONS {} {} 1\nORIGIN {} {} 0\nSPACING {} {} 1\n", columns + 1, rows + 1,
                   grid.origin[0], grid.origin[1], grid.spacing[0], grid.spacing[1]));
  write_data(sink, columns * rows, (columns + 1) * (rows + 1), frame);
}

void write_vtk(const VtkSink& sink, const VtkTriangles& mesh, const VtkFrame& frame) {
  constexpr int kTriangleType = 5;
  write_header(sink, "UNSTRUCTURED_GRID", frame.time);
  sink(fmt::format("POINTS {} double\n", mesh.points));
  write_reals(sink, mesh.points, mesh.coordinates);

  sink(fmt::format("CELLS {} {}\n", mesh.triangles, 4 * mesh.triangles));
  std::vector<double> corners;
  write_tuples<std::uint32_t>(sink, mesh.triangles, 4,
                              [&](std::size_t first, std::span<std::uint32_t> words) {
                                corners.resize(words.size() / 4 * 3);
                                mesh.corners.fill(3 * first, corners);
                                // Each cell starts with its number of corners.
                                for (std::size_t i = 0; i < words.size(); ++i)
                                  words[i] = stored_integer(i % 4 == 0 ? 3 : corners[i - i / 4 - 1]);
                              });
  sink(fmt::format("CELL_TYPES {}\n", mesh.triangles));
  write_tuples<std::uint32_t>(sink, mesh.triangles, 1, [](std::size_t, std::span<std::uint32_t> words) {
    std::ranges::fill(words, stored_integer(kTriangleType));
  });
  write_data(sink, mesh.triangles, mesh.points, frame);
}

}  // namespace warpmark::datasets
