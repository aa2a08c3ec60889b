// How a loop is cut into tiles of threads. Every model uses it, so that they differ in nothing but
// themselves.
#ifndef WARPMARK_LAUNCHERS_GRID_H
#define WARPMARK_LAUNCHERS_GRID_H

#include "kernels/runtime/body.h"

// NOLINTBEGIN(modernize-*): this is also OpenCL C.
#define WARPMARK_LANES 256

typedef struct {
  Index columns;
  Index rows;
  /// For a minimum: where each group leaves its own.
  WARPMARK_GLOBAL double* least;
  /// A tile is two to this power wide.
  unsigned width_bits;
  unsigned tiles_per_row;
  unsigned tiles;
  /// Of `WARPMARK_LANES` threads each. Group `g` takes tiles `g`, `g + groups` and so on.
  unsigned groups;
} LoopGrid;

/// False for a lane that lies beyond the loop's edge.
WARPMARK_BODY bool locate_lane(LoopGrid grid, unsigned tile, unsigned lane, Index* column, Index* row) {
  const unsigned tile_row = grid.rows == 1 ? 0 : tile / grid.tiles_per_row;
  const unsigned tile_column = tile - tile_row * grid.tiles_per_row;
  *column = ((Index)tile_column << grid.width_bits) + (lane & ((1U << grid.width_bits) - 1));
  *row = (Index)tile_row * (WARPMARK_LANES >> grid.width_bits) + (lane >> grid.width_bits);
  return *column < grid.columns && *row < grid.rows;
}
// NOLINTEND(modernize-*)

// Whoever includes this is a launcher, and gives these its own meaning.
#undef WARPMARK_LOOP
#undef WARPMARK_MINIMUM

#endif
