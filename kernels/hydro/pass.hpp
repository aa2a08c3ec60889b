// One pass of the fused variants over the grid, and its division into tiles.
#pragma once

#include <cstdint>

#include "kernels/hydro/scheme.hpp"

namespace warpmark::hydro {

/// A survey finds only the viscosity and the time step, of the gas as it stands.
enum class PassKind : std::uint8_t { survey, x_then_y, y_then_x };

struct State {
  double* density;
  double* energy;
  double* xvel;
  double* yvel;
  double* viscosity;
};

/// Does nothing once the clock has run out. A step's walls are always mirrors.
struct Pass {
  PassKind kind = PassKind::survey;
  Grid grid;
  HydroSpacing spacing{};
  Limits limits;
  State from{};
  State to{};
  Clock* clock = nullptr;
  /// False if the result is still to be amended, and a survey will follow.
  bool chooses_step = true;

  /// Multiplies the velocity through a wall. A survey takes it as it is, since CloverLeaf's walls allow one.
  [[nodiscard]] WARPMARK_SHARED double wall_factor() const { return kind == PassKind::survey ? 1 : 0; }

  /// `squared_rate` is the largest of any cell.
  WARPMARK_SHARED void update_clock(double squared_rate) const {
    Clock next = *clock;
    if (kind != PassKind::survey) next.count_step(limits);
    if (chooses_step) next.choose_step(limits, allowed_step(squared_rate));
    *clock = next;
  }
};

/// Of one cell and its south-west node.
struct Values {
  HydroGas gas;
  HydroVector velocity;
  double viscosity;
  double squared_rate = 0;
};

/// How far a step's results depend on the places before and after them, along either axis.
inline constexpr int kMarginBefore = 5;
inline constexpr int kMargins = kMarginBefore + 6;

/// The nodes that a team stores, with their cells. Cells beyond the last wall land in the padding.
struct Tile {
  int first_column, end_column, first_row, end_row;
};

struct Tiling {
  int strips = 1;
  int bands = 1;

  [[nodiscard]] int tiles() const { return strips * bands; }

  [[nodiscard]] WARPMARK_SHARED Tile tile(const Grid& grid, int index) const {
    const auto cut = [](int cells, int part, int parts) {
      return static_cast<int>((cells + 1LL) * part / parts);
    };
    const int strip = index % strips;
    const int band = index / strips;
    return {cut(grid.nx, strip, strips), cut(grid.nx, strip + 1, strips), cut(grid.ny, band, bands),
            cut(grid.ny, band + 1, bands)};
  }

  /// How many rows the busiest of so many teams works through.
  [[nodiscard]] std::int64_t rows_in_turn(const Grid& grid, int teams) const {
    return std::int64_t{divide_up(tiles(), teams)} * (divide_up(grid.ny + 1, bands) + kMargins);
  }
};

/// More bands occupy more teams, but each repeats its margins.
inline Tiling best_bands(const Grid& grid, int strips, int teams) {
  Tiling best{strips, 1};
  for (Tiling next{strips, 2}; next.bands <= std::min(teams, grid.ny + 1); ++next.bands) {
    if (next.rows_in_turn(grid, teams) < best.rows_in_turn(grid, teams)) best = next;
  }
  return best;
}

/// The place between two mirrors of which another is an image. The images repeat after twice the width.
class Image {
 public:
  WARPMARK_SHARED Image(int place, int cells) : cells_(cells), phase_(place % (2 * cells)) {
    if (phase_ < 0) phase_ += 2 * cells;
  }

  [[nodiscard]] WARPMARK_SHARED int cell() const {
    return phase_ < cells_ ? phase_ : 2 * cells_ - 1 - phase_;
  }
  [[nodiscard]] WARPMARK_SHARED int node() const { return phase_ < cells_ ? phase_ : 2 * cells_ - phase_; }
  /// Of the node's velocity towards the mirrors. It is `on_wall` for a node on one.
  [[nodiscard]] WARPMARK_SHARED double sign(double on_wall) const {
    return phase_ == 0 || phase_ == cells_ ? on_wall : phase_ < cells_ ? 1.0 : -1.0;
  }

  WARPMARK_SHARED void advance() { phase_ = phase_ + 1 == 2 * cells_ ? 0 : phase_ + 1; }

 private:
  int cells_;
  int phase_;
};

void cpu_pass(const Pass& pass);

/// Where the blocks of a pass on the card gather their rates. It must be zero before the first pass.
struct Tally {
  unsigned long long squared_rate_bits;  // NOLINT(google-runtime-int): the type of CUDA's atomics.
  unsigned finished_blocks;
};

void cuda_pass(const Pass& pass, Tally* tally, Stream stream);
void clear_tally(Tally* tally, Stream stream);

}  // namespace warpmark::hydro
