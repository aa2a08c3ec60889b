// What a hydro run starts from: one of CloverLeaf's input decks, read or generated.
#pragma once

#include <filesystem>
#include <vector>

#include "kernels/hydro/hydro.hpp"

namespace warpmark::hydro {

inline constexpr int kMostCellsAlongAxis = 1 << 20;

enum class Geometry : std::uint8_t { everywhere, rectangle, circle, point };

struct Box {
  double xmin = 0;
  double xmax = 0;
  double ymin = 0;
  double ymax = 0;
};

/// One of a deck's states. A circle's centre, and a point, is the box's first corner.
struct Region {
  GasFields<double> gas{};
  Geometry geometry = Geometry::everywhere;
  Box box{};
  double radius = 0;
};

/// The defaults are CloverLeaf's.
struct Deck {
  int x_cells = 10;
  int y_cells = 10;
  Box domain{0, 100, 0, 100};
  Limits limits{};
  /// Later ones cover earlier ones.
  std::vector<Region> regions{};

  [[nodiscard]] Grid grid() const {
    return {
        x_cells,     y_cells,    (domain.xmax - domain.xmin) / x_cells, (domain.ymax - domain.ymin) / y_cells,
        domain.xmin, domain.ymin};
  }
};

Deck read_deck(const std::filesystem::path& path);

/// `setup` is `benchmark`, `tube` or `blasts`. The deck has no end yet.
Deck generate_deck(std::string_view setup, std::uint64_t seed);

/// A deck as numbers, and back.
std::vector<double> pack(Deck deck);
Deck unpack(const std::vector<double>& numbers);

/// Exact for a deck that only `end_step` can end. Otherwise an estimate, from the fastest state.
double likely_steps(const Deck& deck);

/// Writes whole arrays. Returns the numbers, from 1, of the regions that cover no cell.
std::vector<std::size_t> paint(const Deck& deck, Walls walls, GasFields<double*> gas);

}  // namespace warpmark::hydro
