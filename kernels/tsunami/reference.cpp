// The scheme as it is written on paper: unit normals, rotated fluxes, a gradient for each quantity. It shares
// no formula with the other variants, only their clock.
#include "kernels/tsunami/reference.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/tsunami/reference_geometry.hpp"

namespace warpmark::tsunami {
namespace {

constexpr double kGravity = TSUNAMI_GRAVITY;

/// One side of an edge, with the velocity in the edge's frame.
struct Side {
  double bed, depth, normal, tangential;
};

struct Flux {
  std::array<double, 3> of{};
  double speed = 0;
};

Flux central_upwind(const Side& left, const Side& right) {
  const double sill = std::max(left.bed, right.bed);
  const double hl = std::max(left.depth + left.bed - sill, 0.0);
  const double hr = std::max(right.depth + right.bed - sill, 0.0);
  const double cl = std::sqrt(kGravity * hl);
  const double cr = std::sqrt(kGravity * hr);
  const double most = std::max({0.0, left.normal + cl, right.normal + cr});
  const double least = std::min({0.0, left.normal - cl, right.normal - cr});
  Flux flux;
  double pressure = kGravity * (hl * hl + hr * hr) / 4;
  if (!(most - least < 1e-12)) {
    const std::array ql{hl, hl * left.normal, hl * left.tangential};
    const std::array qr{hr, hr * right.normal, hr * right.tangential};
    for (int i = 0; i < 3; ++i) {
      flux.of[i] =
          (most * left.normal * ql[i] - least * right.normal * qr[i] + most * least * (qr[i] - ql[i])) /
          (most - least);
    }
    pressure = kGravity / 2 * (most * hl * hl - least * hr * hr) / (most - least);
    flux.speed = std::max(most, -least);
  }
  flux.of[1] += pressure + kGravity / 2 * (left.depth * left.depth - hl * hl);
  return flux;
}

/// Each is a field of planes, as the other variants have them.
struct Workspace {
  std::span<double> state, step_start, water, edges, rates, added;
};

class Solver {
 public:
  Solver(const Model& model, auto& inputs, Workspace fields, Context* watched)
      : model_(model),
        pitch_(model.pitch()),
        triangles_(measure(inputs[model.arrays.vertices], inputs[model.arrays.corners],
                           inputs[model.arrays.across])),
        bed_(inputs[model.arrays.bed]),
        wave_{inputs[model.arrays.wave].data(), static_cast<int>(model.wave_rows)},
        fields_(fields),
        watched_(watched) {}

  void begin_step() { ++step_; }
  void reached(std::string_view stage, std::initializer_list<Field> written) const {
    if (watched_ != nullptr) watched_->reached(step_, stage, written);
  }

  void protect() {
    const double dry = model_.scheme.dry_depth;
    for (std::size_t t = 0; t < triangles_.size(); ++t) {
      const bool is_isolated = std::ranges::all_of(triangles_[t].edges, [&](const Edge& edge) {
        return edge.across < 0 || depth(edge.neighbour) < dry;
      });
      if (depth(t) <= dry || is_isolated) state(1, t) = state(2, t) = 0;
    }
    find_water();
    reached("protect", {model_.state_field(), model_.water_field()});
    // The watcher may have put a fused variant's state in place of ours.
    if (watched_ != nullptr && watched_->is_watched()) find_water();
  }

  /// Returns the triangle that limits the time step.
  Trouble find_rates(double time) {
    for (std::size_t t = 0; t < triangles_.size(); ++t) reconstruct(t);
    reached("reconstruct", {model_.edges_field()});
    const double inlet_stage = wave_.stage_at(time);
    Trouble worst{.stable_dt = 1000};
    for (std::size_t t = 0; t < triangles_.size(); ++t) {
      const double speed = sum_fluxes(t, inlet_stage);
      const double dt = model_.scheme.cfl * triangles_[t].radius / speed;
      if (speed > 0 && dt < worst.stable_dt) worst = {t, true, dt};
      if (worst.is_finite && !std::isfinite(rate(0, t) + rate(1, t) + rate(2, t))) worst = {t, false, 0};
    }
    reached("flux", {model_.rates_field()});
    return worst;
  }

  /// What follows the first stage's rates, in a step that ends at the clock's time.
  void finish_step(const Clock& clock) {
    const bool has_second_stage = model_.scheme.stages == 2;
    if (has_second_stage || !clock.is_running()) {
      std::ranges::copy(fields_.state, fields_.step_start.begin());
      reached("keep", {model_.start_field()});
    }
    update(clock.dt);
    if (!has_second_stage) return;
    protect();
    find_rates(clock.time);
    update(clock.dt);
    for (std::size_t t = 0; t < triangles_.size(); ++t) {
      for (int i = 0; i < 3; ++i) state(i, t) = (state(i, t) + fields_.step_start[i * pitch_ + t]) / 2;
    }
    reached("average", {model_.state_field()});
  }

  [[nodiscard]] double& state(int component, std::size_t t) const {
    return fields_.state[component * pitch_ + t];
  }

 private:
  [[nodiscard]] double& rate(int component, std::size_t t) const {
    return fields_.rates[component * pitch_ + t];
  }
  [[nodiscard]] double& edge_value(std::size_t t, int edge, int quantity) const {
    return fields_.edges[(4 * edge + quantity) * pitch_ + t];
  }
  [[nodiscard]] double depth(std::size_t t) const { return state(0, t) - bed_[t]; }

  void find_water() {
    for (std::size_t t = 0; t < triangles_.size(); ++t) {
      fields_.water[t] = state(0, t);
      fields_.water[pitch_ + t] = depth(t);
      for (const int axis : {1, 2}) {
        fields_.water[(axis + 1) * pitch_ + t] =
            depth(t) > model_.scheme.dry_depth ? state(axis, t) / depth(t) : 0;
      }
    }
  }

  [[nodiscard]] double shoreline_factor(std::size_t t) const {
    if (triangles_[t].boundaries == 2) return 1;
    const double dry = model_.scheme.dry_depth;
    const double* const depths = &fields_.water[pitch_];
    const auto& [a, b, c] = triangles_[t].edges;
    const double own = depths[t];
    const auto [least, most] =
        std::minmax({own, depths[a.neighbour], depths[b.neighbour], depths[c.neighbour]});
    const double evenness = std::min(5 * least / std::max(own, 1e-6), 5 * own / std::max(most, 1e-6));
    return std::min(std::clamp(evenness - 0.5, 0.0, 1.0), 1.2 * std::max(least - dry, 0.0) / (least + dry));
  }

  void reconstruct(std::size_t t) {
    const Triangle& triangle = triangles_[t];
    const double beta = model_.scheme.beta * shoreline_factor(t);
    for (int quantity = 0; quantity < 4; ++quantity) {
      const double* const values = &fields_.water[quantity * pitch_];
      const Vector slope = gradient(triangle, values, values[t]);
      double high = 0;
      double low = 0;
      for (const Edge& edge : triangle.edges) {
        high = std::max(high, values[edge.neighbour] - values[t]);
        low = std::min(low, values[edge.neighbour] - values[t]);
      }
      double ratio = 1000;
      for (const Edge& edge : triangle.edges) {
        const double rise = dot(slope, edge.to_midpoint);
        if (std::abs(rise) > 1e-100) ratio = std::min(ratio, (rise > 0 ? high : low) / rise);
      }
      for (int i = 0; i < 3; ++i) {
        edge_value(t, i, quantity) =
            values[t] + std::min(1.0, beta * ratio) * dot(slope, triangle.edges[i].to_midpoint);
      }
    }
  }

  [[nodiscard]] Side side(std::size_t t, int edge, Vector normal) const {
    const double depth = edge_value(t, edge, 1);
    const Vector velocity = depth == 0 ? Vector() : Vector(edge_value(t, edge, 2), edge_value(t, edge, 3));
    return {edge_value(t, edge, 0) - depth, depth, dot(normal, velocity), cross(normal, velocity)};
  }

  [[nodiscard]] Side outside(const Edge& edge, const Side& inside, double inlet_stage) const {
    if (edge.across >= 0) return side(edge.neighbour, edge.across % 4, edge.normal);
    if (edge.across == TSUNAMI_WALL) return {inside.bed, inside.depth, -inside.normal, inside.tangential};
    const double depth = std::max(inlet_stage - inside.bed, 0.0);
    return {inside.bed, depth, depth > 0 ? inside.depth * inside.normal / depth : 0, 0};
  }

  /// Returns the fastest wave's speed.
  double sum_fluxes(std::size_t t, double inlet_stage) {
    const Triangle& triangle = triangles_[t];
    double speed = 0;
    double mass = 0;
    Vector momentum;
    for (int i = 0; i < 3; ++i) {
      const Edge& edge = triangle.edges[i];
      const Side inside = side(t, i, edge.normal);
      const Flux flux = central_upwind(inside, outside(edge, inside, inlet_stage));
      const double slope = kGravity / 2 * (inside.depth + depth(t)) * (inside.bed - bed_[t]);
      const Vector tangent(-edge.normal.imag(), edge.normal.real());
      mass += edge.length * flux.of[0];
      momentum += edge.length * ((flux.of[1] + slope) * edge.normal + flux.of[2] * tangent);
      speed = std::max(speed, flux.speed);
    }
    rate(0, t) = -mass / triangle.area;
    rate(1, t) = -momentum.real() / triangle.area;
    rate(2, t) = -momentum.imag() / triangle.area;
    return speed;
  }

  void update(double dt) {
    for (std::size_t t = 0; t < triangles_.size(); ++t) {
      double friction = 1;
      if (model_.manning > 0 && depth(t) >= model_.scheme.dry_depth) {
        friction += dt * kGravity * model_.manning * model_.manning * std::hypot(state(1, t), state(2, t)) /
                    std::pow(depth(t), 7.0 / 3);
      }
      state(0, t) += dt * rate(0, t);
      for (const int axis : {1, 2}) state(axis, t) = (state(axis, t) + dt * rate(axis, t)) / friction;
      if (!(depth(t) < 0)) continue;
      fields_.added[t] -= depth(t) / model_.scheme.stages;
      state(0, t) = bed_[t];
      state(1, t) = state(2, t) = 0;
    }
    reached("update", {model_.state_field(), model_.added_field()});
  }

  const Model& model_;
  std::size_t pitch_;
  std::vector<Triangle> triangles_;
  std::span<const double> bed_;
  IncidentWave wave_;
  Workspace fields_;
  Context* watched_;
  std::size_t step_ = 0;
};

/// A solver that works beside a finished run, in memory of its own.
struct Rerun {
  Rerun(const Model& model, const HostArrays& run)
      : state(3 * model.pitch()),
        step_start(state),
        water(4 * model.pitch()),
        edges(12 * model.pitch()),
        rates(state),
        added(model.triangles),
        solver(model, run, {state, step_start, water, edges, rates, added}, nullptr) {}

  std::vector<double> state, step_start, water, edges, rates, added;
  Solver solver;
};

void record(const Model& model, const Clock& clock, const Solver& solver, Context& context) {
  const Arrays& arrays = model.arrays;
  const std::span<double> peaks = context[arrays.peaks];
  const int sample = clock.due_sample(model.schedule);
  for (std::size_t gauge = 0; gauge < model.gauges; ++gauge) {
    const double stage = solver.state(0, context[arrays.gauges][gauge]);
    if (sample >= 0) context[arrays.series][sample * model.gauges + gauge] = stage;
    if (clock.steps > 0 && stage <= peaks[2 * gauge] + TSUNAMI_LEAST_RISE) continue;
    peaks[2 * gauge] = stage;
    peaks[2 * gauge + 1] = clock.time;
  }
  if (model.gauges > 0) solver.reached("gauges", {model.series_field(clock.sample), model.peaks_field()});

  const int frame = clock.due_frame(model.schedule);
  if (frame < 0) return;
  const std::span<const int> numbers = context[arrays.numbers];
  for (int i = 0; i < 3; ++i) {
    const std::span<double> plane = context[arrays.frames].subspan((3 * frame + i) * model.triangles);
    for (std::size_t t = 0; t < model.triangles; ++t) plane[numbers[t]] = solver.state(i, t);
  }
  solver.reached("frame", {model.frame_field(frame)});
}

}  // namespace

void reference(const Model& model, Context& context) {
  const Arrays& arrays = model.arrays;
  const Workspace fields{context[arrays.state], context[arrays.step_start], context[arrays.water],
                         context[arrays.edges], context[arrays.rates],      context[arrays.added]};
  Solver solver(model, context, fields, &context);
  std::ranges::fill(fields.state, 0);
  std::ranges::fill(fields.added, 0);
  std::ranges::copy(context[arrays.first_stage], fields.state.begin());
  solver.reached("start", {model.state_field(), model.added_field()});

  Clock& clock = context[arrays.clock][0] = {};
  double& stable_dt = context[arrays.stable_dt][0];
  for (;;) {
    solver.begin_step();
    solver.protect();
    record(model, clock, solver, context);
    if (!clock.is_running()) return;
    stable_dt = solver.find_rates(clock.time).stable_dt;
    solver.reached("time step", {model.dt_field()});
    clock.advance(model.schedule, stable_dt);
    if (clock.progress == Progress::halted) return record(model, clock, solver, context);
    solver.finish_step(clock);
  }
}

Replay replay_last_step(const Model& model, const HostArrays& run) {
  const Clock& clock = run[model.arrays.clock][0];
  Rerun rerun(model, run);
  std::ranges::copy(run[model.arrays.step_start], rerun.state.begin());
  rerun.solver.protect();
  const double stable_dt = rerun.solver.find_rates(clock.time - clock.dt).stable_dt;
  rerun.solver.finish_step(clock);
  rerun.solver.protect();
  return {std::move(rerun.state), stable_dt};
}

Trouble find_trouble(const Model& model, const HostArrays& run) {
  const std::span<const double> last = run[model.arrays.frames].last(3 * model.triangles);
  Rerun rerun(model, run);
  for (std::size_t t = 0; t < model.triangles; ++t) {
    for (int i = 0; i < 3; ++i) {
      rerun.solver.state(i, t) = last[i * model.triangles + run[model.arrays.numbers][t]];
      if (!std::isfinite(rerun.solver.state(i, t))) return {t, false, 0};
    }
  }
  rerun.solver.protect();
  return rerun.solver.find_rates(run[model.arrays.clock][0].time);
}

}  // namespace warpmark::tsunami
