#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/runtime/device.hpp"
#include "kernels/runtime/device_condition.hpp"

namespace warpmark::gpu {

/// The current device as NVML sees it. NVML ships with the driver, so it is loaded at run time and may be
/// absent: then every query comes back empty.
class Nvml {
 public:
  Nvml();

  [[nodiscard]] std::string driver_version() const;
  [[nodiscard]] std::optional<DeviceClocks> clocks() const;
  [[nodiscard]] DeviceClocks max_clocks() const;
  [[nodiscard]] unsigned processes() const;
  [[nodiscard]] unsigned utilisation_percent() const;
  [[nodiscard]] std::vector<std::string> throttled_by() const;
  [[nodiscard]] PcieLink link() const;
  [[nodiscard]] PcieLink best_link() const;
  [[nodiscard]] double power_limit_watts() const;
  [[nodiscard]] double default_power_limit_watts() const;
  [[nodiscard]] std::optional<double> joules() const;

 private:
  template <class... Arguments>
  bool call(const char* function, Arguments... arguments) const;
  template <class T = unsigned>
  [[nodiscard]] std::optional<T> read(const char* function) const;
  [[nodiscard]] std::optional<DeviceClocks> read_clocks(const char* function) const;

  void* library_ = nullptr;
  void* device_ = nullptr;
};

}  // namespace warpmark::gpu
