#include "kernels/hydro/staged.hpp"

namespace warpmark::hydro {
namespace {

LoopExtent extent_of(const FieldWindow& window) {
  return {static_cast<Index>(window.columns), static_cast<Index>(window.rows)};
}

}  // namespace

StagedStep::StagedStep(Context& context, Stages* stages, const Grid& grid, const Arrays& arrays, Walls walls)
    : context_(context),
      stages_(stages),
      grid_(grid),
      arrays_(arrays),
      walls_(walls),
      lagrange_{.density = context[arrays.gas.density].data(),
                .energy = context[arrays.gas.energy].data(),
                .xvel = context[arrays.gas.xvel].data(),
                .yvel = context[arrays.gas.yvel].data(),
                .pressure = context[arrays.pressure].data(),
                .viscosity = context[arrays.viscosity].data(),
                .new_xvel = context[arrays.new_xvel].data(),
                .new_yvel = context[arrays.new_yvel].data(),
                .x_flux = context[arrays.x_flux].data(),
                .y_flux = context[arrays.y_flux].data(),
                .origin = grid.at(0, 0),
                .pitch = grid.pitch(),
                .nx = grid.nx,
                .ny = grid.ny,
                .spacing = grid.spacing(),
                .dt = 0} {}

template <class Arguments>
void StagedStep::run(std::string_view stage, Loop<Arguments> loop, const Arguments& arguments,
                     const FieldWindow& window, Stages::List read, Stages::List written) {
  if (stages_ == nullptr) return context_.loops().for_each(loop, arguments, extent_of(window));
  stages_->run(stage, loop, arguments, extent_of(window), read, written);
}

void StagedStep::find_viscosity() {
  run("gas", hydro_gas_loop, lagrange_, cells_, {density_, energy_}, {pressure_});
  run("viscosity", hydro_viscosity_loop, lagrange_, cells_, {density_, pressure_, xvel_, yvel_},
      {viscosity_});
}

double StagedStep::allowed_timestep() {
  return allowed_step(-stages_->least(hydro_rate_loop, lagrange_, extent_of(cells_),
                                      {density_, energy_, viscosity_, xvel_, yvel_}));
}

void StagedStep::advance(std::size_t step, double dt) {
  lagrange_.dt = dt;
  move_with_gas();
  for (const int turn : {0, 1}) sweep({grid_, step, turn});
}

void StagedStep::move_with_gas() {
  run("predictor", hydro_predictor_loop, lagrange_, cells_, {density_, energy_, viscosity_, xvel_, yvel_},
      {pressure_});
  run("acceleration", hydro_acceleration_loop, lagrange_, nodes_,
      {density_, pressure_, viscosity_, xvel_, yvel_}, {new_xvel_, new_yvel_});
  run("volume_flux", hydro_face_flux_loop, lagrange_, nodes_, {xvel_, yvel_, new_xvel_, new_yvel_},
      {x_flux_, y_flux_});
  run("corrector", hydro_corrector_loop, lagrange_, cells_,
      {density_, energy_, pressure_, viscosity_, x_flux_, y_flux_}, {density_, energy_});
}

HydroSweep StagedStep::sweep_arguments(const SweepShape& shape) const {
  const bool y = shape.is_along_y;
  return {.density = lagrange_.density,
          .energy = lagrange_.energy,
          .old_xvel = shape.is_first ? lagrange_.new_xvel : lagrange_.xvel,
          .old_yvel = shape.is_first ? lagrange_.new_yvel : lagrange_.yvel,
          .xvel = lagrange_.xvel,
          .yvel = lagrange_.yvel,
          .flux_along = y ? lagrange_.y_flux : lagrange_.x_flux,
          .flux_across = y ? lagrange_.x_flux : lagrange_.y_flux,
          .mass_flux = context_[arrays_.mass_flux()].data(),
          .energy_flux = context_[arrays_.energy_flux()].data(),
          .node_flux = context_[arrays_.node_flux].data(),
          .node_mass = context_[arrays_.node_mass].data(),
          .xvel_flux = context_[arrays_.xvel_flux()].data(),
          .yvel_flux = context_[arrays_.yvel_flux()].data(),
          .origin = grid_.at(0, 0),
          .a_stride = y ? grid_.pitch() : 1,
          .b_stride = y ? 1 : grid_.pitch(),
          .a_cells = y ? grid_.ny : grid_.nx,
          .b_cells = y ? grid_.nx : grid_.ny,
          .is_along_y = y ? 1 : 0,
          .is_first = shape.is_first ? 1 : 0,
          .wall_shift = walls_ == Walls::cloverleaf ? 1 : 0};
}

void StagedStep::sweep(const SweepShape& shape) {
  const HydroSweep arguments = sweep_arguments(shape);
  const Field& along = shape.is_along_y ? y_flux_ : x_flux_;
  // Only the first sweep reads the fluxes across it. An array that a list names twice is copied once.
  const Field& across = !shape.is_first ? density_ : shape.is_along_y ? x_flux_ : y_flux_;
  const Field& old_xvel = shape.is_first ? new_xvel_ : xvel_;
  const Field& old_yvel = shape.is_first ? new_yvel_ : yvel_;
  const Field mass_flux{"mass_flux", arrays_.mass_flux(), shape.faces()};
  const Field energy_flux{"energy_flux", arrays_.energy_flux(), shape.faces()};
  const Field node_flux{"node_flux", arrays_.node_flux, shape.node_fluxes()};
  const Field node_mass{"node_mass", arrays_.node_mass, shape.node_masses()};
  const Field xvel_flux{"xvel_flux", arrays_.xvel_flux(), shape.momentum_fluxes()};
  const Field yvel_flux{"yvel_flux", arrays_.yvel_flux(), shape.momentum_fluxes()};

  run(shape.cell_flux, hydro_cell_fluxes_loop, arguments, shape.faces(), {density_, energy_, along, across},
      {mass_flux, energy_flux});
  run(shape.cell_update, hydro_cell_update_loop, arguments, cells_,
      {density_, energy_, along, across, mass_flux, energy_flux}, {density_, energy_});
  run(shape.node_flux, hydro_node_fluxes_loop, arguments, shape.node_fluxes(), {density_, across, mass_flux},
      {node_flux, node_mass});
  run(shape.momentum_flux, hydro_momentum_fluxes_loop, arguments, shape.momentum_fluxes(),
      {old_xvel, old_yvel, node_flux, node_mass}, {xvel_flux, yvel_flux});
  run(shape.momentum_update, hydro_momentum_update_loop, arguments, nodes_,
      {old_xvel, old_yvel, node_flux, node_mass, xvel_flux, yvel_flux}, {xvel_, yvel_});
}

void staged(const Simulation& simulation, Context& context, Residence residence) {
  Stages stages(context, residence);
  StagedStep step(context, &stages, simulation.grid, simulation.arrays, simulation.walls);
  Clock clock = simulation.start();
  const auto record = [&] {
    HydroClockRecord arguments{context[simulation.clock].data(), {}};
    std::ranges::copy(values_of(clock), arguments.values);
    return arguments;
  };
  const LoopExtent whole_clock{std::ssize(values_of(clock))};

  for (std::size_t number = 1; clock.is_over == 0; ++number) {
    stages.begin_step();
    step.find_viscosity();
    clock.choose_step(simulation.limits, step.allowed_timestep());
    stages.run("timestep", hydro_record_clock_loop, record(), whole_clock, {}, {simulation.timestep()});
    if (clock.is_over != 0) return;
    step.advance(number, clock.dt);
    clock.count_step(simulation.limits);
  }
  context.loops().for_each(hydro_record_clock_loop, record(), whole_clock);
}

}  // namespace warpmark::hydro
