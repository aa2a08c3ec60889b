#include "datasets/triangle_mesh.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <parallel/algorithm>
#include <span>

#include "datasets/random.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark::datasets {
namespace {

/// Positive if the three points turn counter-clockwise, and zero if rounding of their coordinates could hide
/// a turn.
int turn(PlanePoint a, PlanePoint b, PlanePoint c) {
  const double twice_area = (b.x - a.x) * (c.y - a.y) - (b.y - a.y) * (c.x - a.x);
  const double size = std::abs(b.x - a.x) + std::abs(b.y - a.y) + std::abs(c.x - a.x) + std::abs(c.y - a.y);
  const double rounding =
      4 * std::numeric_limits<double>::epsilon() * (std::abs(a.x) + std::abs(a.y) + size) * size;
  return twice_area > rounding ? 1 : twice_area < -rounding ? -1 : 0;
}

/// Every edge of every triangle, as `across` names it, grouped by its lower vertex.
struct EdgesByVertex {
  explicit EdgesByVertex(const TriangleMesh& mesh)
      : starts(mesh.vertices.size() + 1), edges(3 * mesh.triangles.size()) {
    const auto count = static_cast<int>(mesh.triangles.size());
    for (int t = 0; t < count; ++t) {
      for (int i = 0; i < 3; ++i) ++starts[mesh.ends(t, i)[0]];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    for (int t = 0; t < count; ++t) {
      for (int i = 0; i < 3; ++i) edges[--starts[mesh.ends(t, i)[0]]] = {mesh.ends(t, i)[1], 4 * t + i};
    }
  }

  std::vector<int> starts;
  /// The higher vertex, and the edge.
  std::vector<std::pair<int, int>> edges;
};

std::uint64_t hilbert_distance(std::uint32_t x, std::uint32_t y, int bits) {
  std::uint64_t distance = 0;
  for (int bit = bits - 1; bit >= 0; --bit) {
    const std::uint32_t east = x >> bit & 1;
    const std::uint32_t north = y >> bit & 1;
    distance = distance << 2 | ((3 * east) ^ north);
    // In the southern quarters the curve is reflected in one diagonal or the other.
    const std::uint32_t reflection = ((x ^ y) ^ -east) & (north - 1);
    x ^= reflection;
    y ^= reflection;
  }
  return distance;
}

std::vector<int> ordered_by(std::size_t count, auto key_of) {
  std::vector<std::pair<std::uint64_t, int>> keyed(count);
#pragma omp parallel for schedule(static)
  for (std::size_t i = 0; i < count; ++i) keyed[i] = {key_of(i), static_cast<int>(i)};
  __gnu_parallel::sort(keyed.begin(), keyed.end(), __gnu_parallel::multiway_mergesort_tag());
  std::vector<int> order(count);
  std::ranges::transform(keyed, order.begin(), [](const auto& entry) { return entry.second; });
  return order;
}

}  // namespace

std::array<int, 2> TriangleMesh::ends(std::size_t triangle, int edge) const {
  const auto [low, high] =
      std::minmax(triangles[triangle][(edge + 1) % 3], triangles[triangle][(edge + 2) % 3]);
  return {low, high};
}

PlanePoint TriangleMesh::centroid(std::size_t triangle) const {
  const auto [a, b, c] = triangles[triangle];
  return {(vertices[a].x + vertices[b].x + vertices[c].x) / 3,
          (vertices[a].y + vertices[b].y + vertices[c].y) / 3};
}

std::optional<int> TriangleMesh::locate(PlanePoint point) const {
  std::size_t first = triangles.size();
#pragma omp parallel for schedule(static) reduction(min : first)
  for (std::size_t t = 0; t < triangles.size(); ++t) {
    const auto is_inside = [&](int i) {
      return turn(vertices[triangles[t][i]], vertices[triangles[t][(i + 1) % 3]], point) >= 0;
    };
    if (t < first && is_inside(0) && is_inside(1) && is_inside(2)) first = t;
  }
  return first < triangles.size() ? std::optional(static_cast<int>(first)) : std::nullopt;
}

void TriangleMesh::connect(const std::function<void(std::size_t, std::string_view)>& refuse) {
  for (std::size_t t = 0; t < triangles.size(); ++t) {
    auto& [a, b, c] = triangles[t];
    const int direction = turn(vertices[a], vertices[b], vertices[c]);
    if (direction == 0)
      refuse(t, fmt::format("is degenerate: vertices {}, {} and {} enclose no area", a, b, c));
    if (direction < 0) std::swap(b, c);
  }
  across.assign(triangles.size(), {kBoundary, kBoundary, kBoundary});
  EdgesByVertex index(*this);
  const auto start_of = [&](int edge) { return triangles[edge / 4][(edge % 4 + 1) % 3]; };
  for (std::size_t low = 0; low < vertices.size(); ++low) {
    const std::span edges(index.edges.begin() + index.starts[low],
                          index.edges.begin() + index.starts[low + 1]);
    std::ranges::sort(edges);
    for (std::size_t i = 0; i + 1 < edges.size(); ++i) {
      const auto [high, first] = edges[i];
      if (edges[i + 1].first != high) continue;
      const int second = edges[++i].second;
      if (i + 1 < edges.size() && edges[i + 1].first == high) {
        refuse(edges[i + 1].second / 4,
               fmt::format("is the third on the edge between vertices {} and {}, after triangles {} and {}",
                           low, high, first / 4, second / 4));
      }
      if (start_of(first) == start_of(second)) {
        refuse(
            second / 4,
            fmt::format("overlaps triangle {}: both lie on one side of the edge between vertices {} and {}",
                        first / 4, low, high));
      }
      across[first / 4][first % 4] = second;
      across[second / 4][second % 4] = first;
    }
  }
}

TriangleMesh cross_mesh(const Rectangles& grid) {
  const auto columns = static_cast<int>(grid.columns);
  const auto rows = static_cast<int>(grid.rows);
  const auto place = [&](double column, double row) {
    return PlanePoint{grid.corner.x + grid.extent.x * (column / columns),
                      grid.corner.y + grid.extent.y * (row / rows)};
  };
  TriangleMesh mesh;
  mesh.vertices.reserve(grid.vertices());
  mesh.triangles.reserve(grid.triangles());
  for (int row = 0; row <= rows; ++row) {
    for (int column = 0; column <= columns; ++column) mesh.vertices.push_back(place(column, row));
  }
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const auto middle = static_cast<int>(mesh.vertices.size());
      mesh.vertices.push_back(place(column + 0.5, row + 0.5));
      const int south = row * (columns + 1) + column;
      const int north = south + columns + 1;
      mesh.triangles.insert(mesh.triangles.end(), {{middle, north, south},
                                                   {middle, south, south + 1},
                                                   {middle, south + 1, north + 1},
                                                   {middle, north + 1, north}});
    }
  }
  mesh.connect([&](std::size_t /*triangle*/, std::string_view /*why*/) {
    throw InputError("rectangles of {:g} x {:g} are too small for coordinates near ({:g}, {:g})",
                     grid.extent.x / columns, grid.extent.y / rows, grid.corner.x, grid.corner.y);
  });
  return mesh;
}

std::vector<int> hilbert_order(const TriangleMesh& mesh) {
  constexpr int kBits = 24;
  const auto [west, east] = std::ranges::minmax(mesh.vertices, {}, &PlanePoint::x);
  const auto [south, north] = std::ranges::minmax(mesh.vertices, {}, &PlanePoint::y);
  const PlanePoint corner{west.x, south.y};
  const double scale = ((1 << kBits) - 1) / std::max(east.x - west.x, north.y - south.y);
  return ordered_by(mesh.triangles.size(), [&](std::size_t triangle) {
    const PlanePoint centroid = mesh.centroid(triangle);
    return hilbert_distance(static_cast<std::uint32_t>((centroid.x - corner.x) * scale),
                            static_cast<std::uint32_t>((centroid.y - corner.y) * scale), kBits);
  });
}

std::vector<int> shuffled_order(std::size_t triangles, std::uint64_t seed) {
  return ordered_by(triangles,
                    [field = RandomField(seed, 0)](std::size_t triangle) { return field.bits(triangle); });
}

}  // namespace warpmark::datasets
