// Launches the bodies of `bodies.h` in the order of a step.
#pragma once

#include "kernels/hydro/bodies.h"
#include "kernels/hydro/hydro.hpp"

namespace warpmark::hydro {

class StagedStep {
 public:
  /// Without `stages` the loops are neither named nor copied for.
  StagedStep(Context& context, Stages* stages, const Grid& grid, const Arrays& arrays, Walls walls);

  void find_viscosity();
  [[nodiscard]] double allowed_timestep();
  void advance(std::size_t step, double dt);

 private:
  void move_with_gas();
  void sweep(const SweepShape& shape);
  [[nodiscard]] HydroSweep sweep_arguments(const SweepShape& shape) const;

  /// Runs `loop` over `window`.
  template <class Arguments>
  void run(std::string_view stage, Loop<Arguments> loop, const Arguments& arguments,
           const FieldWindow& window, Stages::List read, Stages::List written);

  Context& context_;
  Stages* stages_;
  Grid grid_;
  Arrays arrays_;
  Walls walls_;
  HydroLagrange lagrange_;

  FieldWindow cells_ = window_of(grid_);
  FieldWindow nodes_ = window_of(grid_, 1, 1);
  Field density_{"density", arrays_.gas.density, cells_};
  Field energy_{"energy", arrays_.gas.energy, cells_};
  Field xvel_{"xvel", arrays_.gas.xvel, nodes_};
  Field yvel_{"yvel", arrays_.gas.yvel, nodes_};
  Field pressure_{"pressure", arrays_.pressure, cells_};
  Field viscosity_{"viscosity", arrays_.viscosity, cells_};
  Field new_xvel_{"new_xvel", arrays_.new_xvel, nodes_};
  Field new_yvel_{"new_yvel", arrays_.new_yvel, nodes_};
  Field x_flux_{"x_flux", arrays_.x_flux, window_of(grid_, 1, 0)};
  Field y_flux_{"y_flux", arrays_.y_flux, window_of(grid_, 0, 1)};
};

}  // namespace warpmark::hydro
