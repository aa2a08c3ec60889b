// When a run steps, records and ends. The host and the device keep time with the same code.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "kernels/runtime/portability.hpp"

namespace warpmark::tsunami {

struct Scheme {
  /// 1 for Euler, 2 for Runge-Kutta.
  int stages;
  double cfl;
  double beta;
  double dry_depth;

  /// Of each stage in its step.
  [[nodiscard]] WARPMARK_SHARED double share() const { return stages == 1 ? 1 : 0.5; }
};

inline constexpr Scheme kDe0{.stages = 1, .cfl = 0.9, .beta = 0.5, .dry_depth = 1e-12};
inline constexpr Scheme kDe1{.stages = 2, .cfl = 1.0, .beta = 1.0, .dry_depth = 1e-5};

/// A run ends either at a time or after a number of steps. Sample 0 is the start and the last one is the end.
struct Schedule {
  double end_time = std::numeric_limits<double>::infinity();
  std::int64_t end_step = -1;
  double interval = 0;
  int samples = 1;
  /// At most `samples`, over which they are spread evenly. The start is not among them.
  int frames = 1;
  /// A shorter stable step halts the run.
  double least_dt = 0;

  [[nodiscard]] WARPMARK_SHARED double time_of(int sample) const {
    return sample == samples ? end_time : sample * interval;
  }
  [[nodiscard]] WARPMARK_SHARED int frames_until(int sample) const {
    return static_cast<int>(std::int64_t{sample} * frames / samples);
  }
};

/// `urgency` is the greatest square of a wave's speed over its triangle's radius.
WARPMARK_SHARED double stable_step(const Scheme& scheme, double urgency) {
  constexpr double kLongestStep = 1000;
  return fmin(kLongestStep, scheme.cfl / sqrt(urgency));
}

enum class Progress : std::uint8_t { running, finished, halted };

struct Clock {
  double time = 0;
  /// Of the last step.
  double dt = 0;
  std::int64_t steps = 0;
  /// The last one that was reached.
  std::int32_t sample = 0;
  Progress progress = Progress::running;

  /// Moves to the end of the next step, or halts.
  WARPMARK_SHARED void advance(const Schedule& schedule, double stable_dt) {
    if (!(stable_dt >= schedule.least_dt)) {
      progress = Progress::halted;
      return;
    }
    const double target = schedule.time_of(sample + 1);
    const bool lands = time + stable_dt >= target;
    dt = lands ? target - time : stable_dt;
    time = lands ? target : time + dt;
    if (++steps == schedule.end_step || lands) ++sample;
    if (sample == schedule.samples) progress = Progress::finished;
  }

  [[nodiscard]] WARPMARK_SHARED bool is_running() const { return progress == Progress::running; }

  /// These two are negative if nothing is due. A halted run leaves its state in the last frame.
  [[nodiscard]] WARPMARK_SHARED int due_sample(const Schedule& schedule) const {
    return progress == Progress::finished || time == schedule.time_of(sample) ? sample : -1;
  }
  [[nodiscard]] WARPMARK_SHARED int due_frame(const Schedule& schedule) const {
    if (!is_running()) return schedule.frames - 1;
    if (due_sample(schedule) <= 0) return -1;
    const int before = schedule.frames_until(sample - 1);
    return schedule.frames_until(sample) > before ? before : -1;
  }
};

/// Rows of time and stage, joined by lines and held beyond the ends. It is read at ever later times.
struct IncidentWave {
  const double* rows = nullptr;
  int count = 0;
  int row = 0;

  WARPMARK_SHARED double stage_at(double time) {
    if (count == 0) return 0;
    while (row + 1 < count && rows[2 * row + 2] <= time) ++row;
    const double* const at = rows + 2 * row;
    if (row + 1 == count || time <= at[0]) return at[1];
    return at[1] + (at[3] - at[1]) * ((time - at[0]) / (at[2] - at[0]));
  }
};

}  // namespace warpmark::tsunami
