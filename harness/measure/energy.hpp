// The card's energy for one sample. Its counter moves only every 20 to 100 ms, far more slowly than most
// samples run, so samples are repeated through a window that begins and ends where the counter moves.
#pragma once

#include <functional>
#include <optional>

#include "harness/json.hpp"

namespace warpmark {

struct EnergyTrial {
  /// Empty where there is no counter.
  std::function<std::optional<double>()> read_joules;
  std::function<void()> run;
  /// Empty if runs can follow one another without it. Its energy is measured apart, and taken off.
  std::function<void()> reset{};
};

/// `joules` for one run, with `watts`, `window_seconds` and `samples`; null if the counter is absent or
/// stuck.
Json measure_energy(const EnergyTrial& trial);

}  // namespace warpmark
