// A pass over all labels in order, which beats following a list once a good part of the vertices is due.
#pragma once

#include "kernels/sssp/pile.hpp"
#include "kernels/sssp/scratch.hpp"

namespace warpmark::sssp {

/// A bit for each vertex, set if its label is at most `cutoff`. Labels only fall, so it never goes stale. It
/// turns most offers away, and stays in a cache that the labels overflow.
template <class Weight>
struct Sieve {
  /// 1 or 0, without a branch.
  [[nodiscard]] std::uint64_t rejects(Vertex vertex, Label<Weight> offer) const {
    const auto place = static_cast<unsigned>(vertex);
    return (bits[place / kScanBlock] >> place % kScanBlock) & static_cast<std::uint64_t>(offer >= cutoff);
  }
  [[nodiscard]] bool is_in_use() const { return cutoff != kNoLabel<Weight>; }

  std::uint64_t* bits = nullptr;
  Label<Weight> cutoff = kNoLabel<Weight>;
};

/// The due vertices that a scan left off the list.
template <class Weight>
struct Unlisted {
  std::size_t count = 0;
  Label<Weight> nearest = kNoLabel<Weight>;
};

/// For the blocks from `first` up to `last`, lists the due vertices with labels up to `limit`, and fills the
/// sieve if it is in use.
template <class Weight>
Unlisted<Weight> scan_labels(const Label<Weight>* labels, std::size_t first, std::size_t last,
                             Label<Weight> limit, Sieve<Weight> sieve, Pile<Vertex>& list);

/// The cutoff that would reject most offers from `base`, going by a sample of the arcs; or `kNoLabel` if even
/// that would reject too few to pay.
template <class Weight>
Label<Weight> choose_cutoff(const Sparse<Weight>& graph, const Label<Weight>* labels, Weight base);

}  // namespace warpmark::sssp
