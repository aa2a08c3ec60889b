#pragma once

#include <optional>
#include <string>

#include "kernels/runtime/device.hpp"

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

 private:
  template <class... Arguments>
  bool call(const char* function, Arguments... arguments) const;
  [[nodiscard]] std::optional<DeviceClocks> read_clocks(const char* function) const;

  void* library_ = nullptr;
  void* device_ = nullptr;
};

}  // namespace warpmark::gpu
