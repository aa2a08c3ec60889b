// CloverLeaf's walls for the fused variants. A pass knows only mirrors, but in one step the difference
// reaches only a few cells inwards. So the strips along two opposite walls are put side by side as a narrow
// grid, which takes the same step stage by stage, and their outer halves replace what the pass made. The seam
// between the strips spoils only the inner halves.
#pragma once

#include "kernels/hydro/pass.hpp"

namespace warpmark::hydro {

inline constexpr int kRimKept = 8;
inline constexpr int kRimStrip = 2 * kRimKept;
static_assert(kRimKept > kMargins - kMarginBefore);

inline Grid rim_grid(Grid grid, bool is_low_and_high) {
  (is_low_and_high ? grid.ny : grid.nx) = 2 * kRimStrip;
  return grid;
}

}  // namespace warpmark::hydro
