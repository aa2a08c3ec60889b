// The compressible Euler equations of an ideal gas in two dimensions, by CloverLeaf's scheme: density and
// energy in cells, velocity at nodes. A step moves the mesh with the gas, then remaps the gas to the old mesh
// along each axis in turn, x first in odd steps.
//
// Every variant advances `Arrays::gas` and `clock` until the clock has run out. A step that would be too
// short, or would start from a broken cell, is not taken; `diagnose` then says where.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "kernels/hydro/scheme.hpp"
#include "kernels/runtime/stages.hpp"

namespace warpmark::hydro {

/// CloverLeaf takes the image of a flux that runs beside a wall from one cell too far in, which leaks mass.
enum class Walls : std::uint8_t { mirror, cloverleaf };

template <class T>
struct GasFields {
  T density, energy, xvel, yvel;
};

/// Each array has `Grid::size` elements. Fluxes and masses are in units of a cell's volume.
struct Arrays {
  Arrays() = default;
  /// Declares the working arrays.
  Arrays(Layout& layout, GasFields<Array<double>> state, std::size_t size, const std::string& prefix);

  GasFields<Array<double>> gas;
  Array<double> pressure, viscosity, new_xvel, new_yvel, x_flux, y_flux, node_flux, node_mass;

  // These take the place of fields that are no longer needed.
  [[nodiscard]] Array<double> mass_flux() const { return pressure; }
  [[nodiscard]] Array<double> energy_flux() const { return viscosity; }
  [[nodiscard]] Array<double> xvel_flux() const { return pressure; }
  [[nodiscard]] Array<double> yvel_flux() const { return viscosity; }
};

struct Simulation {
  /// Declares the arrays.
  Simulation(Layout& layout, const Grid& grid, const Limits& limits, Walls walls);

  [[nodiscard]] Clock start() const { return {.dt = limits.initial_timestep}; }
  [[nodiscard]] Field timestep() const { return {"timestep", clock, {.columns = 1}}; }

  Grid grid;
  Limits limits;
  Walls walls;
  Arrays arrays;
  /// One `Clock`.
  Array<double> clock;
  /// For the fused variants: the strips along CloverLeaf's walls, and a `Tally`.
  Arrays rim;
  Array<std::uint64_t> tally;
};

inline Clock clock_in(std::span<const double> values) { return {values[0], values[1], values[2], values[3]}; }
inline std::array<double, 4> values_of(const Clock& clock) {
  return {clock.dt, clock.steps, clock.time, clock.is_over};
}

/// The names and extents of a sweep's stages, which the variants must agree on for `debug`.
struct SweepShape {
  /// `turn` is 0 or 1.
  SweepShape(const Grid& whole, std::size_t step, int turn);

  /// The window that starts `before` places ahead of the first wall and has `along` x `across` more places
  /// than there are cells.
  [[nodiscard]] FieldWindow window(int before, int along, int across) const;
  [[nodiscard]] FieldWindow faces() const { return window(0, 1, 0); }
  [[nodiscard]] FieldWindow node_fluxes() const { return window(2, 4, 1); }
  [[nodiscard]] FieldWindow node_masses() const { return window(1, 3, 1); }
  [[nodiscard]] FieldWindow momentum_fluxes() const { return window(1, 2, 1); }

  Grid grid;
  bool is_first;
  bool is_along_y;
  std::string_view cell_flux, cell_update, node_flux, momentum_flux, momentum_update;
};

/// The cells, with so many more columns and rows.
FieldWindow window_of(const Grid& grid, int more_columns = 0, int more_rows = 0);

void reference(const Simulation& simulation, Context& context);
/// A loop for each stage, under the context's programming model.
void staged(const Simulation& simulation, Context& context, Residence residence);

// These two make one pass over memory for each step.
void cpu(const Simulation& simulation, Context& context);
void cuda(const Simulation& simulation, Context& context);

auto gas_in(const Simulation& simulation, auto& arrays) {
  const GasFields<Array<double>>& gas = simulation.arrays.gas;
  return GasFields<decltype(arrays[gas.density].data())>{arrays[gas.density].data(),
                                                         arrays[gas.energy].data(), arrays[gas.xvel].data(),
                                                         arrays[gas.yvel].data()};
}

struct Summary {
  double mass = 0;
  double internal_energy = 0;
  double kinetic_energy = 0;
};

Summary summarise(const Grid& grid, GasFields<const double*> gas);
/// Says at which step and where a run failed, if it did.
std::optional<std::string> diagnose(const Grid& grid, GasFields<const double*> gas, const Clock& clock);

}  // namespace warpmark::hydro
