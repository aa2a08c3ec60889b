// Cuts a mesh into tiles that can take a whole stage on their own.
//
// A tile owns a run of consecutive triangles. Their fluxes need the edge values of the ring around them, and
// those need the water of a second ring, so a tile has a slot for each of the three kinds, in that order. The
// better the mesh is ordered, the thinner are the rings.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/runtime/portability.hpp"

namespace warpmark::tsunami {

/// Tiles start at multiples of this, and each kind of slot is padded to one with repeats, so no vector is
/// split.
inline constexpr int kSlotGroup = 8;

/// What lies across a slot's three edges. At a boundary it is the slot's own edge, with a flag.
struct alignas(8) Links {
  static constexpr unsigned kSlotBits = 12;
  static constexpr unsigned kBoundary = 1U << 14;
  static constexpr unsigned kInlet = 1U << 15;

  [[nodiscard]] WARPMARK_SHARED unsigned slot(int i) const { return across[i] & ((1U << kSlotBits) - 1); }
  [[nodiscard]] WARPMARK_SHARED unsigned edge(int i) const { return across[i] >> kSlotBits & 3U; }
  [[nodiscard]] WARPMARK_SHARED bool is_boundary(int i) const { return (across[i] & kBoundary) != 0; }
  [[nodiscard]] WARPMARK_SHARED bool is_inlet(int i) const { return (across[i] & kInlet) != 0; }
  [[nodiscard]] WARPMARK_SHARED bool has_boundary() const {
    return ((across[0] | across[1] | across[2]) & kBoundary) != 0;
  }

  std::uint16_t across[4];
};

struct Tile {
  int first;
  int owned;
  /// Where the slots of each ring begin, and where they all end.
  int inner_ring;
  int outer_ring;
  int slots;
  /// Of the rings' triangles in `Tiling::rings`, and of the links of all slots before the outer ring.
  std::size_t rings_start;
  std::size_t links_start;
};

struct TileLimits {
  /// A multiple of `kSlotGroup`.
  int owned;
  /// For the slots before the outer ring, and for all. At least 4 and 10 times `kSlotGroup`.
  int reconstructed;
  int slots;
};

struct Tiling {
  [[nodiscard]] int triangle_in(const Tile& tile, int slot) const {
    if (slot >= tile.inner_ring) return rings[tile.rings_start + slot - tile.inner_ring];
    return tile.first + (slot < tile.owned ? slot : tile.owned - 1);
  }

  std::vector<Tile> tiles;
  std::vector<int> rings;
  std::vector<Links> links;
};

/// `across` is as in `Arrays`.
Tiling cut_into_tiles(std::span<const int> across, const TileLimits& limits);

}  // namespace warpmark::tsunami
