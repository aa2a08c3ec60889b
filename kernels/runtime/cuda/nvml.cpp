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
constexpr std::array<std::pair<unsigned long long, const char*>, 4> kThrottleReasons{
    {{0x4, "its power cap"}, {0x8, "a hardware slowdown"}, {0x20 | 0x40, "heat"}, {0x80, "a power brake"}}};

}  // namespace

template <class... Arguments>
bool Nvml::call(const char* function, Arguments... arguments) const {
  void* symbol = library_ != nullptr ? dlsym(library_, function) : nullptr;
  return symbol != nullptr && reinterpret_cast<int (*)(Arguments...)>(symbol)(arguments...) == kSuccess;
}

template <class T>
std::optional<T> Nvml::read(const char* function) const {
  T value{};
  return device_ != nullptr && call(function, device_, &value) ? std::optional(value) : std::nullopt;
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
  if (clocks) clocks->throttled = !throttled_by().empty();
  return clocks;
}

std::vector<std::string> Nvml::throttled_by() const {
  const auto bits = read<unsigned long long>("nvmlDeviceGetCurrentClocksThrottleReasons").value_or(0);
  std::vector<std::string> reasons;
  for (const auto& [mask, name] : kThrottleReasons) {
    if ((bits & mask) != 0) reasons.emplace_back(name);
  }
  return reasons;
}

unsigned Nvml::utilisation_percent() const {
  // Of the multiprocessors, and of memory.
  using Rates = std::array<unsigned, 2>;
  return read<Rates>("nvmlDeviceGetUtilizationRates").value_or(Rates{})[0];
}

PcieLink Nvml::link() const {
  return {read("nvmlDeviceGetCurrPcieLinkWidth").value_or(0),
          read("nvmlDeviceGetCurrPcieLinkGeneration").value_or(0)};
}

PcieLink Nvml::best_link() const {
  return {read("nvmlDeviceGetMaxPcieLinkWidth").value_or(0),
          read("nvmlDeviceGetMaxPcieLinkGeneration").value_or(0)};
}

double Nvml::power_limit_watts() const { return read("nvmlDeviceGetEnforcedPowerLimit").value_or(0) / 1e3; }

double Nvml::default_power_limit_watts() const {
  return read("nvmlDeviceGetPowerManagementDefaultLimit").value_or(0) / 1e3;
}

std::optional<double> Nvml::joules() const {
  const auto millijoules = read<unsigned long long>("nvmlDeviceGetTotalEnergyConsumption");
  return millijoules ? std::optional(static_cast<double>(*millijoules) / 1e3) : std::nullopt;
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
