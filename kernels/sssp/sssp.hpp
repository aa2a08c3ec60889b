// Distances from one vertex, in whatever order is fastest, on compressed rows or on an adjacency matrix.
//
// `Weight` is `std::int32_t` where every distance stays below `kNoPath`, and `double` otherwise. Rounded
// addition is monotone, so every order of relaxations ends at the same bits, and all variants agree exactly.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/dijkstra/dijkstra.hpp"

namespace warpmark::sssp {

using dijkstra::kNoPath;
using dijkstra::kNoVertex;
using dijkstra::Vertex;

using ArcIndex = std::uint32_t;
inline constexpr std::size_t kMostArcs = std::size_t{1} << 31;

/// An arc as its tail's row holds it, aligned to be loaded as one.
template <class Weight>
struct alignas(2 * sizeof(Weight)) Link {
  Vertex to;
  Weight weight;
};

template <class Weight>
struct Sparse {
  /// Vertex v has the links from `offsets[v]` up to `offsets[v + 1]`, in any order. No weight is negative.
  const ArcIndex* offsets = nullptr;
  const Link<Weight>* links = nullptr;
  std::size_t arcs = 0;
  Vertex vertices = 0;
  Vertex source = 0;
};

template <class Weight>
using Dense = dijkstra::Graph<Weight>;

/// Calls `visit(to, weight)`.
template <class Weight>
void for_each_arc(const Sparse<Weight>& graph, Vertex from, auto&& visit) {
  for (ArcIndex arc = graph.offsets[from]; arc < graph.offsets[from + 1]; ++arc) {
    visit(graph.links[arc].to, graph.links[arc].weight);
  }
}

template <class Weight>
void for_each_arc(const Dense<Weight>& graph, Vertex from, auto&& visit) {
  const Weight* row = graph.row(from);
  for (Vertex to = 0; to < graph.vertices; ++to) {
    if (row[to] != kNoPath<Weight>) visit(to, row[to]);
  }
}

/// Dijkstra's algorithm with a binary heap.
template <class Graph, class Weight>
void reference(const Graph& graph, Weight* distance);

struct Certificate {
  /// Why the distances are not the shortest; empty if they are.
  std::optional<std::string> fault;
  /// A tree of shortest paths with the fewest arcs: `kNoVertex` for the source and where there is no path.
  std::vector<Vertex> predecessor;
};

/// Distances are right exactly when the source's is 0, no arc offers a shorter one, and arcs that add up
/// exactly lead from the source to every vertex with a finite one.
template <class Graph, class Weight>
Certificate certify(const Graph& graph, const Weight* distance);

/// `scratch` has `cpu_scratch_bytes(graph)`, from `scratch.hpp`.
template <class Weight>
void cpu(const Sparse<Weight>& graph, Weight* distance, std::byte* scratch);
template <class Weight>
void cpu(const Dense<Weight>& graph, Weight* distance, std::byte* scratch);

/// One kernel each. `scratch` has `cuda_scratch_bytes(graph)`, from `scratch.hpp`.
template <class Weight>
void cuda(const Sparse<Weight>& graph, Weight* distance, std::byte* scratch, Stream stream);
template <class Weight>
void cuda(const Dense<Weight>& graph, Weight* distance, std::byte* scratch, Stream stream);

}  // namespace warpmark::sssp
