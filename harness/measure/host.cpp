#include "harness/measure/host.hpp"

#include <omp.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <vector>

#include "harness/formats/units.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// The rest of the first line that starts with `key`, as the files under /proc and /sys lay things out.
std::optional<std::string> field(const fs::path& file, std::string_view key) {
  std::ifstream stream(file);
  for (std::string line; std::getline(stream, line);) {
    const std::size_t value = line.find_first_not_of(" \t:", key.size());
    if (line.starts_with(key) && value != std::string::npos) return line.substr(value);
  }
  return std::nullopt;
}

/// Nothing for the `max` and `-1` that stand for no limit.
std::optional<double> number(const fs::path& file, std::string_view key = "") {
  const std::optional<std::string> text = field(file, key);
  if (!text || text->front() < '0' || text->front() > '9') return std::nullopt;
  return std::stod(*text);
}

double read_cpu_quota(const fs::path& group) {
  double quota = 0;
  if (double period = 0; std::ifstream(group / "cpu.max") >> quota >> period) return quota / period;
  return number(group / "cpu.cfs_quota_us").value_or(kUnlimited) /
         number(group / "cpu.cfs_period_us").value_or(1);
}

double read_memory_room(const fs::path& group) {
  const bool unified = exists(group / "memory.max");
  const double limit =
      number(group / (unified ? "memory.max" : "memory.limit_in_bytes")).value_or(kUnlimited);
  // The page cache is charged too, but gives way.
  const fs::path use = group / "memory.stat";
  return limit - number(use, unified ? "anon " : "total_rss ").value_or(0) -
         number(use, unified ? "shmem " : "total_shmem ").value_or(0);
}

}  // namespace

double Cgroups::least_over_groups(std::string_view controller, double (*read)(const fs::path&)) const {
  double least = kUnlimited;
  std::ifstream stream(membership_);
  for (std::string id, controllers, path; std::getline(stream, id, ':') &&
                                          std::getline(stream, controllers, ':') &&
                                          std::getline(stream, path);) {
    const bool named =
        fmt::format(",{},", controllers).find(fmt::format(",{},", controller)) != std::string::npos;
    if (!controllers.empty() && !named) continue;
    fs::path group = named ? mount_ / controller : mount_;
    least = std::min(least, read(group));
    for (const fs::path& step : fs::path(path).relative_path()) least = std::min(least, read(group /= step));
  }
  return least;
}

double Cgroups::cpu_quota() const { return least_over_groups("cpu", read_cpu_quota); }

double Cgroups::memory_room() const { return least_over_groups("memory", read_memory_room); }

cpu_set_t allowed_cores() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  if (omp_get_num_places() == 0) sched_getaffinity(0, sizeof(cores), &cores);
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> ids(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(id, &cores);
  }
  return cores;
}

int affinity_cores() {
  const cpu_set_t cores = allowed_cores();
  // The set is empty on a machine with more processors than it can hold.
  return std::min(CPU_COUNT(&cores) > 0 ? CPU_COUNT(&cores) : omp_get_num_procs(), omp_get_thread_limit());
}

int usable_cores() {
  static const int cores =
      static_cast<int>(std::clamp<double>(std::floor(Cgroups().cpu_quota()), 1, affinity_cores()));
  return cores;
}

std::string cpu_model() {
  if (auto name = field("/proc/cpuinfo", "model name")) return *name;
  // Arm kernels give only a part number.
  utsname system{};
  uname(&system);
  return fmt::format("{} part {}", system.machine, field("/proc/cpuinfo", "CPU part").value_or("unknown"));
}

std::optional<double> cpu_mhz() { return number("/proc/cpuinfo", "cpu MHz"); }

double total_host_memory() { return 1024 * number("/proc/meminfo", "MemTotal").value_or(0); }

double available_host_memory() {
  rlimit address_space{};
  getrlimit(RLIMIT_AS, &address_space);
  return std::min({1024 * number("/proc/meminfo", "MemAvailable").value_or(kUnlimited),
                   Cgroups().memory_room(),
                   static_cast<double>(address_space.rlim_cur) -
                       1024 * number("/proc/self/status", "VmSize").value_or(0)});
}

std::optional<std::string> why_no_host_memory(double bytes) {
  const double available = available_host_memory();
  if (bytes <= available) return std::nullopt;
  return fmt::format("needs {} of host memory, and {} is free", format_bytes(bytes), format_bytes(available));
}

void require_host_memory(double bytes, std::string_view what) {
  if (const auto reason = why_no_host_memory(bytes)) throw InputError("{}: {}", what, *reason);
}

}  // namespace warpmark
