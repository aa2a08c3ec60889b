// The reference's own view of a mesh: lengths, unit normals and gradients.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <span>
#include <vector>

namespace warpmark::tsunami {

using Vector = std::complex<double>;
inline double dot(Vector a, Vector b) { return a.real() * b.real() + a.imag() * b.imag(); }
inline double cross(Vector a, Vector b) { return a.real() * b.imag() - a.imag() * b.real(); }

struct Edge {
  int across = 0;
  double length = 0;
  Vector normal;
  /// Both from the centroid. The triangle stands in for a missing neighbour.
  Vector to_midpoint, to_neighbour;
  std::size_t neighbour = 0;
};

struct Triangle {
  std::array<Edge, 3> edges;
  double area = 0;
  double radius = 0;
  int boundaries = 0;
};

inline std::vector<Triangle> measure(std::span<const double> vertices, std::span<const int> corners,
                                     std::span<const int> across) {
  const auto corner = [&](std::size_t triangle, int i) {
    const std::size_t vertex = corners[3 * triangle + i % 3];
    return Vector(vertices[2 * vertex], vertices[2 * vertex + 1]);
  };
  std::vector<Triangle> triangles(corners.size() / 3);
  for (std::size_t t = 0; t < triangles.size(); ++t) {
    // Positions are taken from the first corner, as map coordinates would lose digits in a sum.
    const auto place = [&](std::size_t triangle, int i) { return corner(triangle, i) - corner(t, 0); };
    const auto centroid = [&](std::size_t of) { return (place(of, 0) + place(of, 1) + place(of, 2)) / 3.0; };
    Triangle& triangle = triangles[t];
    triangle.area = cross(place(t, 1), place(t, 2)) / 2;
    triangle.radius = INFINITY;
    for (int i = 0; i < 3; ++i) {
      Edge& edge = triangle.edges[i];
      const Vector along = place(t, i + 2) - place(t, i + 1);
      edge.across = across[3 * t + i];
      edge.neighbour = edge.across < 0 ? t : edge.across / 4;
      edge.length = std::sqrt(std::norm(along));
      edge.normal = Vector(along.imag(), -along.real()) / edge.length;
      edge.to_midpoint = (place(t, i + 1) + place(t, i + 2)) / 2.0 - centroid(t);
      edge.to_neighbour = centroid(edge.neighbour) - centroid(t);
      triangle.radius = std::min(triangle.radius, std::sqrt(std::norm(edge.to_midpoint)));
      triangle.boundaries += edge.across < 0 ? 1 : 0;
    }
  }
  return triangles;
}

inline Vector gradient(const Triangle& triangle, const double* values, double own) {
  const auto& [a, b, c] = triangle.edges;
  if (triangle.boundaries == 2) {
    const Edge& inner = a.across >= 0 ? a : b.across >= 0 ? b : c;
    return inner.to_neighbour * ((values[inner.neighbour] - own) / std::norm(inner.to_neighbour));
  }
  const Vector p = b.to_neighbour - a.to_neighbour;
  const Vector q = c.to_neighbour - a.to_neighbour;
  if (std::abs(cross(p, q)) <= 1e-9 * (std::norm(p) + std::norm(q))) return {};
  const double along_p = values[b.neighbour] - values[a.neighbour];
  const double along_q = values[c.neighbour] - values[a.neighbour];
  return Vector(along_p * q.imag() - along_q * p.imag(), along_q * p.real() - along_p * q.real()) /
         cross(p, q);
}

}  // namespace warpmark::tsunami
