// The arrays of a simulation, and what is read from them afterwards.
#include "kernels/hydro/hydro.hpp"

#include <fmt/format.h>

#include <vector>

#include "kernels/hydro/pass.hpp"
#include "kernels/hydro/rim.hpp"

namespace warpmark::hydro {
namespace {

GasFields<Array<double>> declare_gas(auto declare) {
  return {declare("density"), declare("energy"), declare("xvel"), declare("yvel")};
}

HydroQuad corners(const Grid& grid, const double* field, int i, int j) {
  const Index at = grid.at(i, j);
  return {field[at], field[at + 1], field[at + grid.pitch()], field[at + grid.pitch() + 1]};
}

double sum_of_squares(HydroQuad f) { return f.sw * f.sw + f.se * f.se + f.nw * f.nw + f.ne * f.ne; }

struct Cell {
  int i = 0;
  int j = 0;
  double score = 0;
};

/// The first cell with the highest score.
Cell worst_cell(const Grid& grid, auto score_of) {
  std::vector<Cell> of_row(grid.ny);
#pragma omp parallel for schedule(static)
  for (int j = 0; j < grid.ny; ++j) {
    Cell worst;
    for (int i = 0; i < grid.nx; ++i) {
      if (const double score = score_of(i, j); score > worst.score) worst = {i, j, score};
    }
    of_row[j] = worst;
  }
  return *std::ranges::max_element(of_row, {}, &Cell::score);
}

std::string describe(const Grid& grid, GasFields<const double*> gas, Cell cell) {
  const Index at = grid.at(cell.i, cell.j);
  return fmt::format("cell ({}, {}) at x = {:.6g}, y = {:.6g}, which has density {:.6g} and energy {:.6g}",
                     cell.i, cell.j, grid.xmin + (cell.i + 0.5) * grid.dx,
                     grid.ymin + (cell.j + 0.5) * grid.dy, gas.density[at], gas.energy[at]);
}

}  // namespace

Arrays::Arrays(Layout& layout, GasFields<Array<double>> state, std::size_t size, const std::string& prefix)
    : gas(state),
      pressure(layout.scratch<double>(prefix + "pressure", size)),
      viscosity(layout.scratch<double>(prefix + "viscosity", size)),
      new_xvel(layout.scratch<double>(prefix + "new_xvel", size)),
      new_yvel(layout.scratch<double>(prefix + "new_yvel", size)),
      x_flux(layout.scratch<double>(prefix + "x_flux", size)),
      y_flux(layout.scratch<double>(prefix + "y_flux", size)),
      node_flux(layout.scratch<double>(prefix + "node_flux", size)),
      node_mass(layout.scratch<double>(prefix + "node_mass", size)) {}

Simulation::Simulation(Layout& layout, const Grid& grid, const Limits& limits, Walls walls)
    : grid(grid),
      limits(limits),
      walls(walls),
      arrays(layout, declare_gas([&](const char* name) { return layout.state<double>(name, grid.size()); }),
             grid.size(), ""),
      clock(layout.state<double>("clock", sizeof(Clock) / sizeof(double))),
      tally(layout.device_scratch<std::uint64_t>("tally", sizeof(Tally) / sizeof(std::uint64_t))) {
  if (walls == Walls::mirror) return;
  const std::size_t size = std::max(rim_grid(grid, false).size(), rim_grid(grid, true).size());
  const auto declare = [&](const char* name) {
    return layout.scratch<double>(fmt::format("rim_{}", name), size);
  };
  rim = {layout, declare_gas(declare), size, "rim_"};
}

SweepShape::SweepShape(const Grid& whole, std::size_t step, int turn)
    : grid(whole),
      is_first(turn == 0),
      is_along_y((step + turn) % 2 == 0),
      cell_flux(is_along_y ? "y_cell_flux" : "x_cell_flux"),
      cell_update(is_along_y ? "y_cell_update" : "x_cell_update"),
      node_flux(is_along_y ? "y_node_flux" : "x_node_flux"),
      momentum_flux(is_along_y ? "y_momentum_flux" : "x_momentum_flux"),
      momentum_update(is_along_y ? "y_momentum_update" : "x_momentum_update") {}

FieldWindow SweepShape::window(int before, int along, int across) const {
  FieldWindow window = is_along_y ? window_of(grid, across, along) : window_of(grid, along, across);
  window.first = is_along_y ? grid.at(0, -before) : grid.at(-before, 0);
  return window;
}

FieldWindow window_of(const Grid& grid, int more_columns, int more_rows) {
  const auto count = [](Index value) { return static_cast<std::size_t>(value); };
  return {count(grid.at(0, 0)), count(grid.nx + more_columns), count(grid.ny + more_rows),
          count(grid.pitch())};
}

Summary summarise(const Grid& grid, GasFields<const double*> gas) {
  // Summing by rows keeps the rounding small, and the same on any number of threads.
  std::vector<Summary> of_row(grid.ny);
#pragma omp parallel for schedule(static)
  for (int j = 0; j < grid.ny; ++j) {
    Summary row;
    for (int i = 0; i < grid.nx; ++i) {
      const double density = gas.density[grid.at(i, j)];
      row.mass += density;
      row.internal_energy += density * gas.energy[grid.at(i, j)];
      row.kinetic_energy +=
          density *
          (sum_of_squares(corners(grid, gas.xvel, i, j)) + sum_of_squares(corners(grid, gas.yvel, i, j))) / 8;
    }
    of_row[j] = row;
  }
  const auto total = [&](double Summary::* part) {
    long double sum = 0;
    for (const Summary& row : of_row) sum += row.*part;
    return static_cast<double>(sum) * grid.dx * grid.dy;
  };
  return {total(&Summary::mass), total(&Summary::internal_energy), total(&Summary::kinetic_energy)};
}

std::optional<std::string> diagnose(const Grid& grid, GasFields<const double*> gas, const Clock& clock) {
  const HydroSpacing spacing = grid.spacing();
  const auto gas_at = [&](int i, int j) {
    const Index at = grid.at(std::clamp(i, 0, grid.nx - 1), std::clamp(j, 0, grid.ny - 1));
    return HydroGas{gas.density[at], gas.energy[at]};
  };
  const Cell broken = worst_cell(grid, [&](int i, int j) {
    const auto [density, energy] = gas_at(i, j);
    const double speeds =
        sum_of_squares(corners(grid, gas.xvel, i, j)) + sum_of_squares(corners(grid, gas.yvel, i, j));
    return !std::isfinite(density * energy + speeds) ? 2.0 : density <= 0 || energy < 0 ? 1.0 : 0.0;
  });
  if (broken.score > 0) {
    return fmt::format("{} {} in {}",
                       clock.steps > 0 ? fmt::format("step {} left", clock.steps) : "step 1 starts from",
                       broken.score > 1 ? "a value that is not finite" : "a negative density or energy",
                       describe(grid, gas, broken));
  }
  if (!clock.has_collapsed()) return std::nullopt;

  const Cell fastest = worst_cell(grid, [&](int i, int j) {
    const HydroQuad u = corners(grid, gas.xvel, i, j);
    const HydroQuad v = corners(grid, gas.yvel, i, j);
    const HydroVector rise{hydro_pressure(gas_at(i + 1, j)) - hydro_pressure(gas_at(i - 1, j)),
                           hydro_pressure(gas_at(i, j + 1)) - hydro_pressure(gas_at(i, j - 1))};
    return hydro_squared_rate(spacing, gas_at(i, j), hydro_specific_viscosity(spacing, u, v, rise), u, v);
  });
  if (fastest.score >= HYDRO_BROKEN_RATE)
    return fmt::format("at step {} the time step is not finite in {}", clock.steps + 1,
                       describe(grid, gas, fastest));
  return fmt::format("at step {} the time step collapsed to {:.3g}, below {}, in {}", clock.steps + 1,
                     clock.dt, kLeastTimestep, describe(grid, gas, fastest));
}

}  // namespace warpmark::hydro
