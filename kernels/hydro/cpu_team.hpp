// One thread as a team of `pipeline.hpp`: its lines are rings of rows that stay in its own cache, and each
// part of a stage is one loop along a row, for the compiler to vectorise.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/hydro/pass.hpp"

namespace warpmark::hydro {

class ThreadTeam {
 public:
  static constexpr int kVector = 8;
  static constexpr int kMostLanes = 264;
  /// The largest squared rate that each lane has seen.
  using Rates = std::array<double, kMostLanes>;

  struct Lane {
    Index index;
    /// Counts the rows.
    unsigned tick;
  };

  template <int kAges, int kSharedAges>
  class Line {
   public:
    void set(Lane lane, double value) { cells_[place(lane, 0)] = value; }
    [[nodiscard]] double at(Lane lane, int age = 0) const { return cells_[place(lane, age)]; }
    [[nodiscard]] double beside(Lane lane, int offset, int age = 0) const {
      return cells_[place(lane, age) + offset];
    }
    [[nodiscard]] double either(Lane lane, bool is_first, int first, int second) const {
      const double one = beside(lane, first);
      const double other = beside(lane, second);
      return is_first ? one : other;
    }

   private:
    static Index place(Lane lane, int age) {
      return kVector + Index{(lane.tick + kAges - age) % kAges} * kMostLanes + lane.index;
    }

    /// The outermost lanes read a little beyond their row. What they make of it is never stored.
    alignas(64) double cells_[kAges * kMostLanes + 2 * kVector];
  };

  static int lanes_for(int columns) { return round_up(columns + kMargins, kVector); }

  ThreadTeam(const Pass& pass, const Tile& tile, int cell_row, int node_row, Rates& rates)
      : grid_(pass.grid),
        from_(pass.from),
        to_(pass.to),
        tile_(tile),
        lanes_(lanes_for(tile.end_column - tile.first_column)),
        origin_(tile.first_column - kMarginBefore),
        cell_row_(cell_row, grid_.ny),
        node_row_(node_row, grid_.ny),
        wall_factor_(pass.wall_factor()),
        rates_(rates) {}

  /// Each loop first asks for one of the coming rows, so that memory works while the core computes.
  void each(auto work) {
    prefetch_one_row();
    for_lanes(0, lanes_ / kVector * kVector, work);
  }
  static void sync() {}

  void load(auto take) {
    ++tick_;
    const Index cells = grid_.at(0, cell_row_.cell());
    const Index nodes = grid_.at(0, node_row_.node());
    const double y_sign = node_row_.sign(wall_factor_);
    const auto values_at = [&](Index cell, Index node, double x_sign) {
      return Values{{from_.density[cells + cell], from_.energy[cells + cell]},
                    {from_.xvel[nodes + node] * x_sign, from_.yvel[nodes + node] * y_sign},
                    from_.viscosity[cells + cell]};
    };
    const auto take_images = [&](int first, int end) {
      for (Image image(origin_ + first, grid_.nx); first < end; image.advance())
        take(Lane{first++, tick_}, values_at(image.cell(), image.node(), image.sign(wall_factor_)));
    };
    const int first_inside = std::max(0, 1 - origin_);
    const int end_inside = std::min(lanes_, grid_.nx - origin_);
    for_lanes(first_inside, end_inside,
              [&](Lane lane) { take(lane, values_at(origin_ + lane.index, origin_ + lane.index, 1)); });
    take_images(0, first_inside);
    take_images(end_inside, lanes_);
    cell_row_.advance();
    node_row_.advance();
    aim(0, from_, cell_row_.cell(), node_row_.node());
    prefetched_ = 0;
  }

  template <bool kWhole>
  void store(int row, auto make) {
    prefetch_one_row();
    const int next_row = std::clamp(row + 1, tile_.first_row, tile_.end_row - 1);
    aim(5, to_, next_row, next_row);
    if (row < tile_.first_row) return;
    const Index start = grid_.at(origin_, row);
    const double y_sign = row == 0 || row == grid_.ny ? 0 : 1;
    const double has_cells = row < grid_.ny ? 1 : 0;
    for_lanes(kMarginBefore, tile_.end_column - origin_, [&](Lane lane) {
      const Values values = make(lane);
      const Index at = start + lane.index;
      if constexpr (kWhole) {
        to_.density[at] = values.gas.density;
        to_.energy[at] = values.gas.energy;
        to_.xvel[at] = values.velocity.x;
        to_.yvel[at] = values.velocity.y * y_sign;
      }
      to_.viscosity[at] = values.viscosity;
      rates_[lane.index] = hydro_max(rates_[lane.index], has_cells * values.squared_rate);
    });
    if (kWhole && tile_.first_column == 0) to_.xvel[grid_.at(0, row)] = 0;
    if (tile_.end_column <= grid_.nx) return;
    if (kWhole) to_.xvel[grid_.at(grid_.nx, row)] = 0;
    rates_[grid_.nx - origin_] = 0;
  }

 private:
  void prefetch_one_row() {
    if (prefetched_ == coming_.size()) return;
    const double* const row = coming_[prefetched_++];
    for (int lane = 0; lane <= lanes_; lane += kVector) __builtin_prefetch(row + lane, 0, 2);
  }

  void aim(std::size_t first, const State& state, int cell_row, int node_row) {
    const Index cells = grid_.at(origin_, cell_row);
    const Index nodes = grid_.at(origin_, node_row);
    std::ranges::copy(std::array{state.density + cells, state.energy + cells, state.viscosity + cells,
                                 state.xvel + nodes, state.yvel + nodes},
                      coming_.begin() + first);
  }

  void for_lanes(Index first, Index end, auto work) const {
    const unsigned tick = tick_;
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (Index index = first; index < end; ++index) work(Lane{index, tick});
  }

  Grid grid_;
  State from_;
  State to_;
  Tile tile_;
  int lanes_;
  /// The column of lane 0.
  int origin_;
  Image cell_row_;
  Image node_row_;
  double wall_factor_;
  unsigned tick_ = 0;
  /// Where the next row will be loaded from and stored, and how many of them have been prefetched.
  std::array<const double*, 10> coming_{};
  std::size_t prefetched_ = 0;
  Rates& rates_;
};

}  // namespace warpmark::hydro
