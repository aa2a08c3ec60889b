// The host drives one loop for each stage, and fetches the time step.
#include "kernels/tsunami/tsunami.hpp"

namespace warpmark::tsunami {
namespace {

class StagedRun {
 public:
  StagedRun(const Model& model, Context& context, Residence residence)
      : model_(model),
        arrays_(model.arrays),
        context_(context),
        stages_(context, residence),
        wave_{context.host(arrays_.wave).data(), static_cast<int>(model.wave_rows)},
        record_(model.record_arguments(context)),
        arguments_{.across = context[arrays_.across].data(),
                   .bed = context[arrays_.bed].data(),
                   .geometry = context[arrays_.geometry].data(),
                   .state = context[arrays_.state].data(),
                   .step_start = context[arrays_.step_start].data(),
                   .water = context[arrays_.water].data(),
                   .edges = context[arrays_.edges].data(),
                   .rates = context[arrays_.rates].data(),
                   .urgency = context[arrays_.urgency].data(),
                   .added = context[arrays_.added].data(),
                   .pitch = static_cast<Index>(model.pitch()),
                   .beta = model.scheme.beta,
                   .dry_depth = model.scheme.dry_depth,
                   .drag = model.drag(),
                   .inlet_stage = 0,
                   .dt = 0,
                   .share = model.scheme.share()} {}

  Clock run() {
    stages_.run("start", tsunami_start_loop, model_.start_arguments(context_, arguments_.state), mesh_,
                {{"vertices", arrays_.vertices},
                 {"corners", arrays_.corners},
                 across_,
                 bed_,
                 {"first_stage", arrays_.first_stage}},
                {geometry_, state_, added_});
    for (;;) {
      stages_.begin_step();
      protect();
      record();
      if (!clock_.is_running()) return clock_;
      find_rates();
      advance_clock();
      if (clock_.progress == Progress::halted) {
        record();
        return clock_;
      }
      finish_step();
    }
  }

 private:
  void run(std::string_view stage, Loop<TsunamiStageArguments> loop, Stages::List read,
           Stages::List written) {
    stages_.run(stage, loop, arguments_, mesh_, read, written);
  }

  void protect() { run("protect", tsunami_protect_stage_loop, {across_, bed_, state_}, {state_, water_}); }

  void find_rates() {
    arguments_.inlet_stage = wave_.stage_at(clock_.time);
    run("reconstruct", tsunami_reconstruct_stage_loop, {across_, geometry_, water_}, {edges_});
    run("flux", tsunami_flux_stage_loop, {across_, geometry_, water_, edges_}, {rates_, urgency_});
  }

  void advance_clock() {
    const double dt = stable_step(
        model_.scheme, -stages_.least(tsunami_negated_urgency_loop, arguments_, mesh_, {urgency_}));
    announce_time_step(model_, context_, clock_.steps + 1, dt);
    clock_.advance(model_.schedule, dt);
    arguments_.dt = clock_.dt;
  }

  void update() {
    run("update", tsunami_update_stage_loop, {bed_, state_, rates_, added_}, {state_, added_});
  }

  void finish_step() {
    const bool has_second_stage = model_.scheme.stages == 2;
    if (has_second_stage || !clock_.is_running()) run("keep", tsunami_keep_stage_loop, {state_}, {start_});
    update();
    if (!has_second_stage) return;
    protect();
    find_rates();
    update();
    run("average", tsunami_average_stage_loop, {state_, start_}, {state_});
  }

  void record() {
    const TsunamiRecordArguments due = due_at(clock_, model_.schedule, arguments_.state, record_);
    if (due.gauge_count > 0) {
      const Field series = model_.series_field(clock_.sample);
      stages_.run("gauges", tsunami_read_gauge_loop, due, {due.gauge_count},
                  {state_, {"gauges", arrays_.gauges}, series, peaks_}, {series, peaks_});
    }
    if (due.frame >= 0) {
      const Field frame = model_.frame_field(due.frame);
      stages_.run("frame", tsunami_write_frame_loop, due, mesh_,
                  {state_, {"numbers", arrays_.numbers}, frame}, {frame});
    }
  }

  const Model& model_;
  const Arrays& arrays_;
  Context& context_;
  Stages stages_;
  Clock clock_;
  IncidentWave wave_;
  TsunamiRecordArguments record_;
  TsunamiStageArguments arguments_;

  LoopExtent mesh_{static_cast<Index>(model_.triangles)};
  Field across_{"across", arrays_.across};
  Field bed_{"bed", arrays_.bed};
  Field geometry_{"geometry", arrays_.geometry};
  Field urgency_{"urgency", arrays_.urgency};
  Field added_ = model_.added_field();
  Field state_ = model_.state_field();
  Field start_ = model_.start_field();
  Field water_ = model_.water_field();
  Field edges_ = model_.edges_field();
  Field rates_ = model_.rates_field();
  Field peaks_ = model_.peaks_field();
};

}  // namespace

void staged(const Model& model, Context& context, Residence residence) {
  const Clock end = StagedRun(model, context, residence).run();
  context.host(model.arrays.clock)[0] = end;
}

}  // namespace warpmark::tsunami
