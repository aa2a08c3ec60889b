// Graphs as compressed rows: vertex v has the links from `offsets[v]` up to `offsets[v + 1]`. A link is any
// aggregate of `to` and `weight`.
#pragma once

#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include "datasets/random.hpp"

namespace warpmark::datasets {

/// `for_each_arc(visit)` calls `visit(from, to, weight)`. Each thread passes over all arcs and keeps those of
/// its own rows, so rows keep the arcs' order whatever the number of threads.
template <class Link>
void compress_rows(auto&& for_each_arc, std::span<std::uint32_t> offsets, std::span<Link> links) {
  const std::size_t vertices = offsets.size() - 1;
  // While rows are filled, the entry that will mark a row's end is its cursor.
  std::uint32_t* cursors = offsets.data() + 1;
  offsets[0] = 0;
#pragma omp parallel if (links.size() > 1 << 16)
  {
    const std::size_t first = vertices * omp_get_thread_num() / omp_get_num_threads();
    const std::size_t count = vertices * (omp_get_thread_num() + 1) / omp_get_num_threads() - first;
    std::fill_n(cursors + first, count, 0);
    for_each_arc([&](std::size_t from, std::int32_t /*to*/, auto /*weight*/) {
      if (from - first < count) ++cursors[from];
    });
#pragma omp barrier
#pragma omp single
    std::exclusive_scan(cursors, cursors + vertices, cursors, std::uint32_t{0});
    for_each_arc([&](std::size_t from, std::int32_t to, auto weight) {
      if (from - first < count) links[cursors[from]++] = {to, static_cast<decltype(Link::weight)>(weight)};
    });
  }
}

/// Generated sparse graphs have whole weights, uniform from 1 to this and the same in both directions.
inline constexpr int kHeaviestSparse = 255;

/// A square of vertices, numbered row by row, each joined to its four neighbours.
struct Grid {
  [[nodiscard]] std::int32_t vertices() const { return side * side; }
  [[nodiscard]] std::size_t arcs() const { return std::size_t{4} * side * (side - 1); }

  template <class Link>
  void generate(std::uint64_t seed, std::span<std::uint32_t> offsets, std::span<Link> links) const {
    const RandomField across(seed, 0);
    const RandomField down(seed, 1);
#pragma omp parallel for schedule(static)
    for (std::int32_t y = 0; y < side; ++y) {
      std::uint32_t arc = y == 0 ? 0 : y * (4 * side - 2) - side;
      const auto add = [&](std::int32_t to, const RandomField& weights, std::int32_t edge) {
        links[arc++] = {to, static_cast<decltype(Link::weight)>(weights.between(edge, 1, kHeaviestSparse))};
      };
      for (std::int32_t x = 0, v = y * side; x < side; ++x, ++v) {
        offsets[v] = arc;
        if (y > 0) add(v - side, down, v - side);
        if (x > 0) add(v - 1, across, v - 1);
        if (x < side - 1) add(v + 1, across, v);
        if (y < side - 1) add(v + side, down, v);
      }
    }
    offsets.back() = arcs();
  }

  std::int32_t side;
};

/// The Graph 500 generator: 16 edges a vertex, placed with the probabilities 0.57, 0.19, 0.19 and 0.05,
/// between shuffled vertices. Each edge gives two arcs; loops and repeats stay.
struct Kronecker {
  struct Edge {
    std::int32_t from;
    std::int32_t to;
  };

  [[nodiscard]] std::int32_t vertices() const { return 1 << scale; }
  [[nodiscard]] std::size_t arcs() const { return std::size_t{32} << scale; }
  [[nodiscard]] std::vector<Edge> edges(std::uint64_t seed) const;

  template <class Link>
  void generate(std::uint64_t seed, std::span<std::uint32_t> offsets, std::span<Link> links) const {
    const std::vector<Edge> list = edges(seed);
    const RandomField weights(seed, 1);
    const auto for_each_arc = [&](auto&& visit) {
      for (std::size_t i = 0; i < list.size(); ++i) {
        const int weight = weights.between(i, 1, kHeaviestSparse);
        visit(list[i].from, list[i].to, weight);
        visit(list[i].to, list[i].from, weight);
      }
    };
    compress_rows(for_each_arc, offsets, links);
  }

  /// The first of a seeded series of vertices from which ever busier neighbours lead to the busiest vertex of
  /// all, which lies in the largest component.
  template <class Link>
  [[nodiscard]] std::int32_t pick_source(std::uint64_t seed, std::span<const std::uint32_t> offsets,
                                         std::span<const Link> links) const {
    const auto degree = [&](std::int32_t v) { return offsets[v + 1] - offsets[v]; };
    std::uint32_t most = 0;
    for (std::int32_t v = 0; v < vertices(); ++v) most = std::max(most, degree(v));
    for (std::uint64_t draw = 0;; ++draw) {
      const std::int32_t start = RandomField(seed, 3).between(draw, 0, vertices() - 1);
      std::int32_t at = start;
      for (std::int32_t before = -1; at != before;) {
        before = at;
        for (const Link& link : links.subspan(offsets[before], degree(before))) {
          if (degree(link.to) > degree(at)) at = link.to;
        }
      }
      if (degree(at) == most) return start;
    }
  }

  int scale;
};

}  // namespace warpmark::datasets
