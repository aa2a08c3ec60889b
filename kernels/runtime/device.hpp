// Finds and describes the GPU. Every function here starts CUDA, so the parent of a run calls none of them.
#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>

namespace warpmark {

/// Says why there is no usable GPU.
class NoDevice : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct DeviceInfo {
  /// Includes the MIG profile, if any.
  std::string name;
  std::string compute_capability;
  int multiprocessors = 0;
  std::size_t total_bytes = 0;
  std::size_t free_bytes = 0;
  std::size_t l2_bytes = 0;
  bool pages_on_demand = false;
  bool reads_system_memory = false;
  std::string cuda_runtime;
  std::string cuda_driver;
  // From NVML; empty or zero without it.
  std::string driver;
  unsigned max_sm_mhz = 0;
  unsigned max_memory_mhz = 0;
  double power_limit_watts = 0;
};

struct DeviceClocks {
  unsigned sm_mhz = 0;
  unsigned memory_mhz = 0;
  bool throttled = false;
};

/// Makes a card current. Throws `NoDevice` if no card works, and `InputError` if there is no such index.
void select_device(int index);
DeviceInfo describe_device();
/// Empty where NVML is not installed.
std::optional<DeviceClocks> read_device_clocks();
/// The card's energy since the driver was loaded. The count moves only every 20 to 100 ms. Empty where NVML
/// does not give it.
std::optional<double> read_device_joules();
/// How many other processes hold the device, busy or not; 0 where NVML cannot see them.
unsigned count_other_processes();
/// Whether another process is taking time on the device right now. It watches for 8 ms.
bool is_device_contended();

}  // namespace warpmark
