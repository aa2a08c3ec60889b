// The stages of a step as element-wise bodies, for every programming model. No body reads the padding beyond
// a wall as gas: it folds the index back, so there are no stages that fill ghost cells.
#ifndef WARPMARK_HYDRO_BODIES_H
#define WARPMARK_HYDRO_BODIES_H

#include "kernels/hydro/physics.h"

// NOLINTBEGIN(modernize-use-using): OpenCL C has only `typedef`.

typedef struct {
  WARPMARK_GLOBAL double *density, *energy, *xvel, *yvel;
  WARPMARK_GLOBAL double *pressure, *viscosity, *new_xvel, *new_yvel, *x_flux, *y_flux;
  Index origin, pitch, nx, ny;
  HydroSpacing spacing;
  double dt;
} HydroLagrange;

/// A place in a sweep is `a` along it and `b` across it.
typedef struct {
  WARPMARK_GLOBAL double *density, *energy, *old_xvel, *old_yvel, *xvel, *yvel;
  WARPMARK_GLOBAL double *flux_along, *flux_across, *mass_flux, *energy_flux;
  WARPMARK_GLOBAL double *node_flux, *node_mass, *xvel_flux, *yvel_flux;
  Index origin, a_stride, b_stride, a_cells, b_cells;
  /// These are 0 or 1. `wall_shift` moves the image of a flux that runs beside a wall, as CloverLeaf does.
  Index is_along_y, is_first, wall_shift;
} HydroSweep;

typedef struct {
  WARPMARK_GLOBAL double* clock;
  double values[4];
} HydroClockRecord;

/// A rectangle, from which `skip` columns or rows are left out before the one numbered `split`.
typedef struct {
  WARPMARK_GLOBAL double *density, *energy, *xvel, *yvel;
  Index origin, pitch, column_skip, row_skip;
} HydroPatch;

typedef struct {
  HydroPatch from, to;
  Index split;
} HydroCopy;

// NOLINTEND(modernize-use-using)

WARPMARK_BODY Index hydro_clamp(Index k, Index last) { return k < 0 ? 0 : k > last ? last : k; }

WARPMARK_BODY Index hydro_fold_cell(Index k, Index cells, Index shift) {
  return hydro_clamp(k < 0 ? shift - 1 - k : k >= cells ? 2 * cells - 1 - shift - k : k, cells - 1);
}
WARPMARK_BODY Index hydro_fold_node(Index k, Index cells) {
  return hydro_clamp(k < 0 ? -k : k > cells ? 2 * cells - k : k, cells);
}
WARPMARK_BODY double hydro_fold_sign(Index k, Index cells) { return k < 0 || k > cells ? -1.0 : 1.0; }

// The Lagrangian phase.

WARPMARK_BODY Index hydro_at(HydroLagrange s, Index i, Index j) { return s.origin + j * s.pitch + i; }

/// For a cell at most one beyond a wall.
WARPMARK_BODY double hydro_cell(HydroLagrange s, WARPMARK_GLOBAL const double* field, Index i, Index j) {
  return field[hydro_at(s, hydro_clamp(i, s.nx - 1), hydro_clamp(j, s.ny - 1))];
}

WARPMARK_BODY HydroQuad hydro_corners(HydroLagrange s, WARPMARK_GLOBAL const double* field, Index at) {
  const HydroQuad quad = {field[at], field[at + 1], field[at + s.pitch], field[at + s.pitch + 1]};
  return quad;
}

WARPMARK_BODY HydroQuad hydro_around(HydroLagrange s, WARPMARK_GLOBAL const double* field, Index i, Index j) {
  const HydroQuad quad = {hydro_cell(s, field, i - 1, j - 1), hydro_cell(s, field, i, j - 1),
                          hydro_cell(s, field, i - 1, j), hydro_cell(s, field, i, j)};
  return quad;
}

WARPMARK_BODY HydroGas hydro_gas_at(HydroLagrange s, Index at) {
  const HydroGas gas = {s.density[at], s.energy[at]};
  return gas;
}

WARPMARK_BODY void hydro_gas(HydroLagrange s, Index i, Index j) {
  s.pressure[hydro_at(s, i, j)] = hydro_pressure(hydro_gas_at(s, hydro_at(s, i, j)));
}
WARPMARK_LOOP(hydro_gas, HydroLagrange)

WARPMARK_BODY void hydro_viscosity(HydroLagrange s, Index i, Index j) {
  const Index at = hydro_at(s, i, j);
  const HydroVector rise = {hydro_cell(s, s.pressure, i + 1, j) - hydro_cell(s, s.pressure, i - 1, j),
                            hydro_cell(s, s.pressure, i, j + 1) - hydro_cell(s, s.pressure, i, j - 1)};
  s.viscosity[at] = s.density[at] * hydro_specific_viscosity(s.spacing, hydro_corners(s, s.xvel, at),
                                                             hydro_corners(s, s.yvel, at), rise);
}
WARPMARK_LOOP(hydro_viscosity, HydroLagrange)

/// Negated, so that the least is the largest.
WARPMARK_BODY double hydro_rate(HydroLagrange s, Index i, Index j) {
  const Index at = hydro_at(s, i, j);
  return -hydro_squared_rate(s.spacing, hydro_gas_at(s, at), s.viscosity[at] * HYDRO_INVERSE(s.density[at]),
                             hydro_corners(s, s.xvel, at), hydro_corners(s, s.yvel, at));
}
WARPMARK_MINIMUM(hydro_rate, HydroLagrange)

WARPMARK_BODY void hydro_record_clock(HydroClockRecord s, Index i, Index j) {
  s.clock[i + j] = s.values[i + j];
}
WARPMARK_LOOP(hydro_record_clock, HydroClockRecord)

WARPMARK_BODY void hydro_predictor(HydroLagrange s, Index i, Index j) {
  const Index at = hydro_at(s, i, j);
  s.pressure[at] = hydro_predicted_pressure(s.spacing, s.dt, hydro_gas_at(s, at), s.viscosity[at],
                                            hydro_corners(s, s.xvel, at), hydro_corners(s, s.yvel, at));
}
WARPMARK_LOOP(hydro_predictor, HydroLagrange)

WARPMARK_BODY void hydro_acceleration(HydroLagrange s, Index i, Index j) {
  const Index at = hydro_at(s, i, j);
  const HydroQuad p = hydro_around(s, s.pressure, i, j);
  const HydroQuad q = hydro_around(s, s.viscosity, i, j);
  const HydroQuad stress = {p.sw + q.sw, p.se + q.se, p.nw + q.nw, p.ne + q.ne};
  const HydroVector old = {s.xvel[at], s.yvel[at]};
  const HydroVector moved = hydro_accelerated(s.spacing, s.dt, old, stress, hydro_around(s, s.density, i, j));
  s.new_xvel[at] = moved.x;
  s.new_yvel[at] = moved.y;
}
WARPMARK_LOOP(hydro_acceleration, HydroLagrange)

WARPMARK_BODY void hydro_face_flux(HydroLagrange s, Index i, Index j) {
  const Index at = hydro_at(s, i, j);
  if (j < s.ny) {
    s.x_flux[at] = hydro_volume_flux(s.spacing.half_per_dx, s.dt, s.xvel[at] + s.new_xvel[at],
                                     s.xvel[at + s.pitch] + s.new_xvel[at + s.pitch]);
  }
  if (i < s.nx) {
    s.y_flux[at] = hydro_volume_flux(s.spacing.half_per_dy, s.dt, s.yvel[at] + s.new_yvel[at],
                                     s.yvel[at + 1] + s.new_yvel[at + 1]);
  }
}
WARPMARK_LOOP(hydro_face_flux, HydroLagrange)

WARPMARK_BODY void hydro_corrector(HydroLagrange s, Index i, Index j) {
  const Index at = hydro_at(s, i, j);
  const double swell = (s.x_flux[at + 1] - s.x_flux[at]) + (s.y_flux[at + s.pitch] - s.y_flux[at]);
  const HydroGas gas = hydro_expanded(hydro_gas_at(s, at), s.pressure[at] + s.viscosity[at], swell);
  s.density[at] = gas.density;
  s.energy[at] = gas.energy;
}
WARPMARK_LOOP(hydro_corrector, HydroLagrange)

// The sweeps. Columns are always along x, so that neighbouring threads read neighbouring values.

WARPMARK_BODY Index hydro_along(HydroSweep s, Index column, Index row) {
  return s.is_along_y != 0 ? row : column;
}
WARPMARK_BODY Index hydro_across(HydroSweep s, Index column, Index row) {
  return s.is_along_y != 0 ? column : row;
}
WARPMARK_BODY Index hydro_place(HydroSweep s, Index a, Index b) {
  return s.origin + a * s.a_stride + b * s.b_stride;
}

WARPMARK_BODY Index hydro_cell_place(HydroSweep s, Index a, Index b) {
  return hydro_place(s, hydro_fold_cell(a, s.a_cells, 0), hydro_fold_cell(b, s.b_cells, 0));
}

WARPMARK_BODY double hydro_flux_along(HydroSweep s, WARPMARK_GLOBAL const double* flux, Index a, Index b) {
  return hydro_fold_sign(a, s.a_cells) *
         flux[hydro_place(s, hydro_fold_node(a, s.a_cells), hydro_fold_cell(b, s.b_cells, s.wall_shift))];
}

WARPMARK_BODY double hydro_flux_across(HydroSweep s, Index a, Index b) {
  return hydro_fold_sign(b, s.b_cells) *
         s.flux_across[hydro_place(s, hydro_fold_cell(a, s.a_cells, s.wall_shift),
                                   hydro_fold_node(b, s.b_cells))];
}

WARPMARK_BODY double hydro_volume_after(HydroSweep s, Index a, Index b) {
  return s.is_first != 0 ? 1 + (hydro_flux_across(s, a, b + 1) - hydro_flux_across(s, a, b)) : 1.0;
}

WARPMARK_BODY double hydro_volume_before(HydroSweep s, Index a, Index b) {
  return hydro_volume_after(s, a, b) +
         (hydro_flux_along(s, s.flux_along, a + 1, b) - hydro_flux_along(s, s.flux_along, a, b));
}

WARPMARK_BODY void hydro_cell_fluxes(HydroSweep s, Index column, Index row) {
  const Index a = hydro_along(s, column, row);
  const Index b = hydro_across(s, column, row);
  const Index at = hydro_place(s, a, b);
  const Index direction = s.flux_along[at] > 0 ? 1 : -1;
  const Index donor_a = direction > 0 ? a - 1 : a;
  const Index upwind = hydro_cell_place(s, donor_a - direction, b);
  const Index donor = hydro_cell_place(s, donor_a, b);
  const Index downwind = hydro_cell_place(s, donor_a + direction, b);
  const HydroStream density = {s.density[upwind], s.density[donor], s.density[downwind]};
  const HydroStream energy = {s.energy[upwind], s.energy[donor], s.energy[downwind]};
  const HydroFlux flux =
      hydro_cell_flux(s.flux_along[at], hydro_volume_before(s, donor_a, b), density, energy);
  s.mass_flux[at] = flux.mass;
  s.energy_flux[at] = flux.energy;
}
WARPMARK_LOOP(hydro_cell_fluxes, HydroSweep)

WARPMARK_BODY void hydro_cell_update(HydroSweep s, Index column, Index row) {
  const Index a = hydro_along(s, column, row);
  const Index b = hydro_across(s, column, row);
  const Index at = hydro_place(s, a, b);
  const HydroGas old = {s.density[at], s.energy[at]};
  const HydroFlux in = {s.mass_flux[at], s.energy_flux[at]};
  const HydroFlux out = {s.mass_flux[at + s.a_stride], s.energy_flux[at + s.a_stride]};
  const HydroGas gas = hydro_remapped(old, hydro_volume_before(s, a, b), in, out);
  s.density[at] = gas.density * HYDRO_INVERSE(hydro_volume_after(s, a, b));
  s.energy[at] = gas.energy;
}
WARPMARK_LOOP(hydro_cell_update, HydroSweep)

WARPMARK_BODY double hydro_cell_mass(HydroSweep s, Index a, Index b) {
  return s.density[hydro_cell_place(s, a, b)] * hydro_volume_after(s, a, b);
}

/// Starts two nodes before the wall.
WARPMARK_BODY void hydro_node_fluxes(HydroSweep s, Index column, Index row) {
  const Index a = hydro_along(s, column, row) - 2;
  const Index b = hydro_across(s, column, row);
  const Index at = hydro_place(s, a, b);
  s.node_flux[at] =
      0.25 * ((hydro_flux_along(s, s.mass_flux, a, b - 1) + hydro_flux_along(s, s.mass_flux, a, b)) +
              (hydro_flux_along(s, s.mass_flux, a + 1, b - 1) + hydro_flux_along(s, s.mass_flux, a + 1, b)));
  if (a < -1) return;
  s.node_mass[at] = 0.25 * ((hydro_cell_mass(s, a - 1, b - 1) + hydro_cell_mass(s, a - 1, b)) +
                            (hydro_cell_mass(s, a, b - 1) + hydro_cell_mass(s, a, b)));
}
WARPMARK_LOOP(hydro_node_fluxes, HydroSweep)

WARPMARK_BODY double hydro_node_mass_before(HydroSweep s, Index at) {
  return hydro_mass_before(s.node_mass[at], s.node_flux[at - s.a_stride], s.node_flux[at]);
}

WARPMARK_BODY HydroVector hydro_old_velocity(HydroSweep s, Index a, Index b) {
  const Index at = hydro_place(s, hydro_fold_node(a, s.a_cells), b);
  const double sign = hydro_fold_sign(a, s.a_cells);
  const HydroVector velocity = {s.old_xvel[at] * (s.is_along_y != 0 ? 1.0 : sign),
                                s.old_yvel[at] * (s.is_along_y != 0 ? sign : 1.0)};
  return velocity;
}

/// Starts one node before the wall.
WARPMARK_BODY void hydro_momentum_fluxes(HydroSweep s, Index column, Index row) {
  const Index a = hydro_along(s, column, row) - 1;
  const Index b = hydro_across(s, column, row);
  const Index at = hydro_place(s, a, b);
  const Index direction = s.node_flux[at] < 0 ? -1 : 1;
  const Index donor_a = direction > 0 ? a : a + 1;
  const HydroVector upwind = hydro_old_velocity(s, donor_a - direction, b);
  const HydroVector donor = hydro_old_velocity(s, donor_a, b);
  const HydroVector downwind = hydro_old_velocity(s, donor_a + direction, b);
  const HydroStream u = {upwind.x, donor.x, downwind.x};
  const HydroStream v = {upwind.y, donor.y, downwind.y};
  const HydroVector flux =
      hydro_momentum_flux(s.node_flux[at], hydro_node_mass_before(s, hydro_place(s, donor_a, b)), u, v);
  s.xvel_flux[at] = flux.x;
  s.yvel_flux[at] = flux.y;
}
WARPMARK_LOOP(hydro_momentum_fluxes, HydroSweep)

WARPMARK_BODY void hydro_momentum_update(HydroSweep s, Index column, Index row) {
  const Index at = hydro_place(s, hydro_along(s, column, row), hydro_across(s, column, row));
  const HydroVector old = {s.old_xvel[at], s.old_yvel[at]};
  const HydroVector in = {s.xvel_flux[at - s.a_stride], s.yvel_flux[at - s.a_stride]};
  const HydroVector out = {s.xvel_flux[at], s.yvel_flux[at]};
  const HydroVector velocity =
      hydro_remapped_velocity(old, hydro_node_mass_before(s, at), s.node_mass[at], in, out);
  s.xvel[at] = velocity.x;
  s.yvel[at] = velocity.y;
}
WARPMARK_LOOP(hydro_momentum_update, HydroSweep)

WARPMARK_BODY Index hydro_patch_place(HydroPatch patch, Index split, Index i, Index j) {
  return patch.origin + (j < split ? j : j + patch.row_skip) * patch.pitch +
         (i < split ? i : i + patch.column_skip);
}

WARPMARK_BODY void hydro_copy(HydroCopy s, Index i, Index j) {
  const Index from = hydro_patch_place(s.from, s.split, i, j);
  const Index to = hydro_patch_place(s.to, s.split, i, j);
  s.to.density[to] = s.from.density[from];
  s.to.energy[to] = s.from.energy[from];
  s.to.xvel[to] = s.from.xvel[from];
  s.to.yvel[to] = s.from.yvel[from];
}
WARPMARK_LOOP(hydro_copy, HydroCopy)

#endif
