// Dijkstra's algorithm on an adjacency matrix, one vertex a round: settle the unsettled vertex of least
// distance (the lowest index on ties), then relax its row. Every variant gives the same distances and the
// same order, and reads each row at most once.
//
// `Weight` is `std::int32_t` where every distance stays below `kNoPath`, and `double` otherwise.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>

#include "kernels/runtime/portability.hpp"

namespace warpmark::dijkstra {

using Vertex = std::int32_t;

/// Fills the order past the last vertex that was reached.
inline constexpr Vertex kNoVertex = std::numeric_limits<Vertex>::max();

/// Marks a missing arc and an unreached vertex. Adding a distance to it cannot overflow.
template <class Weight>
inline constexpr Weight kNoPath = std::numeric_limits<Weight>::infinity();
template <>
inline constexpr std::int32_t kNoPath<std::int32_t> = (1 << 30) - 1;

/// Rows are padded with `kNoPath` to whole vectors.
WARPMARK_SHARED constexpr std::size_t row_stride(Vertex vertices) {
  return round_up<std::size_t>(static_cast<std::size_t>(vertices), 16);
}

template <class Weight>
struct Graph {
  /// `vertices` rows of `row_stride(vertices)` weights, none negative, aligned to 16 bytes.
  const Weight* matrix = nullptr;
  Vertex vertices = 0;
  Vertex source = 0;

  [[nodiscard]] WARPMARK_SHARED const Weight* row(Vertex vertex) const {
    return matrix + static_cast<std::size_t>(vertex) * row_stride(vertices);
  }
};

/// Both have one entry per vertex.
template <class Weight>
struct Paths {
  Weight* distance = nullptr;
  Vertex* order = nullptr;
};

template <class Weight>
WARPMARK_SHARED Weight relax(Weight distance, Weight settled_distance, Weight arc) {
  const Weight through = settled_distance + arc;
  return through < distance ? through : distance;
}

/// The fast variants overwrite a settled vertex's tentative distance with this. No relaxation lowers it, and
/// read as an unsigned `Rank` it sorts after every distance, so neither step needs a mask.
template <class Weight>
inline constexpr Weight kSettled = -1;

template <class Weight>
using Rank = std::conditional_t<sizeof(Weight) == 4, std::uint32_t, std::uint64_t>;

/// A vertex that could be settled next.
template <class Weight>
struct Candidate {
  Weight distance = kNoPath<Weight>;
  Vertex vertex = kNoVertex;

  [[nodiscard]] WARPMARK_SHARED bool exists() const { return vertex != kNoVertex; }
};

template <class Weight>
void reference(const Graph<Weight>& graph, const Paths<Weight>& paths);

template <class Weight>
void cpu(const Graph<Weight>& graph, const Paths<Weight>& paths);

inline constexpr std::size_t kMailboxWords = 128;
/// Their matrix takes 275 GB.
inline constexpr Vertex kMostGpuVertices = 1 << 18;

/// The whole loop in one kernel. `mailbox` is scratch of `kMailboxWords`.
template <class Weight>
void cuda(const Graph<Weight>& graph, const Paths<Weight>& paths, std::uint64_t* mailbox, Stream stream);

/// What `cuda` runs on cards without thread block clusters, and on graphs too large for one.
template <class Weight>
void cuda_without_clusters(const Graph<Weight>& graph, const Paths<Weight>& paths, std::uint64_t* mailbox,
                           Stream stream);

// The two halves of the round-trip loop.

/// Relaxes the row of `settled` into `distance`. The source's round also sets the other distances.
template <class Weight>
void cuda_relax_row(const Graph<Weight>& graph, Candidate<Weight> settled, Weight* distance, Stream stream);

/// The nearest vertex whose entry in `closed` is zero; a settled vertex has all bits set there.
template <class Weight>
Candidate<Weight> nearest_open(std::span<const Weight> distance, std::span<const Rank<Weight>> closed);

/// For each vertex, the earliest-settled one that gives it its distance; `kNoVertex` for the source and for
/// vertices that were not reached. Taking the earliest keeps cycles of zero weight out of the tree.
template <class Weight>
void find_predecessors(const Graph<Weight>& graph, std::span<const Weight> distance,
                       std::span<const Vertex> order, std::span<Vertex> predecessor);

}  // namespace warpmark::dijkstra
