#include "kernels/tsunami/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "kernels/runtime/executor.hpp"
#include "kernels/tsunami/reference.hpp"
#include "kernels/tsunami/solution.hpp"

namespace warpmark::tsunami {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Amplified rounding varies widely from one run to the next.
constexpr double kMargin = 100;

double distance(double a, double b) { return std::isfinite(a - b) ? std::abs(a - b) : kInfinity; }

/// What rounding is relative to: the deepest or highest water, and the momentum of a wave of that height.
struct Scales {
  explicit Scales(const Solution& run) {
    double deepest = TSUNAMI_LEAST_RISE;
    double highest = 0;
#pragma omp parallel for schedule(static) reduction(max : deepest, highest)
    for (std::size_t t = 0; t < run.triangles(); ++t) {
      for (int frame = 0; frame <= run.last_frame; ++frame) {
        deepest = std::max(deepest, run.depth(frame, t));
        if (run.depth(frame, t) > 0) highest = std::max(highest, std::abs(run.state(frame, t).stage));
      }
    }
    stage = std::max(deepest, highest);
    momentum = stage * std::sqrt(TSUNAMI_GRAVITY * deepest);
  }

  [[nodiscard]] double between(const TsunamiState& a, const TsunamiState& b) const {
    return std::max(
        distance(a.stage, b.stage) / stage,
        std::max(distance(a.x_momentum, b.x_momentum), distance(a.y_momentum, b.y_momentum)) / momentum);
  }

  double stage;
  double momentum;
};

/// Keeps the worst error, counts those beyond the tolerance, and describes the first of them.
struct Tally {
  void add(std::size_t count, auto error_at, auto describe) {
    double worst = 0;
    std::size_t first = count;
    std::size_t wrong = 0;
#pragma omp parallel for schedule(static) reduction(max : worst) reduction(min : first) \
    reduction(+ : wrong) if (count > 1 << 14)
    for (std::size_t i = 0; i < count; ++i) {
      const double error = error_at(i);
      worst = std::max(worst, error);
      if (error <= kTolerance) continue;
      first = std::min(first, i);
      ++wrong;
    }
    found.error = std::max(found.error, worst);
    found.drifted += wrong;
    if (wrong > 0 && !found.fault) found.fault = describe(first);
  }

  void add(std::string_view what, std::span<const double> got, std::span<const double> expected,
           auto scale_at) {
    add(
        got.size(), [&](std::size_t i) { return distance(got[i], expected[i]) / scale_at(i); },
        [&](std::size_t i) {
          return fmt::format("{}[{}] is {}, expected {}", what, i, got[i], expected[i]);
        });
  }

  void add(std::string_view what, double got, double expected, double scale) {
    add(
        1, [&](std::size_t /*only*/) { return got == expected ? 0 : distance(got, expected) / scale; },
        [&](std::size_t /*only*/) { return fmt::format("{} is {}, expected {}", what, got, expected); });
  }

  void add(std::string_view when, const Solution& run, int frame, const Scales& scales, auto expected_at) {
    const auto show = [](const TsunamiState& s) {
      return fmt::format("({}, {}, {})", s.stage, s.x_momentum, s.y_momentum);
    };
    add(
        run.triangles(), [&](std::size_t t) { return scales.between(run.state(frame, t), expected_at(t)); },
        [&](std::size_t t) {
          return fmt::format("{}, triangle {} has stage and momenta {}, expected {}", when, run.numbers[t],
                             show(run.state(frame, t)), show(expected_at(t)));
        });
  }

  Judgement found;
};

Judgement compare_values(const Solution& got, const Solution& expected, const Scales& scales) {
  Tally tally;
  const double time = expected.clock.time;
  tally.add("the number of steps", static_cast<double>(got.clock.steps),
            static_cast<double>(expected.clock.steps), 1);
  tally.add("the end time", got.clock.time, time, time);
  for (int frame = 1; frame <= got.last_frame; ++frame) {
    tally.add(fmt::format("in frame {}", frame), got, frame, scales,
              [&](std::size_t t) { return expected.state(frame, t); });
  }
  const auto of_stage = [&](std::size_t /*index*/) { return scales.stage; };
  tally.add("series", got.series, expected.series, of_stage);
  tally.add("peaks", got.peaks, expected.peaks,
            [&](std::size_t i) { return i % 2 == 0 ? scales.stage : time; });
  tally.add("added", got.added, expected.added, of_stage);
  return tally.found;
}

Judgement check_last_step(const Model& model, const HostArrays& arrays, const Scales& scales) {
  const Solution got(model, arrays, arrays);
  const Replay replay = replay_last_step(model, arrays);
  Tally tally;
  tally.add("after the last step", got, got.last_frame, scales, [&](std::size_t t) {
    return tsunami_load_state(&replay.state[t], static_cast<Index>(model.pitch()));
  });
  // A step that ends at a time is shortened to it.
  const double allowed =
      model.schedule.end_step >= 0 ? replay.stable_dt : std::min(got.clock.dt, replay.stable_dt);
  tally.add("the last time step", got.clock.dt, allowed, got.clock.time);
  if (model.wave_rows == 0) {
    tally.add("the volume", got.volume(got.last_frame), got.volume(0) + got.added_volume(),
              got.integral([&](std::size_t /*triangle*/) { return scales.stage; }));
  }
  return tally.found;
}

/// The mean difference between two runs' water, and the mean distance that it moves from the start, both at
/// their most.
struct Drift {
  Drift(const Solution& got, const Solution& expected, const Scales& scales) {
    const double area = expected.integral([](std::size_t /*triangle*/) { return 1.0; });
    for (int frame = 1; frame <= expected.last_frame; ++frame) {
      const auto from_expected = [&](const Solution& run, int its_frame) {
        return expected.integral(
            [&](std::size_t t) { return scales.between(run.state(its_frame, t), expected.state(frame, t)); });
      };
      difference = std::max(difference, from_expected(got, frame) / area);
      motion = std::max(motion, from_expected(expected, 0) / area);
    }
  }

  double difference = 0;
  double motion = 0;
};

/// As a share of the gauges' greatest swing. One that the wave hardly reaches still sees the drift around it.
double gauge_drift(const Solution& got, const Solution& expected, double least_swing) {
  const std::size_t gauges = got.peaks.size() / 2;
  double swing = least_swing;
  double worst = 0;
  for (std::size_t i = 0; i < got.series.size(); ++i) {
    swing = std::max(swing, distance(expected.series[i], expected.series[i % gauges]));
    worst = std::max(worst, distance(got.series[i], expected.series[i]));
  }
  for (std::size_t gauge = 0; gauge < gauges; ++gauge) {
    swing = std::max(swing, distance(expected.peaks[2 * gauge], expected.series[gauge]));
    const double when = got.peaks[2 * gauge + 1];
    const bool is_in_run = when >= 0 && when <= got.clock.time;
    worst =
        std::max(worst, is_in_run ? distance(got.peaks[2 * gauge], expected.peaks[2 * gauge]) : kInfinity);
  }
  return worst / swing;
}

Fault compare_means(const Solution& got, const Solution& expected, const Scales& scales, double sensitivity) {
  // A single place drifts further than the mean.
  constexpr double kLocalMargin = 100;
  const double allowed = std::fmin(1e-2, std::fmax(1e-9, kMargin * sensitivity));
  const Drift drift(got, expected, scales);
  const auto steps = static_cast<double>(expected.clock.steps);
  const double moved = drift.motion * scales.stage;
  const std::array<std::tuple<std::string_view, double, double>, 5> measures{{
      {"the water", drift.difference / drift.motion, allowed},
      {"the number of steps", distance(static_cast<double>(got.clock.steps), steps) / steps,
       kLocalMargin * allowed},
      {"the end time", distance(got.clock.time, expected.clock.time) / expected.clock.time, allowed},
      {"the added volume", got.integral([&](std::size_t t) {
         return distance(got.added[t], expected.added[t]);
       }) / got.integral([&](std::size_t /*triangle*/) { return moved; }),
       allowed},
      {"a gauge", gauge_drift(got, expected, moved), kLocalMargin * allowed},
  }};
  for (const auto& [what, share, limit] : measures) {
    const double most = std::min(limit, 0.1);
    if (!(share <= most))
      return fmt::format("{} drifts by {:.2g}, where rounding explains {:.2g}", what, share, most);
  }
  return std::nullopt;
}

/// Runs a variant in memory of its own. The inputs come first in a layout, so one set serves any schedule.
HostArrays run_apart(const Setup& setup, const HostArrays& inputs, void (*variant)(const Model&, Context&)) {
  Layout layout;
  const Model model(layout, setup);
  const auto executor = make_host_executor(layout, inputs);
  executor->reset(std::byte{0xff});
  variant(model, *executor);
  return executor->results();
}

}  // namespace

Fault breakdown(const Model& model, const HostArrays& run) {
  const Solution solution(model, run, run);
  const Clock& clock = solution.clock;
  const bool is_halted = clock.progress == Progress::halted;
  if (!is_halted && std::isfinite(solution.integral([&](std::size_t t) {
        const TsunamiState state = solution.state(solution.last_frame, t);
        return state.stage + state.x_momentum + state.y_momentum;
      }))) {
    return std::nullopt;
  }
  const Trouble trouble = find_trouble(model, run);
  const auto [x, y] = solution.centroid(trouble.triangle);
  const TsunamiState state = solution.state(solution.last_frame, trouble.triangle);
  const std::string place = fmt::format(
      "in step {}, at {:.6g} s, in triangle {} at ({:.10g}, {:.10g}), where the depth is {:.3g} m and the "
      "momentum {:.3g} m2/s",
      clock.steps + (is_halted ? 1 : 0), clock.time, solution.numbers[trouble.triangle], x, y,
      state.stage - solution.bed[trouble.triangle], std::hypot(state.x_momentum, state.y_momentum));
  if (!trouble.is_finite) return fmt::format("the run stopped being finite {}", place);
  return fmt::format("the time step collapsed to {:.3g} s {}; least_dt is {} s", trouble.stable_dt, place,
                     model.schedule.least_dt);
}

Fault Judge::compare_opening(const HostArrays& inputs, std::int64_t steps) const {
  Setup opening = model_;
  opening.schedule = {.end_step = steps};
  Layout layout;
  const Model model(layout, opening);
  return Judge(model, reference)(run_apart(opening, inputs, cpu), run_apart(opening, inputs, reference))
      .fault;
}

Judge::Sensitivity Judge::measure_sensitivity(const HostArrays& inputs, const HostArrays& expected) const {
  // Far more than rounding, so that any threshold that rounding could tip is likely to be tipped.
  constexpr double kNudge = 1e-13;
  const Solution wanted(model_, inputs, expected);
  std::vector<double> stages(model_.triangles);
  std::minstd_rand random;
  for (std::size_t t = 0; t < stages.size(); ++t) {
    const double stage = wanted.state(0, t).stage;
    const double size = wanted.depth(0, t) > 0 ? wanted.depth(0, t) + std::abs(stage) : 0;
    stages[t] = stage + kNudge * size * std::generate_canonical<double, 1>(random);
  }
  HostArrays nudged = inputs;
  nudged.buffers[model_.arrays.first_stage.index] = {std::as_writable_bytes(std::span(stages)), {}};
  const HostArrays twin = run_apart(model_, nudged, trusted_);
  const Solution other(model_, inputs, twin);
  const Scales scales(wanted);
  const Drift drift(other, wanted, scales);
  return {compare_values(other, wanted, scales).error, drift.difference / drift.motion};
}

Judgement Judge::operator()(const HostArrays& got, const HostArrays& expected) const {
  const Solution run(model_, got, got);
  if (run.clock.progress == Progress::halted) return {kInfinity, breakdown(model_, got)};
  if (run.clock.progress != Progress::finished) return {kInfinity, "the run did not reach its end"};
  const Solution wanted(model_, got, expected);
  const Scales scales(wanted);
  Judgement values = compare_values(run, wanted, scales);
  Judgement last_step = model_.keeps_last_step ? check_last_step(model_, got, scales) : Judgement{};
  if (last_step.fault) return last_step;
  if (!values.fault) return {std::max(values.error, last_step.error)};

  if (!sensitivity_) sensitivity_ = measure_sensitivity(got, expected);
  if (values.error > kMargin * sensitivity_->worst || values.error == kInfinity) return values;
  const Fault drifted = compare_means(run, wanted, scales, sensitivity_->mean);
  if (drifted) return {values.error, fmt::format("{}; {}", *values.fault, *drifted)};
  return {model_.keeps_last_step ? last_step.error : values.error, std::nullopt, values.drifted};
}

}  // namespace warpmark::tsunami
