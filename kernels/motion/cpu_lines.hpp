#pragma once

#include "kernels/motion/motion.hpp"

namespace warpmark::motion {

/// Rows differ in cost, at the frame's edges and with the amount of motion, so threads take them as they
/// come.
/// `search` takes a row's number and its matches.
void share_lines(const Clip& clip, Match* matches, auto&& search) {
  const auto lines = static_cast<unsigned>(clip.pairs * clip.geometry.rows);
#pragma omp parallel for schedule(guided)
  for (unsigned line = 0; line < lines; ++line) {
    search(line, matches + std::size_t{line} * clip.geometry.columns);
  }
}

/// For processors without a byte SAD.
template <Search Kind>
void plain_line(const Clip& clip, unsigned line, Match* matches) {
  for (int column = 0; column < clip.geometry.columns; ++column) {
    matches[column] = reference_match(clip.geometry, clip.block(line, column), Kind);
  }
}

}  // namespace warpmark::motion
