#include "harness/measure/energy.hpp"

#include <cmath>
#include <future>
#include <thread>

#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

struct Power {
  double watts = 0;
  double seconds = 0;
};

/// The mean between two moves of the counter, which are at least `least_seconds` apart.
std::optional<Power> watch_power(const EnergyTrial& trial, double least_seconds) {
  // The card takes a while to leave its idle state, and the counter's first step straddles the start.
  constexpr double kSettleSeconds = 0.1;
  constexpr double kPatienceSeconds = 2;
  constexpr int kLeastSteps = 2;
  const Stopwatch clock;
  std::optional<double> last = trial.read_joules();
  double last_moved = 0;
  double first_joules = 0;
  double first_moved = 0;
  for (int steps = -1; last && clock.seconds() < last_moved + kPatienceSeconds;) {
    std::this_thread::sleep_for(std::chrono::microseconds(500));
    const std::optional<double> joules = trial.read_joules();
    if (!joules || *joules < *last) break;
    if (*joules == *last) continue;
    last = joules;
    last_moved = clock.seconds();
    if (last_moved < kSettleSeconds) continue;
    if (++steps == 0) {
      first_joules = *joules;
      first_moved = last_moved;
    }
    const double seconds = last_moved - first_moved;
    if (steps >= kLeastSteps && seconds >= least_seconds)
      return Power{(*joules - first_joules) / seconds, seconds};
  }
  return std::nullopt;
}

std::optional<Power> power_during(const EnergyTrial& trial, double least_seconds, auto&& turn) {
  auto watching = std::async(std::launch::async, watch_power, std::cref(trial), least_seconds);
  do {
    turn();
  } while (watching.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
  return watching.get();
}

}  // namespace

Json measure_energy(const EnergyTrial& trial) {
  constexpr double kLeastSeconds = 0.19;
  if (!trial.read_joules()) return nullptr;
  double running = 0;
  double resetting = 0;
  double runs = 0;
  const auto turn = [&] {
    const Stopwatch clock;
    if (trial.reset) trial.reset();
    const double reset = clock.seconds();
    trial.run();
    resetting += reset;
    running += clock.seconds() - reset;
    ++runs;
  };
  turn();
  // A window of whole turns weighs each of their phases rightly.
  const double one_turn = running + resetting;
  const double window = std::ceil(kLeastSeconds / one_turn) * one_turn;
  running = resetting = runs = 0;
  const std::optional<Power> busy = power_during(trial, window, turn);
  if (!busy) return nullptr;

  double joules = busy->watts * (running + resetting) / runs;
  if (trial.reset) {
    const std::optional<Power> between = power_during(trial, kLeastSeconds, trial.reset);
    if (!between) return nullptr;
    joules -= between->watts * resetting / runs;
    trial.run();
  }
  // Where resets dwarf the run, the difference of two powers is noise.
  constexpr double kLeastShare = 0.05;
  if (joules <= 0 || running < kLeastShare * resetting) return nullptr;
  return {{"joules", joules},
          {"watts", joules / (running / runs)},
          {"window_seconds", busy->seconds},
          {"samples", static_cast<std::size_t>(runs)}};
}

}  // namespace warpmark
