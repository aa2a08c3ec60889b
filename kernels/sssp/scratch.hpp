// The fast variants' working memory. Builds without CUDA need the GPU's sizes too.
#pragma once

#include "kernels/sssp/window.hpp"

namespace warpmark::sssp {

/// The CPU scans labels this many at a time.
inline constexpr std::size_t kScanBlock = 64;

/// Whole blocks of labels, then a bit for each.
template <class Weight>
std::size_t cpu_scratch_bytes(const Sparse<Weight>& graph) {
  return divide_up<std::size_t>(graph.vertices, kScanBlock) *
         (kScanBlock * sizeof(Label<Weight>) + sizeof(std::uint64_t));
}

template <class Weight>
std::size_t cpu_scratch_bytes(const Dense<Weight>& graph) {
  return 2 * dijkstra::row_stride(graph.vertices) * sizeof(Weight);
}

/// Some arcs of a vertex that has too many for one warp.
template <class Weight>
struct alignas(16) Piece {
  Weight distance;
  ArcIndex first;
  ArcIndex last;
};

/// A round takes no more vertices once it has this many pieces, which bounds what too wide a window wastes.
inline constexpr unsigned kRoundPieces = 1 << 15;
inline constexpr unsigned kMostPiecesOfVertex = 1 << 13;
/// A vertex with more arcs than this is cut into pieces.
inline constexpr unsigned kMostLightArcs = 128;

/// What a round did, summed over blocks.
template <class Weight>
struct alignas(16) Tally {
  Label<Weight> nearest = kNoLabel<Weight>;
  Label<Weight> farthest = 0;
  unsigned long long arcs = 0;
  unsigned listed = 0;
  unsigned list_overflowed = 0;
  unsigned pieces_wanted = 0;
  /// Set only if `pieces_wanted` reaches the round's limit.
  unsigned pieces_taken = 0;
};

/// Hands out consecutive arrays, each on cache lines of its own.
class Carver {
 public:
  explicit Carver(std::byte* memory) : memory_(memory) {}

  template <class T>
  T* take(std::size_t count) {
    T* array = memory_ == nullptr ? nullptr : reinterpret_cast<T*>(memory_ + bytes_);
    bytes_ += round_up<std::size_t>(count * sizeof(T), 128);
    return array;
  }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  std::byte* memory_;
  std::size_t bytes_ = 0;
};

template <class Weight>
struct SparseScratch {
  SparseScratch(const Sparse<Weight>& graph, Carver& memory)
      : list_room(std::min(graph.vertices, 1 << 20)),
        round_pieces(std::min<std::size_t>(kRoundPieces, graph.arcs / kMostLightArcs + 1)),
        labels(memory.take<Label<Weight>>(graph.vertices)),
        lists(memory.take<Vertex>(std::size_t{2} * list_room)),
        pieces(memory.take<Piece<Weight>>(round_pieces + std::min(round_pieces, kMostPiecesOfVertex))),
        tallies(memory.take<Tally<Weight>>(3)) {}

  unsigned list_room;
  unsigned round_pieces;
  Label<Weight>* labels;
  /// A round reads one list and writes the other.
  Vertex* lists;
  Piece<Weight>* pieces;
  /// One being written, one that slow blocks may still be reading, and one being cleared.
  Tally<Weight>* tallies;
};

template <class Weight>
struct DenseScratch {
  DenseScratch(const Dense<Weight>& graph, Carver& memory)
      : best(memory.take<Label<Weight>>(dijkstra::row_stride(graph.vertices))),
        due(memory.take<Label<Weight>>(2 * dijkstra::row_stride(graph.vertices))) {}

  Label<Weight>* best;
  /// A vertex's label if it is due, or `kNoLabel`. A round reads one half and writes the other.
  Label<Weight>* due;
};

template <class Weight>
std::size_t cuda_scratch_bytes(const Sparse<Weight>& graph) {
  Carver memory(nullptr);
  const SparseScratch<Weight> scratch(graph, memory);
  return memory.bytes();
}

template <class Weight>
std::size_t cuda_scratch_bytes(const Dense<Weight>& graph) {
  Carver memory(nullptr);
  const DenseScratch<Weight> scratch(graph, memory);
  return memory.bytes();
}

}  // namespace warpmark::sssp
