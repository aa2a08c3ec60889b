#include <cstdlib>

#include "kernels/motion/motion.hpp"

namespace warpmark::motion {
namespace {

class Matcher {
 public:
  Matcher(const Geometry& geometry, const Block& block)
      : geometry_(geometry), block_(block), best_(make_match(0, 0, sad(0, 0))) {}

  void consider(int dx, int dy) {
    const int x = block_.column * geometry_.block + dx;
    const int y = block_.row * geometry_.block + dy;
    if (std::abs(dx) > geometry_.range || x < 0 || x > (geometry_.columns - 1) * geometry_.block) return;
    if (std::abs(dy) > geometry_.range || y < 0 || y > (geometry_.rows - 1) * geometry_.block) return;
    const std::uint32_t cost = sad(dx, dy);
    if (cost < best_.sad) best_ = make_match(dx, dy, cost);
  }

  /// Returns whether the best moved.
  template <class Diamond>
  bool consider_diamond() {
    const Match centre = best_;
    for (int i = 0; i < Diamond::kPoints; ++i) {
      consider(centre.dx + Diamond::point(i).dx, centre.dy + Diamond::point(i).dy);
    }
    return best_ != centre;
  }

  [[nodiscard]] Match best() const { return best_; }

 private:
  [[nodiscard]] std::uint32_t sad(int dx, int dy) const {
    const std::ptrdiff_t width = geometry_.width();
    std::uint32_t sum = 0;
    for (int j = 0; j < geometry_.block; ++j) {
      for (int i = 0; i < geometry_.block; ++i) {
        sum += std::abs(block_.current[j * width + i] - block_.previous[(j + dy) * width + i + dx]);
      }
    }
    return sum;
  }

  Geometry geometry_;
  Block block_;
  Match best_;
};

}  // namespace

Match reference_match(const Geometry& geometry, const Block& block, Search search) {
  Matcher matcher(geometry, block);
  if (search == Search::full) {
    for (int dy = -geometry.range; dy <= geometry.range; ++dy) {
      for (int dx = -geometry.range; dx <= geometry.range; ++dx) matcher.consider(dx, dy);
    }
  } else {
    while (matcher.consider_diamond<LargeDiamond>()) {
    }
    matcher.consider_diamond<SmallDiamond>();
  }
  return matcher.best();
}

void reference(const Clip& clip, Search search, Match* matches) {
  for (std::size_t i = 0; i < clip.blocks(); ++i)
    matches[i] = reference_match(clip.geometry, clip.block(i), search);
}

}  // namespace warpmark::motion
