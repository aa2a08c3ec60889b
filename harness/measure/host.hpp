// What this process may use of the machine, after affinity masks, cgroups and limits.
#pragma once

#include <sched.h>

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace warpmark {

/// The directories whose limits bind this process, from its own cgroup up to the root, for both cgroup
/// versions.
class Cgroups {
 public:
  explicit Cgroups(std::filesystem::path membership = "/proc/self/cgroup",
                   std::filesystem::path mount = "/sys/fs/cgroup")
      : membership_(std::move(membership)), mount_(std::move(mount)) {}

  /// In cores; infinite if there is no quota.
  [[nodiscard]] double cpu_quota() const;
  /// Bytes that can still be charged; infinite if there is no limit.
  [[nodiscard]] double memory_room() const;

 private:
  double least_over_groups(std::string_view controller, double (*read)(const std::filesystem::path&)) const;

  std::filesystem::path membership_;
  std::filesystem::path mount_;
};

/// The process's affinity mask. Under `OMP_PROC_BIND` the calling thread's own has shrunk to one place.
cpu_set_t allowed_cores();
int affinity_cores();
int usable_cores();
std::string cpu_model();
std::optional<double> cpu_mhz();
double total_host_memory();
double available_host_memory();

/// Why `bytes` will not fit, or nothing if they will.
std::optional<std::string> why_no_host_memory(double bytes);
/// The same as an `InputError` about `what`.
void require_host_memory(double bytes, std::string_view what);

}  // namespace warpmark
