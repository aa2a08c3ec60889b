// The state of the selected GPU, as far as it bears on measurements.
#pragma once

#include <string>
#include <vector>

namespace warpmark {

struct PcieLink {
  unsigned width = 0;
  unsigned generation = 0;
};

/// A figure that NVML does not give is zero.
struct DeviceCondition {
  bool is_contended = false;
  unsigned other_processes = 0;
  /// Over about the last second, before this process did any work.
  unsigned utilisation_percent = 0;
  /// Under load.
  PcieLink link{};
  /// What the card and its slot both allow.
  PcieLink best_link{};
  double default_power_limit_watts = 0;
  std::vector<std::string> throttled_by{};
};

/// Puts a light load on the card: for 10 ms, or for up to half a second while its link or clocks are down.
DeviceCondition examine_device();

}  // namespace warpmark
