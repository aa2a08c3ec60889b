#include "kernels/runtime/cuda/nvml.hpp"

#include <dlfcn.h>

#include <array>

#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::gpu {
namespace {

// Values from NVML's stable C interface. Its header is not part of every toolkit.
constexpr int kSuccess = 0;
constexpr int kSmClock = 1;
constexpr int kMemoryClock = 2;
constexpr unsigned long long kPowerCap = 0x4;
constexpr unsigned long long kHardwareSlowdown = 0x8;
constexpr unsigned long long kSoftwareThermal = 0x20;
constexpr unsigned long long kHardwareThermal = 0x40;
constexpr unsigned long long kPowerBrake = 0x80;
constexpr unsigned long long kThrottling =
    kPowerCap | kHardwareSlowdown | kSoftwareThermal | kHardwareThermal | kPowerBrake;

}  // namespace

template <class... Arguments>
bool Nvml::call(const char* function, Arguments... arguments) const {
  void* symbol = library_ != nullptr ? dlsym(library_, function) : nullptr;
  return symbol != nullptr && reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) == kSuccess;
}

Nvml::Nvml() : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL)) {
  // CUDA and NVML number the cards differently; the bus address is the same for both.
  std::array<char, 32> address{};
  check(cudaDeviceGetPCIBusId(address.data(), address.size(), current_device()), "querying the device");
  if (call("nvmlInit_v2")) call("nvmlDeviceGetHandleByPciBusId_v2", address.data(), &device_);
}

std::string Nvml::driver_version() const {
  std::array<char, 80> version{};
  call("nvmlSystemGetDriverVersion", version.data(), static_cast<unsigned>(version.size()));
  return version.data();
}

std::optional<DeviceClocks> Nvml::read_clocks(const char* function) const {
  DeviceClocks clocks;
  if (device_ == nullptr || !call(function, device_, kSmClock, &clocks.sm_mhz)) return std::nullopt;
  call(function, device_, kMemoryClock, &clocks.memory_mhz);
  return clocks;
}

std::optional<DeviceClocks> Nvml::clocks() const {
  std::optional<DeviceClocks> clocks = read_clocks("nvmlDeviceGetClockInfo");
  unsigned long long reasons = 0;
  if (clocks && call("nvmlDeviceGetCurrentClocksThrottleReasons", device_, &reasons)) {
    clocks->throttled = (reasons & kThrottling) != 0;
  }
  return clocks;
}

unsigned Nvml::processes() const {
  // Given no room for the list, it fails and says how much is needed.
  unsigned count = 0;
  if (device_ != nullptr)
    call("nvmlDeviceGetComputeRunningProcesses_v3", device_, &count, static_cast<void*>(nullptr));
  return count;
}

DeviceClocks Nvml::max_clocks() const {
  return read_clocks("nvmlDeviceGetMaxClockInfo").value_or(DeviceClocks{});
}

}  // namespace warpmark::gpu
