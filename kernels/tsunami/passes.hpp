// How the fused variants run: one pass over the tiles for each stage, with one barrier after it.
//
// The time step needs every triangle's flux, so a pass cannot apply the rates that it finds. It applies those
// of the pass before as it loads each triangle, rings included, then protects, reconstructs and finds new
// rates without leaving the tile. States and rates take turns in their arrays, so no pass writes what it
// reads.
#pragma once

#include "kernels/tsunami/tiles.hpp"
#include "kernels/tsunami/tsunami.hpp"

namespace warpmark::tsunami {

/// What stays the same in a run.
struct Job {
  Scheme scheme;
  Schedule schedule;
  double drag;
  TsunamiStartArguments start;
  TsunamiRecordArguments record;
  double* states;
  double* rates;
  /// Null unless the model keeps it.
  double* step_start;
  IncidentWave wave;

  [[nodiscard]] WARPMARK_SHARED Index pitch() const { return start.pitch; }
  [[nodiscard]] WARPMARK_SHARED Index triangles() const { return record.triangle_count; }
  [[nodiscard]] WARPMARK_SHARED double* state(int turn) const { return states + 3 * pitch() * turn; }
  [[nodiscard]] WARPMARK_SHARED double* rate(int turn) const { return rates + 3 * pitch() * turn; }
  [[nodiscard]] WARPMARK_SHARED const double* geometry(int plane) const {
    return start.geometry + pitch() * plane;
  }

  /// The first pass then takes a step of no length.
  WARPMARK_SHARED void start_triangle(Index triangle) const {
    tsunami_start(start, triangle, 0);
    tsunami_store_state({0, 0, 0}, rate(0) + triangle, pitch());
  }
};

inline Job make_job(const Model& model, Context& context) {
  double* const states = context[model.arrays.state_turns].data();
  return {.scheme = model.scheme,
          .schedule = model.schedule,
          .drag = model.drag(),
          .start = model.start_arguments(context, states),
          .record = model.record_arguments(context),
          .states = states,
          .rates = context[model.arrays.rate_turns].data(),
          .step_start = model.keeps_last_step ? context[model.arrays.step_start].data() : nullptr,
          .wave = {context[model.arrays.wave].data(), static_cast<int>(model.wave_rows)}};
}

/// What changes between passes. Each thread or block keeps a copy, and all move it on alike.
struct Pass {
  Clock clock;
  IncidentWave wave;
  double inlet_stage = 0;
  double stable_dt = 0;
  /// Turns: of the state that it reads, of the one that it writes, of the step's first, and of the rates that
  /// it reads.
  int from = 0;
  int to = 1;
  int step_start = 0;
  int rates = 0;
  /// Whether it ends a Runge-Kutta step; and whether its state is at a step's start, not between two stages.
  bool averages = false;
  bool begins_step = true;
  bool is_over = false;

  WARPMARK_SHARED static Pass first(const Job& job) {
    Pass pass{.clock = {}, .wave = job.wave};
    pass.inlet_stage = pass.wave.stage_at(0);
    return pass;
  }

  [[nodiscard]] WARPMARK_SHARED bool needs_rates() const { return !begins_step || clock.is_running(); }

  /// Moves on to the next pass, given the greatest urgency of this one. Returns what is to be recorded of
  /// this one's state, which the next pass leaves alone.
  WARPMARK_SHARED TsunamiRecordArguments finish(const Job& job, double urgency) {
    TsunamiRecordArguments due = job.record;
    if (begins_step) {
      const Clock reached = clock;
      stable_dt = stable_step(job.scheme, urgency);
      if (clock.is_running()) clock.advance(job.schedule, stable_dt);
      is_over = clock.steps == reached.steps;
      due = due_at(is_over ? clock : reached, job.schedule, job.state(to), due);
      if (is_over) return due;
      step_start = to;
      inlet_stage = wave.stage_at(clock.time);
    }
    averages = !begins_step;
    begins_step = averages || job.scheme.stages == 1;
    from = to;
    to = to == job.scheme.stages ? 0 : to + 1;
    rates ^= 1;
    return due;
  }
};

/// The share of the recording that falls to one of `workers`.
WARPMARK_SHARED void record(const Job& job, const Pass& pass, const TsunamiRecordArguments& due, Index worker,
                            Index workers) {
  if (due.state == nullptr) return;
  for (Index gauge = worker; gauge < due.gauge_count; gauge += workers) tsunami_read_gauge(due, gauge, 0);
  if (due.frame < 0) return;
#ifdef __CUDA_ARCH__
  const Index first = worker;
  const Index last = job.triangles();
  const Index stride = workers;
#else
  const Index first = job.triangles() * worker / workers;
  const Index last = job.triangles() * (worker + 1) / workers;
  const Index stride = 1;
#endif
  for (Index triangle = first; triangle < last; triangle += stride) {
    tsunami_write_frame(due, triangle, 0);
    if (!pass.is_over || job.step_start == nullptr) continue;
    tsunami_store_state(tsunami_load_state(job.state(pass.step_start) + triangle, job.pitch()),
                        job.step_start + triangle, job.pitch());
  }
}

/// Names the stages whose fields the pass `done` has left complete. `next` is what it became.
inline void announce(const Model& model, Context& context, const Pass& done, const Pass& next) {
  const std::size_t step = done.clock.steps + (done.begins_step ? 1 : 0);
  context.reached(step, "protect", {model.planes("state", model.arrays.state_turns, 3, 3 * done.to)});
  if (!done.needs_rates()) return;
  context.reached(step, "flux", {model.planes("rates", model.arrays.rate_turns, 3, 3 * (done.rates ^ 1))});
  if (done.begins_step) announce_time_step(model, context, step, next.stable_dt);
}

}  // namespace warpmark::tsunami
