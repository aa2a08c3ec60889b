// Meshes of triangles in the plane: generated, read from ANUGA's `.tsh` files, and put in order.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpmark::datasets {

struct PlanePoint {
  double x = 0;
  double y = 0;
};

struct TriangleMesh {
  /// Four times a triangle's index fits 32 bits.
  static constexpr std::size_t kMostTriangles = std::size_t{1} << 28;
  static constexpr int kBoundary = -1;

  std::vector<PlanePoint> vertices;
  /// Counter-clockwise. Edge i lies opposite corner i.
  std::vector<std::array<int, 3>> triangles;
  /// For each edge, four times the neighbour plus the neighbour's edge, or `kBoundary`.
  std::vector<std::array<int, 3>> across;

  /// The two vertices of an edge, the lower index first.
  [[nodiscard]] std::array<int, 2> ends(std::size_t triangle, int edge) const;
  [[nodiscard]] PlanePoint centroid(std::size_t triangle) const;
  /// The first triangle that holds the point, its edges included.
  [[nodiscard]] std::optional<int> locate(PlanePoint point) const;

  /// Turns clockwise triangles and finds `across`. `refuse(triangle, why)` must throw.
  void connect(const std::function<void(std::size_t, std::string_view)>& refuse);
};

struct Rectangles {
  PlanePoint corner;
  PlanePoint extent;
  std::size_t columns = 1;
  std::size_t rows = 1;

  [[nodiscard]] std::size_t vertices() const { return (columns + 1) * (rows + 1) + columns * rows; }
  [[nodiscard]] std::size_t triangles() const { return 4 * columns * rows; }
};

/// Cuts each rectangle by its diagonals, into its west, south, east and north triangle. Rectangles go row by
/// row from the south-west.
TriangleMesh cross_mesh(const Rectangles& grid);

// Both list the triangles in their new order.
std::vector<int> hilbert_order(const TriangleMesh& mesh);
std::vector<int> shuffled_order(std::size_t triangles, std::uint64_t seed);

struct TshFile {
  TriangleMesh mesh;
  /// A value for each vertex. Names are in lower case.
  std::map<std::string, std::vector<double>> attributes;
  /// Of the boundary's segments, by their `ends`, in lower case.
  std::map<std::array<int, 2>, std::string> tags;
};

TshFile read_tsh(const std::filesystem::path& path);

}  // namespace warpmark::datasets
