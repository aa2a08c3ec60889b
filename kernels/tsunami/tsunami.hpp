// Shallow water on triangles, with wetting, drying and friction: ANUGA's DE0 and DE1 schemes, in double
// precision.
//
// A triangle holds its bed, its stage and two momenta. Each stage of a step stops the water in dry and
// isolated triangles, reconstructs it at the edges with a limiter, sums central-upwind fluxes, and takes an
// Euler step. The time step is the longest that the first stage's fastest wave allows. `equations-inl.h` has
// the formulas.
#pragma once

#include <string_view>

#include "kernels/runtime/stages.hpp"
#include "kernels/tsunami/bodies.h"
#include "kernels/tsunami/clock.hpp"

namespace warpmark::tsunami {

struct Setup {
  Scheme scheme = kDe0;
  double manning = 0;
  Schedule schedule{};
  std::size_t triangles = 0;
  std::size_t vertices = 0;
  std::size_t gauges = 0;
  std::size_t wave_rows = 0;
  /// Whether the state before the last step is an output, from which the check can replay that step.
  bool keeps_last_step = false;

  [[nodiscard]] double drag() const { return TSUNAMI_GRAVITY * manning * manning; }
  /// Between the planes of a field: aligned, and an odd multiple so that planes do not share cache sets.
  [[nodiscard]] std::size_t pitch() const { return (divide_up<std::size_t>(triangles, 32) | 1) * 32; }
};

/// Counter-clockwise triangles, in the order in which they are computed. Edge i lies opposite corner i.
struct Arrays {
  Arrays(Layout& layout, const Setup& setup);

  /// x and y of each.
  Array<const double> vertices;
  /// Three for each triangle. See `TSUNAMI_WALL` for `across`.
  Array<const int> corners, across;
  /// Each triangle's number in the user's mesh.
  Array<const int> numbers;
  /// The water starts at rest, and nowhere below the bed.
  Array<const double> bed, first_stage;
  Array<const double> wave;
  /// Their triangles.
  Array<const int> gauges;

  Array<Clock> clock;
  /// Stage, x momentum and y momentum of every triangle for each frame, in the user's numbering.
  Array<double> frames;
  /// The gauges' stages at each sample; and each one's highest stage at any step, with its time.
  Array<double> series, peaks;
  /// The depth that each triangle was given to keep its stage from falling below its bed.
  Array<double> added;
  Array<double> step_start;

  Array<double> geometry, state, water, edges, rates, urgency, stable_dt;
  /// The fused variants' states and rates, which take turns.
  Array<double> state_turns, rate_turns;
};

struct Model : Setup {
  Model(Layout& layout, const Setup& setup) : Setup(setup), arrays(layout, setup) {}

  /// `count` planes of an array, from plane `first`.
  [[nodiscard]] Field planes(std::string_view name, Array<double> array, std::size_t count,
                             std::size_t first = 0) const {
    return {name, array, {.first = first * pitch(), .columns = triangles, .rows = count, .pitch = pitch()}};
  }
  [[nodiscard]] Field state_field() const { return planes("state", arrays.state, 3); }
  [[nodiscard]] Field start_field() const { return planes("step_start", arrays.step_start, 3); }
  [[nodiscard]] Field water_field() const { return planes("water", arrays.water, 4); }
  [[nodiscard]] Field edges_field() const { return planes("edges", arrays.edges, 12); }
  [[nodiscard]] Field rates_field() const { return planes("rates", arrays.rates, 3); }
  [[nodiscard]] Field added_field() const { return {"added", arrays.added}; }
  [[nodiscard]] Field dt_field() const { return {"dt", arrays.stable_dt}; }
  [[nodiscard]] Field peaks_field() const { return {"peaks", arrays.peaks}; }
  [[nodiscard]] Field series_field(std::size_t sample) const {
    return {"series", arrays.series, {.first = sample * gauges, .columns = gauges}};
  }
  [[nodiscard]] Field frame_field(std::size_t frame) const {
    return {"frame",
            arrays.frames,
            {.first = 3 * frame * triangles, .columns = triangles, .rows = 3, .pitch = triangles}};
  }

  [[nodiscard]] TsunamiStartArguments start_arguments(Context& context, double* state) const;
  /// Without the state, the time and what is due.
  [[nodiscard]] TsunamiRecordArguments record_arguments(Context& context) const;

  Arrays arrays;
};

WARPMARK_SHARED TsunamiRecordArguments due_at(const Clock& clock, const Schedule& schedule,
                                              const double* state, TsunamiRecordArguments record) {
  record.state = state;
  record.sample = clock.due_sample(schedule);
  record.frame = clock.due_frame(schedule);
  record.time = clock.time;
  return record;
}

/// Shows a watcher the stable time step, which is otherwise in no array.
void announce_time_step(const Model& model, Context& context, std::size_t step, double stable_dt);

void reference(const Model& model, Context& context);
/// A loop for each stage, under the context's programming model.
void staged(const Model& model, Context& context, Residence residence);
/// These two fuse all stages into one pass over tiles of the mesh.
void cpu(const Model& model, Context& context);
void cuda(const Model& model, Context& context);

}  // namespace warpmark::tsunami
