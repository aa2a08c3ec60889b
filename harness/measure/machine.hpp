// The machine and software that a run is recorded with.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/json.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/layout.hpp"
#include "kernels/runtime/transfer.hpp"

namespace warpmark {

WARPMARK_JSON_FIELDS(DeviceInfo, name, compute_capability, multiprocessors, total_bytes, free_bytes, l2_bytes,
                     pages_on_demand, reads_system_memory, cuda_runtime, cuda_driver, driver, max_sm_mhz,
                     max_memory_mhz, power_limit_watts)

/// The card, or the reason that there is none.
struct Gpu {
  std::optional<DeviceInfo> info{};
  std::string why_absent{};
  /// What would spoil measurements on it. Only `examine_gpu` looks.
  std::vector<std::string> warnings{};

  /// Why this card cannot do a transfer for any problem.
  [[nodiscard]] std::optional<std::string> why_not(Transfer transfer) const;
  /// Why it cannot hold a problem's arrays.
  [[nodiscard]] std::optional<std::string> why_no_room(const Layout& layout) const;
};

/// Starts CUDA in this process.
Gpu find_gpu(int device);

/// `name` overrides the default, which holds nothing that changes under a nightly job.
Json describe_machine(const Gpu& gpu, const std::string& name);
Json describe_software();
/// Of the running program's file.
std::string build_digest();

}  // namespace warpmark
