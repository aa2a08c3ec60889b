#include "kernels/tsunami/tiles.hpp"

#include <algorithm>

#include "kernels/tsunami/bodies.h"

namespace warpmark::tsunami {
namespace {

int padded(std::size_t count) { return round_up(static_cast<int>(count), kSlotGroup); }

class Cutter {
 public:
  Cutter(std::span<const int> across, const TileLimits& limits) : across_(across), limits_(limits) {}

  Tiling cut(int first, int last) {
    Tiling tiling;
    for (first_ = first, owned_ = limits_.owned; first_ < last; first_ += owned_) {
      // Neighbouring tiles are alike, so the search starts a little above the last one's size.
      owned_ = std::min({padded(owned_ + owned_ / 16 + 1), limits_.owned, last - first_});
      while (!find_rings()) owned_ = (owned_ - 1 - owned_ / 32) / kSlotGroup * kSlotGroup;
      append_to(tiling);
    }
    return tiling;
  }

 private:
  [[nodiscard]] bool is_owned(int triangle) const { return triangle >= first_ && triangle < first_ + owned_; }

  void add_neighbours(std::size_t triangle, std::vector<int>& ring) const {
    for (const int link : across_.subspan(3 * triangle, 3)) {
      if (link >= 0 && !is_owned(link / 4)) ring.push_back(link / 4);
    }
  }

  static void make_set(std::vector<int>& ring) {
    std::ranges::sort(ring);
    ring.erase(std::ranges::unique(ring).begin(), ring.end());
  }

  /// Returns whether they fit.
  bool find_rings() {
    inner_.clear();
    for (int triangle = first_; triangle < first_ + owned_; ++triangle) add_neighbours(triangle, inner_);
    make_set(inner_);
    const int reconstructed = padded(owned_) + padded(inner_.size());
    if (reconstructed > limits_.reconstructed) return false;
    outer_.clear();
    for (const int triangle : inner_) add_neighbours(triangle, outer_);
    make_set(outer_);
    std::erase_if(outer_, [&](int triangle) { return std::ranges::binary_search(inner_, triangle); });
    return reconstructed + padded(outer_.size()) <= limits_.slots;
  }

  [[nodiscard]] Links links_of(std::size_t triangle, const Tile& tile) const {
    const auto slot_of = [&](int other) -> unsigned {
      if (is_owned(other)) return other - first_;
      const auto inner = std::ranges::lower_bound(inner_, other);
      if (inner != inner_.end() && *inner == other) return tile.inner_ring + (inner - inner_.begin());
      return tile.outer_ring + (std::ranges::lower_bound(outer_, other) - outer_.begin());
    };
    Links links{};
    for (unsigned edge = 0; edge < 3; ++edge) {
      const int link = across_[3 * triangle + edge];
      const unsigned flags = Links::kBoundary | (link == TSUNAMI_INLET ? Links::kInlet : 0);
      links.across[edge] = link >= 0 ? slot_of(link / 4) | (link % 4U) << Links::kSlotBits
                                     : slot_of(static_cast<int>(triangle)) | edge << Links::kSlotBits | flags;
    }
    return links;
  }

  void append_to(Tiling& tiling) const {
    const int outer_ring = padded(owned_) + padded(inner_.size());
    const Tile& tile = tiling.tiles.emplace_back(Tile{first_, owned_, padded(owned_), outer_ring,
                                                      outer_ring + padded(outer_.size()), tiling.rings.size(),
                                                      tiling.links.size()});
    for (const std::vector<int>* ring : {&inner_, &outer_}) {
      tiling.rings.insert(tiling.rings.end(), ring->begin(), ring->end());
      while (tiling.rings.size() % kSlotGroup != 0) tiling.rings.push_back(ring->back());
    }
    for (int slot = 0; slot < tile.outer_ring; ++slot) {
      tiling.links.push_back(links_of(tiling.triangle_in(tile, slot), tile));
    }
  }

  std::span<const int> across_;
  TileLimits limits_;
  int first_ = 0;
  int owned_ = 0;
  /// Sorted.
  std::vector<int> inner_, outer_;
};

}  // namespace

Tiling cut_into_tiles(std::span<const int> across, const TileLimits& limits) {
  constexpr int kPart = 1 << 16;
  const auto triangles = static_cast<int>(across.size() / 3);
  Tiling whole;
  whole.links.reserve(across.size() / 2);
#pragma omp parallel for ordered schedule(dynamic) if (triangles > kPart)
  for (int first = 0; first < triangles; first += kPart) {
    const Tiling part = Cutter(across, limits).cut(first, std::min(triangles, first + kPart));
#pragma omp ordered
    {
      for (Tile tile : part.tiles) {
        tile.rings_start += whole.rings.size();
        tile.links_start += whole.links.size();
        whole.tiles.push_back(tile);
      }
      whole.rings.insert(whole.rings.end(), part.rings.begin(), part.rings.end());
      whole.links.insert(whole.links.end(), part.links.begin(), part.links.end());
    }
  }
  return whole;
}

}  // namespace warpmark::tsunami
