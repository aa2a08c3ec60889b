#include "kernels/tsunami/tsunami.hpp"

namespace warpmark::tsunami {

Arrays::Arrays(Layout& layout, const Setup& setup)
    : vertices(layout.input<double>("vertices", 2 * setup.vertices)),
      corners(layout.input<int>("corners", 3 * setup.triangles)),
      across(layout.input<int>("across", 3 * setup.triangles)),
      numbers(layout.input<int>("numbers", setup.triangles)),
      bed(layout.input<double>("bed", setup.triangles)),
      first_stage(layout.input<double>("first_stage", setup.triangles)),
      wave(layout.input<double>("wave", 2 * setup.wave_rows)),
      gauges(layout.input<int>("gauges", setup.gauges)),
      clock(layout.output<Clock>("clock", std::size_t{1})),
      frames(layout.output<double>("frames", 3 * setup.triangles * setup.schedule.frames)),
      series(layout.output<double>("series", setup.gauges * (setup.schedule.samples + 1))),
      peaks(layout.output<double>("peaks", 2 * setup.gauges)),
      added(layout.output<double>("added", setup.triangles)),
      step_start(setup.keeps_last_step ? layout.output<double>("step_start", 3 * setup.pitch())
                                       : layout.scratch<double>("step_start", 3 * setup.pitch())),
      geometry(layout.scratch<double>("geometry", TSUNAMI_GEOMETRY_PLANES * setup.pitch())),
      state(layout.scratch<double>("state", 3 * setup.pitch())),
      water(layout.scratch<double>("water", 4 * setup.pitch())),
      edges(layout.scratch<double>("edges", 12 * setup.pitch())),
      rates(layout.scratch<double>("rates", 3 * setup.pitch())),
      urgency(layout.scratch<double>("urgency", setup.triangles)),
      stable_dt(layout.scratch<double>("stable_dt", std::size_t{1})),
      state_turns(layout.scratch<double>("state_turns", 3 * setup.pitch() * (setup.scheme.stages + 1))),
      rate_turns(layout.scratch<double>("rate_turns", 3 * setup.pitch() * 2)) {}

TsunamiStartArguments Model::start_arguments(Context& context, double* state) const {
  return {.vertices = context[arrays.vertices].data(),
          .corners = context[arrays.corners].data(),
          .across = context[arrays.across].data(),
          .bed = context[arrays.bed].data(),
          .first_stage = context[arrays.first_stage].data(),
          .geometry = context[arrays.geometry].data(),
          .state = state,
          .added = context[arrays.added].data(),
          .pitch = static_cast<Index>(pitch())};
}

TsunamiRecordArguments Model::record_arguments(Context& context) const {
  return {.state = nullptr,
          .numbers = context[arrays.numbers].data(),
          .gauges = context[arrays.gauges].data(),
          .series = context[arrays.series].data(),
          .peaks = context[arrays.peaks].data(),
          .frames = context[arrays.frames].data(),
          .pitch = static_cast<Index>(pitch()),
          .triangle_count = static_cast<Index>(triangles),
          .gauge_count = static_cast<Index>(gauges),
          .sample = -1,
          .frame = -1,
          .time = 0};
}

void announce_time_step(const Model& model, Context& context, std::size_t step, double stable_dt) {
  if (!context.is_watched()) return;
  context.host(model.arrays.stable_dt)[0] = stable_dt;
  context.to_device(model.arrays.stable_dt);
  context.reached(step, "time step", {model.dt_field()});
}

}  // namespace warpmark::tsunami
