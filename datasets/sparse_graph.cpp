#include "datasets/sparse_graph.hpp"

#include <utility>

namespace warpmark::datasets {

std::vector<Kronecker::Edge> Kronecker::edges(std::uint64_t seed) const {
  // Where each quadrant's share of 16 random bits ends.
  constexpr std::uint32_t kTopLeft = 65536 * 57 / 100;
  constexpr std::uint32_t kTopRight = 65536 * 76 / 100;
  constexpr std::uint32_t kBottomLeft = 65536 * 95 / 100;
  constexpr int kLevelsPerDraw = 4;
  constexpr std::size_t kMostDraws = 8;

  const RandomField shuffle(seed, 2);
  std::vector<std::int32_t> name(vertices());
  std::iota(name.begin(), name.end(), 0);
  for (std::int32_t v = 1; v < vertices(); ++v) std::swap(name[v], name[shuffle.between(v, 0, v)]);

  const RandomField quadrants(seed, 0);
  std::vector<Edge> list(arcs() / 2);
#pragma omp parallel for schedule(static)
  for (std::size_t i = 0; i < list.size(); ++i) {
    std::uint32_t row = 0;
    std::uint32_t column = 0;
    int levels = 0;
    for (; levels < scale; levels += kLevelsPerDraw) {
      const std::uint64_t bits = quadrants.bits(i * kMostDraws + levels / kLevelsPerDraw);
      for (int level = 0; level < kLevelsPerDraw; ++level) {
        const std::uint32_t draw = bits >> (16 * level) & 0xffff;
        const auto past = [draw](std::uint32_t end) { return static_cast<std::uint32_t>(draw >= end); };
        row = 2 * row + past(kTopRight);
        column = 2 * column + (past(kTopLeft) ^ past(kTopRight) ^ past(kBottomLeft));
      }
    }
    list[i] = {name[row >> (levels - scale)], name[column >> (levels - scale)]};
  }
  return list;
}

}  // namespace warpmark::datasets
