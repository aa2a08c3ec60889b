// One thread's share of a loop, for the models that are C++.
#pragma once

#include <type_traits>

#include "kernels/runtime/launchers/grid.h"

namespace warpmark {

template <class Arguments, auto body>
inline constexpr bool kIsMinimum =
    !std::is_void_v<std::invoke_result_t<decltype(body), Arguments, Index, Index>>;

/// Returns the least of the body's values, if it has any.
template <class Arguments, auto body>
WARPMARK_BODY double run_lane(const LoopGrid& grid, const Arguments& arguments, unsigned group,
                              unsigned lane) {
  double least = HUGE_VAL;
  for (unsigned tile = group; tile < grid.tiles; tile += grid.groups) {
    Index column = 0;
    Index row = 0;
    if (!locate_lane(grid, tile, lane, &column, &row)) continue;
    if constexpr (kIsMinimum<Arguments, body>) {
      const double value = body(arguments, column, row);
      least = value < least ? value : least;
    } else {
      body(arguments, column, row);
    }
  }
  return least;
}

}  // namespace warpmark
