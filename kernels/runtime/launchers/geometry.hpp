// How CUDA and OpenCL cut a loop into groups of threads. They share it so that they differ in nothing else.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/runtime/loops.hpp"

namespace warpmark {

inline constexpr Index kGroupThreads = 256;
/// The most groups that a CUDA grid has in its second dimension. Further rows need another launch.
inline constexpr Index kMostGroupRows = 65535;

/// Two rows in a group let a stencil share cache lines, and a narrow loop fills its groups with rows.
inline LoopExtent group_for(LoopExtent extent, Index threads = kGroupThreads) {
  const auto needed = static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(extent.columns)));
  const Index columns = extent.rows == 1 ? threads : std::clamp<Index>(threads / 2, 1, needed);
  return {columns, threads / columns};
}

}  // namespace warpmark
