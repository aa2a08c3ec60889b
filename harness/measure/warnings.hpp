// What would spoil a measurement, for `doctor` and for the record of each run.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/runtime/device.hpp"
#include "kernels/runtime/device_condition.hpp"

namespace warpmark {

struct HostCondition {
  std::string_view build_type;
  /// In cores; infinite if there is none.
  double quota = 0;
  int visible_cores = 0;
  /// The most that the user asked for; 0 if the choice was left open.
  int threads = 0;
};

std::vector<std::string> host_warnings(const HostCondition& host);
std::vector<std::string> device_warnings(const DeviceInfo& card, const DeviceCondition& condition);

struct Gpu;

/// `find_gpu`, with the card's warnings.
Gpu examine_gpu(int device);
/// Those of this host and of `gpu`.
std::vector<std::string> measurement_warnings(const Gpu& gpu, std::span<const int> threads = {});

}  // namespace warpmark
