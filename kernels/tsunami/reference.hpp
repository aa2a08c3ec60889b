// What the reference can tell about a state that another variant reached.
#pragma once

#include <vector>

#include "kernels/tsunami/tsunami.hpp"

namespace warpmark::tsunami {

struct Replay {
  /// In planes, as `step_start` is.
  std::vector<double> state;
  double stable_dt = 0;
};

/// Takes the run's last step again, from its `step_start` and with its time step.
Replay replay_last_step(const Model& model, const HostArrays& run);

struct Trouble {
  /// In the order of computation.
  std::size_t triangle = 0;
  bool is_finite = true;
  double stable_dt = 0;
};

/// In the run's last frame: the first triangle whose state or rate is not finite, or else the one that limits
/// the time step.
Trouble find_trouble(const Model& model, const HostArrays& run);

}  // namespace warpmark::tsunami
