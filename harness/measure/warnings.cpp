#include "harness/measure/warnings.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "harness/build_stamp.hpp"
#include "harness/formats/units.hpp"
#include "harness/measure/host.hpp"
#include "harness/measure/machine.hpp"

namespace warpmark {
namespace {

void judge_sharing(const DeviceInfo& card, const DeviceCondition& now, std::vector<std::string>& warnings) {
  // Alone, utilisation proves nothing: it still counts a process that has just ended.
  constexpr unsigned kBusyPercent = 20;
  const bool is_utilised = now.utilisation_percent >= kBusyPercent;
  if (now.is_contended || (now.other_processes > 0 && is_utilised)) {
    warnings.push_back(
        fmt::format("the GPU is busy with another process{}",
                    is_utilised ? fmt::format(" ({}% utilisation)", now.utilisation_percent) : ""));
  } else if (now.other_processes > 0) {
    warnings.push_back(fmt::format("the GPU is held by {} other process{}, idle for now", now.other_processes,
                                   now.other_processes == 1 ? "" : "es"));
  }
  // A context of one's own takes up to about 1 GB.
  const auto used = static_cast<double>(card.total_bytes - card.free_bytes);
  if (used > 2e9)
    warnings.push_back(fmt::format("{} of GPU memory is in use by other processes", format_bytes(used)));
}

template <class T>
bool is_known_below(T value, T best) {
  return value > 0 && value < best;
}

}  // namespace

std::vector<std::string> host_warnings(const HostCondition& host) {
  std::vector<std::string> warnings;
  if (!host.build_type.starts_with("Rel"))
    warnings.push_back(fmt::format("this is not an optimised build (build type '{}')", host.build_type));
  if (host.quota < host.visible_cores && host.threads > host.quota) {
    warnings.push_back(fmt::format("a CPU quota of {:g} cores is below the {} threads that were asked for",
                                   host.quota, host.threads));
  } else if (host.quota < host.visible_cores) {
    warnings.push_back(
        fmt::format("a CPU quota allows only {:g} of the {} visible cores", host.quota, host.visible_cores));
  } else if (host.threads > host.visible_cores) {
    warnings.push_back(fmt::format("{} threads were asked for, and must share {} core{}", host.threads,
                                   host.visible_cores, host.visible_cores == 1 ? "" : "s"));
  }
  return warnings;
}

std::vector<std::string> device_warnings(const DeviceInfo& card, const DeviceCondition& condition) {
  std::vector<std::string> warnings;
  if (card.driver.empty())
    warnings.emplace_back("NVML is missing, so clocks and throttling are not recorded");
  judge_sharing(card, condition, warnings);
  const PcieLink& link = condition.link;
  const PcieLink& best = condition.best_link;
  if (is_known_below(link.width, best.width)) {
    warnings.push_back(fmt::format("the GPU's PCIe link is x{} where x{} is possible, which slows every copy",
                                   link.width, best.width));
  }
  if (is_known_below(link.generation, best.generation)) {
    warnings.push_back(fmt::format(
        "the GPU's PCIe link stays at generation {} under load where {} is possible, which slows every copy",
        link.generation, best.generation));
  }
  if (!condition.throttled_by.empty()) {
    warnings.push_back(
        fmt::format("the GPU's clocks are held down by {}", fmt::join(condition.throttled_by, " and ")));
  }
  if (is_known_below(card.power_limit_watts, condition.default_power_limit_watts)) {
    warnings.push_back(fmt::format("the GPU's power limit is {:g} W, below its default of {:g} W",
                                   card.power_limit_watts, condition.default_power_limit_watts));
  }
  return warnings;
}

Gpu examine_gpu(int device) {
  Gpu gpu = find_gpu(device);
  try {
    if (gpu.info) gpu.warnings = device_warnings(*gpu.info, examine_device());
  } catch (const std::runtime_error& failure) {
    gpu.warnings.push_back(fmt::format("the GPU could not be examined: {}", failure.what()));
  }
  return gpu;
}

std::vector<std::string> measurement_warnings(const Gpu& gpu, std::span<const int> threads) {
  std::vector<std::string> warnings =
      host_warnings({.build_type = build_stamp().build_type,
                     .quota = Cgroups().cpu_quota(),
                     .visible_cores = affinity_cores(),
                     .threads = threads.empty() ? 0 : std::ranges::max(threads)});
  warnings.insert(warnings.end(), gpu.warnings.begin(), gpu.warnings.end());
  return warnings;
}

}  // namespace warpmark
