// Cuts long folds into pieces that can be reduced side by side. The pieces' results make a shorter fold.
#pragma once

#include <algorithm>

#include "kernels/reduction/reduction.hpp"

namespace warpmark::reduction {

/// Its results are `outer` x `pieces` x `inner`.
struct Pass : Fold {
  std::size_t piece_length = 0;
  std::size_t pieces = 1;
  const void* from = nullptr;
  void* to = nullptr;
};

/// The cuts do not depend on a fold's `outer`, so a chunk of gangs needs its share of the scratch.
inline std::vector<Pass> passes_of(const Nest& nest) {
  constexpr std::size_t kLongestRunBytes = 32 << 10;
  constexpr std::size_t kMostRows = 512;
  std::vector<Pass> passes;
  for (Fold fold : nest.folds()) {
    const std::size_t longest = fold.inner == 1 ? kLongestRunBytes / nest.element_bytes() : kMostRows;
    do {
      passes.push_back({fold, std::min(longest, fold.length), divide_up(fold.length, longest)});
      fold.length = passes.back().pieces;
    } while (fold.length > 1);
  }
  return passes;
}

/// In elements.
inline std::size_t scratch_of(const Nest& nest) {
  std::size_t elements = 0;
  for (const Pass& pass : passes_of(nest)) elements += pass.results() * pass.pieces;
  return elements - nest.results();
}

/// Each pass reads what the one before it left in the scratch.
inline std::vector<Pass> placed_passes(const Job& job) {
  std::vector<Pass> passes = passes_of(job);
  const void* from = job.values;
  auto* unused = static_cast<std::byte*>(job.scratch);
  for (Pass& pass : passes) {
    pass.from = from;
    from = pass.to = &pass == &passes.back() ? job.totals : unused;
    if (pass.to == unused) unused += pass.results() * pass.pieces * job.element_bytes();
  }
  return passes;
}

}  // namespace warpmark::reduction
