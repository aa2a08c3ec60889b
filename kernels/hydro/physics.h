// The equations of each stage, on values, for every variant but the reference. Volumes and fluxes are in
// units of one cell's volume, so a cell at rest has volume 1 and its mass is its density. Nothing here
// branches, which lets a compiler vectorise the callers.
#ifndef WARPMARK_HYDRO_PHYSICS_H
#define WARPMARK_HYDRO_PHYSICS_H

#include "kernels/runtime/body.h"

// NOLINTBEGIN(modernize-use-using): OpenCL C has only `typedef`.

/// Every division goes through this, so that a kernel can supply a quicker one.
#ifndef HYDRO_INVERSE
#define HYDRO_INVERSE(value) (1.0 / (value))
#endif

#define HYDRO_GAMMA 1.4
/// The squared rate of a cell whose state is not finite or not physical.
#define HYDRO_BROKEN_RATE 1e300

typedef struct {
  double half_per_dx, half_per_dy;
  double per_dx_squared, per_dy_squared;
  double dy_per_dx;
  /// Turns a squared signal speed into a squared rate.
  double signal_weight;
} HydroSpacing;

/// Four values around a cell or a node: south-west, south-east, north-west and north-east.
typedef struct {
  double sw, se, nw, ne;
} HydroQuad;

typedef struct {
  double x, y;
} HydroVector;

typedef struct {
  double density, energy;
} HydroGas;

/// Three values in the direction of the flow. The flux leaves the donor.
typedef struct {
  double upwind, donor, downwind;
} HydroStream;

typedef struct {
  double mass, energy;
} HydroFlux;

// NOLINTEND(modernize-use-using)

// Unlike `fmin` and `fmax`, these are one vector instruction.
WARPMARK_BODY double hydro_min(double a, double b) { return a < b ? a : b; }
WARPMARK_BODY double hydro_max(double a, double b) { return a > b ? a : b; }

WARPMARK_BODY double hydro_rise_x(HydroQuad f) { return (f.se + f.ne) - (f.sw + f.nw); }
WARPMARK_BODY double hydro_rise_y(HydroQuad f) { return (f.nw + f.ne) - (f.sw + f.se); }

WARPMARK_BODY double hydro_divergence(HydroSpacing h, HydroQuad u, HydroQuad v) {
  return hydro_rise_x(u) * h.half_per_dx + hydro_rise_y(v) * h.half_per_dy;
}

WARPMARK_BODY double hydro_pressure(HydroGas gas) { return (HYDRO_GAMMA - 1) * (gas.density * gas.energy); }

/// The viscosity over the density. `pressure_rise` is from the cell before to the cell after, on each axis.
WARPMARK_BODY double hydro_specific_viscosity(HydroSpacing h, HydroQuad u, HydroQuad v,
                                              HydroVector pressure_rise) {
  const double du = hydro_rise_x(u);
  const double dv = hydro_rise_y(v);
  const double shear = hydro_rise_y(u) * h.half_per_dy + hydro_rise_x(v) * h.half_per_dx;
  const double px = pressure_rise.x * h.half_per_dx;
  const double py = pressure_rise.y * h.half_per_dy;
  const double px_squared = px * px + 1e-32;
  const double py_squared = py * py + 1e-32;
  const double strain = du * h.half_per_dx * px_squared + dv * h.half_per_dy * py_squared + shear * (px * py);
  // The length across the shock appears only squared, so the scheme's root and three divisions become one
  // division.
  const double gradient = px_squared + py_squared;
  const double floored = hydro_max(gradient, 1e-16);
  const double steepest = hydro_max(px_squared * h.per_dx_squared, py_squared * h.per_dy_squared);
  const double viscosity = 2 * (strain * strain) * gradient * HYDRO_INVERSE(floored * floored * steepest);
  return hydro_max(strain, du + h.dy_per_dx * dv) < 0 ? viscosity : 0.0;
}

/// One over the square of the longest time step that a cell allows. Never NaN.
WARPMARK_BODY double hydro_squared_rate(HydroSpacing h, HydroGas gas, double specific_viscosity, HydroQuad u,
                                        HydroQuad v) {
  const double signal =
      (HYDRO_GAMMA * (HYDRO_GAMMA - 1) * gas.energy + 2 * specific_viscosity) * h.signal_weight;
  const double across_x = hydro_max(fabs(u.sw + u.nw), fabs(u.se + u.ne)) * (2 * h.half_per_dx);
  const double across_y = hydro_max(fabs(v.sw + v.se), fabs(v.nw + v.ne)) * (2 * h.half_per_dy);
  const double squeeze = hydro_divergence(h, u, v) * (-1 / 0.7);
  const double flow = hydro_max(hydro_max(across_x, across_y), squeeze);
  // Every input reaches this sum, so it is finite only if they all are.
  const double witness = fabs(squeeze) + signal + gas.density;
  const double rate = witness < HYDRO_BROKEN_RATE ? hydro_max(signal, flow * flow) : HYDRO_BROKEN_RATE;
  const double checked = gas.energy < 0 ? HYDRO_BROKEN_RATE : rate;
  return gas.density > 0 ? checked : HYDRO_BROKEN_RATE;
}

/// The pressure half a step on.
WARPMARK_BODY double hydro_predicted_pressure(HydroSpacing h, double dt, HydroGas gas, double viscosity,
                                              HydroQuad u, HydroQuad v) {
  const double swell = 0.5 * dt * hydro_divergence(h, u, v);
  const double pressure = hydro_pressure(gas);
  return (pressure - (HYDRO_GAMMA - 1) * swell * (pressure + viscosity)) * HYDRO_INVERSE(1 + swell);
}

/// `stress` is pressure plus viscosity in the cells around the node.
WARPMARK_BODY HydroVector hydro_accelerated(HydroSpacing h, double dt, HydroVector velocity, HydroQuad stress,
                                            HydroQuad density) {
  const double push = 4 * dt * HYDRO_INVERSE((density.sw + density.se) + (density.nw + density.ne));
  const HydroVector next = {velocity.x - push * h.half_per_dx * hydro_rise_x(stress),
                            velocity.y - push * h.half_per_dy * hydro_rise_y(stress)};
  return next;
}

/// Each end of the face gives the sum of its old and new velocity along the face's normal.
WARPMARK_BODY double hydro_volume_flux(double half_per_width, double dt, double one_end, double other_end) {
  return 0.5 * dt * half_per_width * (one_end + other_end);
}

/// The gas of a cell whose volume has grown by `swell`.
WARPMARK_BODY HydroGas hydro_expanded(HydroGas gas, double stress, double swell) {
  const HydroGas next = {gas.density * HYDRO_INVERSE(1 + swell),
                         gas.energy - stress * swell * HYDRO_INVERSE(gas.density)};
  return next;
}

/// Van Leer's limited slope, where `share` of the donor leaves it.
WARPMARK_BODY double hydro_slope(HydroStream f, double share) {
  const double behind = f.donor - f.upwind;
  const double ahead = f.downwind - f.donor;
  const double weight = share * (1.0 / 6) + 1.0 / 6;
  const double blend = weight * behind + (0.5 - weight) * ahead;
  const double gentler = fabs(behind) < fabs(ahead) ? behind : ahead;
  const double slope = fabs(gentler) < fabs(blend) ? gentler : blend;
  return behind * ahead > 0 ? slope : 0.0;
}

WARPMARK_BODY HydroFlux hydro_cell_flux(double volume_flux, double donor_volume, HydroStream density,
                                        HydroStream energy) {
  const double per_donor_mass = HYDRO_INVERSE(density.donor * donor_volume);
  const double share = fabs(volume_flux) * density.donor * per_donor_mass;
  const double mass = volume_flux * (density.donor + (1 - share) * hydro_slope(density, share));
  const HydroFlux flux = {
      mass, mass * (energy.donor + (1 - fabs(mass) * per_donor_mass) * hydro_slope(energy, share))};
  return flux;
}

/// The `density` of the result is the cell's new mass.
WARPMARK_BODY HydroGas hydro_remapped(HydroGas gas, double volume, HydroFlux in, HydroFlux out) {
  const double gained = in.mass - out.mass;
  const double mass = gas.density * volume + gained;
  const HydroGas next = {mass,
                         gas.energy + ((in.energy - out.energy) - gas.energy * gained) * HYDRO_INVERSE(mass)};
  return next;
}

/// What a node weighed before the sweep.
WARPMARK_BODY double hydro_mass_before(double mass_after, double flux_in, double flux_out) {
  return mass_after + (flux_out - flux_in);
}

WARPMARK_BODY HydroVector hydro_momentum_flux(double mass_flux, double donor_mass, HydroStream u,
                                              HydroStream v) {
  const double share = fabs(mass_flux) * HYDRO_INVERSE(donor_mass);
  const HydroVector flux = {mass_flux * (u.donor + (1 - share) * hydro_slope(u, share)),
                            mass_flux * (v.donor + (1 - share) * hydro_slope(v, share))};
  return flux;
}

WARPMARK_BODY HydroVector hydro_remapped_velocity(HydroVector velocity, double mass_before, double mass_after,
                                                  HydroVector in, HydroVector out) {
  const double per_mass = HYDRO_INVERSE(mass_after);
  const HydroVector next = {(velocity.x * mass_before + (in.x - out.x)) * per_mass,
                            (velocity.y * mass_before + (in.y - out.y)) * per_mass};
  return next;
}

#endif
