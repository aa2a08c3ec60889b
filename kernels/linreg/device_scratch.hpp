// How the GPU variants divide their scratch.
#pragma once

#include <algorithm>

#include "kernels/linreg/solver.hpp"

namespace warpmark::linreg {

/// Offsets and lengths are in elements. The solver's memory comes first.
struct DeviceScratch {
  explicit DeviceScratch(const Model& model) {
    constexpr std::int64_t kMostPartials = 512;
    constexpr std::int64_t kMostPartialElements = 8 << 20;
    constexpr std::int64_t kBatchElements = 32 << 20;
    constexpr std::int64_t kLeastRowsForPartial = 128;
    const std::int64_t terms = model.terms();
    partials = static_cast<int>(std::min({kMostPartials, kMostPartialElements / (terms * terms),
                                          divide_up(model.rows, kLeastRowsForPartial)}));
    batch_rows = divide_up(model.rows, divide_up(model.rows * terms, kBatchElements));
    partials_at = round_up<std::size_t>(Solver::length(model.terms()) + 1, 32);
    finished_at = partials_at - 1;
    batch_at = partials_at + round_up<std::size_t>(partials * terms * terms, 32);
    batch_length = round_up<std::size_t>(batch_rows * terms, 32);
    length = batch_at + 2 * batch_length;
  }

  /// How many squares of products, each summed over some of the rows, there is room for.
  int partials;
  /// Where rows must be written out, as terms or with the weights applied, it is this many at a time.
  std::int64_t batch_rows;
  std::size_t finished_at;
  std::size_t partials_at;
  /// Room for two batches.
  std::size_t batch_at;
  std::size_t batch_length;
  std::size_t length;
};

}  // namespace warpmark::linreg
