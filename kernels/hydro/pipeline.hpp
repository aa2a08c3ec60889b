// A whole time step in one pass over memory, for the `cpu` and `cuda` variants.
//
// A team of lanes, one for each column of a tile, marches up its rows. Each stage works a row or two behind
// the one before it, and keeps only the last few rows of what it makes. The pass ends with the viscosity and
// the time step of the next step, so it reads and writes five fields and nothing else.
//
// A tile loads a margin of its neighbours' cells and repeats their work. Beyond a wall it loads the mirror
// image of the gas, which then evolves as a mirror image, so no stage knows of walls.
//
// A `Team` provides:
// - `Line<kAges, kSharedAges>`: a value for each lane, of the last `kAges` rows. It is `set` once for each
//   row. Other lanes can read the newest `kSharedAges` rows after a `sync`.
// - `each(work)`, which calls `work(lane)` for every lane, and `sync()`.
// - `load(take)`, which reads the `Values` of the next row, and `store<kWhole>(row, make)`.
#pragma once

#include "kernels/hydro/pass.hpp"

namespace warpmark::hydro {

/// What one stage hands to the next: a cell, its south-west node, and the faces that the sweeps need.
struct Parcel {
  HydroGas gas;
  HydroVector velocity;
  /// Through the cell's first face along the coming sweep, and the cell's volume before that sweep.
  double flux;
  double volume;
  /// The same for the sweep after it.
  double later_flux;
  double later_volume;
};

/// The corners of the cell under the newest row of nodes.
WARPMARK_SHARED HydroQuad corners(const auto& nodes, auto lane) {
  return {nodes.at(lane, 1), nodes.beside(lane, 1, 1), nodes.at(lane), nodes.beside(lane, 1)};
}

/// The cells around the south-west node of the newest row of cells.
WARPMARK_SHARED HydroQuad around(const auto& cells, auto lane) {
  return {cells.beside(lane, -1, 1), cells.at(lane, 1), cells.beside(lane, -1), cells.at(lane)};
}

/// Moves the gas with the mesh. It hands on the row before the one that it loads.
template <class Team, bool kXFirst>
class Lagrange {
 public:
  static constexpr int kLag = 1;

  WARPMARK_SHARED void run(Team& team, HydroSpacing h, double dt, auto& next) {
    team.load([&](auto lane, const Values& loaded) {
      density_.set(lane, loaded.gas.density);
      energy_.set(lane, loaded.gas.energy);
      viscosity_.set(lane, loaded.viscosity);
      u_.set(lane, loaded.velocity.x);
      v_.set(lane, loaded.velocity.y);
    });
    team.sync();
    team.each([&](auto lane) {
      const double viscosity = viscosity_.at(lane);
      stress_.set(
          lane, viscosity + hydro_predicted_pressure(h, dt, {density_.at(lane), energy_.at(lane)}, viscosity,
                                                     corners(u_, lane), corners(v_, lane)));
    });
    team.sync();
    team.each([&](auto lane) {
      const HydroVector old{u_.at(lane, 1), v_.at(lane, 1)};
      const HydroVector moved = hydro_accelerated(h, dt, old, around(stress_, lane), around(density_, lane));
      const double u_sum = old.x + moved.x;
      new_u_.set(lane, moved.x);
      new_v_.set(lane, moved.y);
      u_sum_.set(lane, u_sum);
      v_sum_.set(lane, old.y + moved.y);
      x_flux_.set(lane, hydro_volume_flux(h.half_per_dx, dt, u_sum_.at(lane, 1), u_sum));
    });
    team.sync();
    team.each([&](auto lane) {
      const double north = hydro_volume_flux(h.half_per_dy, dt, v_sum_.at(lane), v_sum_.beside(lane, 1));
      y_flux_.set(lane, north);
      const HydroVector flux{x_flux_.at(lane), y_flux_.at(lane, 1)};
      const HydroVector swell{x_flux_.beside(lane, 1) - flux.x, north - flux.y};
      next.take(lane, {.gas = hydro_expanded({density_.at(lane, 1), energy_.at(lane, 1)}, stress_.at(lane, 1),
                                             swell.x + swell.y),
                       .velocity = {new_u_.at(lane, 1), new_v_.at(lane, 1)},
                       .flux = kXFirst ? flux.x : flux.y,
                       .volume = 1 + (swell.x + swell.y),
                       .later_flux = kXFirst ? flux.y : flux.x,
                       .later_volume = 1 + (kXFirst ? swell.y : swell.x)});
    });
  }

 private:
  template <int kAges, int kSharedAges = 0>
  using Line = Team::template Line<kAges, kSharedAges>;

  Line<2, 2> density_, u_, v_, stress_;
  Line<2> energy_, new_u_, new_v_, u_sum_, y_flux_;
  Line<1> viscosity_;
  Line<1, 1> v_sum_, x_flux_;
};

/// Remaps the gas along one axis. Along x a neighbour is another lane; along y it is another row, so each
/// part must lag behind the rows that it reads.
template <class Team, bool kAlongY, bool kIsFirst>
class Sweep {
 public:
  static constexpr int kLag = kAlongY ? 3 : 0;

  WARPMARK_SHARED void take(auto lane, const Parcel& parcel) {
    density_.set(lane, parcel.gas.density);
    energy_.set(lane, parcel.gas.energy);
    u_.set(lane, parcel.velocity.x);
    v_.set(lane, parcel.velocity.y);
    flux_.set(lane, parcel.flux);
    volume_.set(lane, parcel.volume);
    if constexpr (kIsFirst) {
      later_flux_.set(lane, parcel.later_flux);
      later_volume_.set(lane, parcel.later_volume);
    }
  }

  WARPMARK_SHARED void run(Team& team, auto& next) {
    if constexpr (kAlongY) {
      team.each([&](auto lane) {
        find_cell_flux(lane);
        update_cell(lane);
      });
      team.sync();
      team.each([&](auto lane) {
        share_among_nodes(lane);
        find_momentum_flux(lane);
        next.take(lane, remapped(lane));
      });
    } else {
      team.sync();
      team.each([&](auto lane) { find_cell_flux(lane); });
      team.sync();
      team.each([&](auto lane) {
        update_cell(lane);
        share_among_nodes(lane);
      });
      team.sync();
      team.each([&](auto lane) { find_momentum_flux(lane); });
      team.sync();
      team.each([&](auto lane) { next.take(lane, remapped(lane)); });
    }
  }

 private:
  /// Read up to `kRows - 1` rows late along y, and by other lanes along x.
  template <int kRows>
  using Along = Team::template Line<kAlongY ? kRows : 1, kAlongY ? 0 : 1>;
  /// Only delayed.
  template <int kRows>
  using Own = Team::template Line<kAlongY ? kRows : 1, 0>;
  using Across = Team::template Line<kAlongY ? 1 : 2, kAlongY ? 1 : 0>;

  /// `offset` places along the sweep from a part that is `lag` rows behind the line.
  static WARPMARK_SHARED double along(const auto& line, auto lane, int lag, int offset = 0) {
    if constexpr (kAlongY) return line.at(lane, lag - offset);
    return offset == 0 ? line.at(lane) : line.beside(lane, offset);
  }

  static WARPMARK_SHARED double either(const auto& line, auto lane, int lag, bool is_first, int first,
                                       int second) {
    if constexpr (!kAlongY) return line.either(lane, is_first, first, second);
    const double one = along(line, lane, lag, first);
    const double other = along(line, lane, lag, second);
    return is_first ? one : other;
  }

  /// For a flux between the places at `before` and `before + 1`.
  static WARPMARK_SHARED HydroStream stream(const auto& line, auto lane, int lag, bool is_forward,
                                            int before) {
    return {either(line, lane, lag, is_forward, before - 1, before + 2),
            either(line, lane, lag, is_forward, before, before + 1),
            either(line, lane, lag, is_forward, before + 1, before)};
  }

  static WARPMARK_SHARED double sum_across(const Across& line, auto lane) {
    return line.at(lane) + (kAlongY ? line.beside(lane, -1) : line.at(lane, 1));
  }

  WARPMARK_SHARED void find_cell_flux(auto lane) {
    const double volume_flux = along(flux_, lane, 1);
    const bool is_forward = volume_flux > 0;
    const HydroFlux flux =
        hydro_cell_flux(volume_flux, either(volume_, lane, 1, is_forward, -1, 0),
                        stream(density_, lane, 1, is_forward, -1), stream(energy_, lane, 1, is_forward, -1));
    mass_flux_.set(lane, flux.mass);
    energy_flux_.set(lane, flux.energy);
  }

  WARPMARK_SHARED void update_cell(auto lane) {
    const HydroFlux in{along(mass_flux_, lane, 1), along(energy_flux_, lane, 1)};
    const HydroFlux out{along(mass_flux_, lane, 1, 1), along(energy_flux_, lane, 1, 1)};
    const HydroGas gas =
        hydro_remapped({along(density_, lane, 2), along(energy_, lane, 2)}, along(volume_, lane, 2), in, out);
    cell_mass_.set(lane, gas.density);
    throughput_.set(lane, in.mass + out.mass);
    new_density_.set(lane,
                     kIsFirst ? gas.density * HYDRO_INVERSE(along(later_volume_, lane, 2)) : gas.density);
    new_energy_.set(lane, gas.energy);
  }

  /// Masses and fluxes of nodes are four times too large from here on. Only their ratios matter.
  WARPMARK_SHARED void share_among_nodes(auto lane) {
    node_flux_.set(lane, sum_across(throughput_, lane));
    edge_mass_.set(lane, sum_across(cell_mass_, lane));
  }

  WARPMARK_SHARED void find_momentum_flux(auto lane) {
    const double flux = along(node_flux_, lane, 1);
    const double edge = along(edge_mass_, lane, 1);
    const double after = along(edge_mass_, lane, 1, -1) + edge;
    const double before = hydro_mass_before(after, along(node_flux_, lane, 1, -1), flux);
    const double next_before =
        hydro_mass_before(edge + along(edge_mass_, lane, 1, 1), flux, along(node_flux_, lane, 1, 1));
    const bool is_forward = flux >= 0;
    const HydroVector momentum =
        hydro_momentum_flux(flux, is_forward ? before : next_before, stream(u_, lane, 3, is_forward, 0),
                            stream(v_, lane, 3, is_forward, 0));
    mass_before_.set(lane, before);
    mass_after_.set(lane, after);
    u_flux_.set(lane, momentum.x);
    v_flux_.set(lane, momentum.y);
  }

  [[nodiscard]] WARPMARK_SHARED Parcel remapped(auto lane) const {
    return {.gas = {along(new_density_, lane, 1), along(new_energy_, lane, 1)},
            .velocity = hydro_remapped_velocity({along(u_, lane, 3), along(v_, lane, 3)},
                                                mass_before_.at(lane), mass_after_.at(lane),
                                                {along(u_flux_, lane, 0, -1), along(v_flux_, lane, 0, -1)},
                                                {u_flux_.at(lane), v_flux_.at(lane)}),
            .flux = along(later_flux_, lane, 3),
            .volume = along(later_volume_, lane, 3),
            .later_flux = 0,
            .later_volume = 0};
  }

  Along<4> density_, energy_;
  Along<5> u_, v_;
  Along<3> volume_, node_flux_, edge_mass_;
  Along<2> mass_flux_, energy_flux_, u_flux_, v_flux_;
  Across cell_mass_, throughput_;
  Own<4> later_flux_, later_volume_;
  Own<2> flux_, new_density_, new_energy_;
  Own<1> mass_before_, mass_after_;
};

/// Finds the viscosity and the rate of the row before the one that it was given, and stores that row.
template <class Team>
class Survey {
 public:
  static constexpr int kLag = 1;

  WARPMARK_SHARED void take(auto lane, const Parcel& parcel) { take(lane, parcel.gas, parcel.velocity); }

  WARPMARK_SHARED void take(auto lane, HydroGas gas, HydroVector velocity) {
    density_.set(lane, gas.density);
    energy_.set(lane, gas.energy);
    pressure_.set(lane, hydro_pressure(gas));
    u_.set(lane, velocity.x);
    v_.set(lane, velocity.y);
  }

  template <bool kWhole>
  WARPMARK_SHARED void run(Team& team, int row, HydroSpacing h) {
    team.sync();
    team.template store<kWhole>(row, [&](auto lane) {
      const HydroGas gas{density_.at(lane, 1), energy_.at(lane, 1)};
      const HydroQuad u = corners(u_, lane);
      const HydroQuad v = corners(v_, lane);
      const double viscosity =
          hydro_specific_viscosity(h, u, v,
                                   {pressure_.beside(lane, 1, 1) - pressure_.beside(lane, -1, 1),
                                    pressure_.at(lane) - pressure_.at(lane, 2)});
      return Values{gas, {u.sw, v.sw}, gas.density * viscosity, hydro_squared_rate(h, gas, viscosity, u, v)};
    });
  }

 private:
  Team::template Line<2, 0> density_, energy_;
  Team::template Line<3, 2> pressure_;
  Team::template Line<2, 2> u_, v_;
};

/// The stages of one kind of pass. `run` is called for each row from `first_row(tile)` to `end_row(tile)`.
template <class Team, PassKind kKind>
class Pipeline {
 public:
  static WARPMARK_SHARED int first_row(const Tile& tile) { return tile.first_row - kMarginBefore - 1; }
  static WARPMARK_SHARED int end_row(const Tile& tile) { return tile.end_row + kLag; }
  static constexpr int kNodeRowsAhead = 1;

  WARPMARK_SHARED void run(Team& team, int row, HydroSpacing h, double dt) {
    lagrange_.run(team, h, dt, first_);
    first_.run(team, second_);
    second_.run(team, survey_);
    survey_.template run<true>(team, row - kLag, h);
  }

 private:
  static constexpr bool kXFirst = kKind == PassKind::x_then_y;
  static constexpr int kLag =
      Lagrange<Team, kXFirst>::kLag + Sweep<Team, true, true>::kLag + Survey<Team>::kLag;

  Lagrange<Team, kXFirst> lagrange_;
  Sweep<Team, !kXFirst, true> first_;
  Sweep<Team, kXFirst, false> second_;
  Survey<Team> survey_;
};

template <class Team>
class Pipeline<Team, PassKind::survey> {
 public:
  static WARPMARK_SHARED int first_row(const Tile& tile) { return tile.first_row - 1; }
  static WARPMARK_SHARED int end_row(const Tile& tile) { return tile.end_row + Survey<Team>::kLag; }
  static constexpr int kNodeRowsAhead = 0;

  WARPMARK_SHARED void run(Team& team, int row, HydroSpacing h, double /*dt*/) {
    team.load([&](auto lane, const Values& loaded) { survey_.take(lane, loaded.gas, loaded.velocity); });
    survey_.template run<false>(team, row - Survey<Team>::kLag, h);
    team.sync();
  }

 private:
  Survey<Team> survey_;
};

}  // namespace warpmark::hydro
