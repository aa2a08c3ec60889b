// The host's part of the fused variants. Passes go back and forth between two sets of arrays, and keep the
// clock themselves, so the host queues many before it looks at the clock.
#include <functional>

#include "kernels/hydro/rim.hpp"
#include "kernels/hydro/staged.hpp"

namespace warpmark::hydro {
namespace {

/// Passes that are queued after the end cost a launch each.
constexpr std::size_t kStepsBetweenLooks = 32;

class FusedRun {
 public:
  FusedRun(const Simulation& simulation, Context& context, const std::function<void(const Pass&)>& run_pass)
      : simulation_(simulation), context_(context), run_pass_(run_pass) {}

  void run() {
    const bool has_rim = simulation_.walls == Walls::cloverleaf;
    const std::size_t batch = has_rim || context_.is_watched() ? 1 : kStepsBetweenLooks;
    const auto last_step = static_cast<std::size_t>(simulation_.limits.end_step);
    run_pass(PassKind::survey, 0, 0, true);
    Clock clock = batch == 1 ? read_clock() : simulation_.start();
    for (std::size_t step = 1; clock.is_over == 0; ++step) {
      name_survey(step);
      run_pass(step % 2 == 1 ? PassKind::x_then_y : PassKind::y_then_x, step - 1, step, !has_rim);
      if (has_rim) {
        for (const bool is_low_and_high : {false, true}) amend_rim(is_low_and_high, step, clock.dt);
        run_pass(PassKind::survey, step, step, true);
      }
      name_results(step);
      if (step % batch == 0 || step == last_step) clock = read_clock();
    }
    const auto steps = static_cast<std::size_t>(clock.steps);
    if (clock.has_collapsed()) name_survey(steps + 1);
    if (steps % 2 == 1) {
      context_.loops().for_each(hydro_copy_loop, {patch(gas(steps), grid_), patch(gas(0), grid_), 0},
                                {grid_.nx + 1, grid_.ny + 1});
    }
  }

 private:
  /// Where the gas is after so many steps. The second set borrows the staged form's working arrays.
  [[nodiscard]] GasFields<Array<double>> gas(std::size_t steps) const {
    const Arrays& arrays = simulation_.arrays;
    if (steps % 2 == 0) return arrays.gas;
    return {arrays.x_flux, arrays.y_flux, arrays.new_xvel, arrays.new_yvel};
  }
  [[nodiscard]] Array<double> viscosity(std::size_t steps) const {
    return steps % 2 == 0 ? simulation_.arrays.viscosity : simulation_.arrays.pressure;
  }

  [[nodiscard]] HydroPatch patch(GasFields<Array<double>> fields, const Grid& grid, int column_skip = 0,
                                 int row_skip = 0) const {
    return {context_[fields.density].data(),
            context_[fields.energy].data(),
            context_[fields.xvel].data(),
            context_[fields.yvel].data(),
            grid.at(0, 0),
            grid.pitch(),
            column_skip,
            row_skip};
  }

  [[nodiscard]] State state(std::size_t steps) const {
    const HydroPatch whole = patch(gas(steps), grid_);
    return {whole.density, whole.energy, whole.xvel, whole.yvel, context_[viscosity(steps)].data()};
  }

  void run_pass(PassKind kind, std::size_t from, std::size_t to, bool chooses_step) const {
    run_pass_({kind, grid_, grid_.spacing(), simulation_.limits, state(from), state(to),
               reinterpret_cast<Clock*>(context_[simulation_.clock].data()), chooses_step});
  }

  [[nodiscard]] Clock read_clock() const { return clock_in(context_.to_host(simulation_.clock)); }

  void amend_rim(bool is_low_and_high, std::size_t step, double dt) const {
    const Grid narrow = rim_grid(grid_, is_low_and_high);
    const auto copy_edges = [&](GasFields<Array<double>> from, const Grid& from_grid,
                                GasFields<Array<double>> to, const Grid& to_grid, int width) {
      const int columns = is_low_and_high ? grid_.nx : 2 * width;
      const int rows = is_low_and_high ? 2 * width : grid_.ny;
      context_.loops().for_each(hydro_copy_loop,
                                {patch(from, from_grid, from_grid.nx - columns, from_grid.ny - rows),
                                 patch(to, to_grid, to_grid.nx - columns, to_grid.ny - rows), width},
                                {columns + 1, rows + 1});
    };
    copy_edges(gas(step - 1), grid_, simulation_.rim.gas, narrow, kRimStrip);
    StagedStep stages(context_, nullptr, narrow, simulation_.rim, Walls::cloverleaf);
    stages.find_viscosity();
    stages.advance(step, dt);
    copy_edges(simulation_.rim.gas, narrow, gas(step), grid_, kRimKept);
  }

  void name_survey(std::size_t step) const {
    context_.reached(step, "viscosity", {{"viscosity", viscosity(step - 1), window_of(grid_)}});
    context_.reached(step, "timestep", {simulation_.timestep()});
  }

  void name_results(std::size_t step) const {
    const SweepShape last(grid_, step, 1);
    const auto [density, energy, xvel, yvel] = gas(step);
    const FieldWindow cells = window_of(grid_);
    const FieldWindow nodes = window_of(grid_, 1, 1);
    context_.reached(step, last.cell_update, {{"density", density, cells}, {"energy", energy, cells}});
    context_.reached(step, last.momentum_update, {{"xvel", xvel, nodes}, {"yvel", yvel, nodes}});
  }

  const Simulation& simulation_;
  const Grid& grid_ = simulation_.grid;
  Context& context_;
  const std::function<void(const Pass&)>& run_pass_;
};

void fused(const Simulation& simulation, Context& context, const std::function<void(const Pass&)>& run_pass) {
  // Such a grid is all rim.
  if (simulation.walls == Walls::cloverleaf &&
      std::min(simulation.grid.nx, simulation.grid.ny) < 2 * kRimStrip)
    return staged(simulation, context, Residence::resident);
  FusedRun(simulation, context, run_pass).run();
}

}  // namespace

void cpu(const Simulation& simulation, Context& context) { fused(simulation, context, cpu_pass); }

#if WARPMARK_HAS_CUDA
void cuda(const Simulation& simulation, Context& context) {
  auto* const tally = reinterpret_cast<Tally*>(context[simulation.tally].data());
  clear_tally(tally, context.stream());
  fused(simulation, context, [&](const Pass& pass) { cuda_pass(pass, tally, context.stream()); });
}
#endif

}  // namespace warpmark::hydro
