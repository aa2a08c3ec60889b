#include "harness/measure/machine.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "harness/build_stamp.hpp"
#include "harness/digest.hpp"
#include "harness/formats/units.hpp"
#include "harness/measure/host.hpp"
#include "kernels/runtime/models.hpp"

namespace warpmark {

std::optional<std::string> Gpu::why_not(Transfer transfer) const {
  if (!info) return why_absent;
  if (transfer == Transfer::managed && !info->pages_on_demand) {
    return "this GPU cannot page managed memory on demand";
  }
  if (transfer == Transfer::system && !info->reads_system_memory)
    return "this GPU cannot read plain malloc memory";
  return std::nullopt;
}

std::optional<std::string> Gpu::why_no_room(const Layout& layout) const {
  if (!info) return why_absent;
  // For the buffer that empties L2, and for kernel code.
  constexpr std::size_t kReserve = std::size_t{256} << 20;
  const std::size_t needed = layout.device_bytes() + kReserve;
  if (needed <= info->free_bytes) return std::nullopt;
  return fmt::format("needs {} bytes ({}) of device memory, and {} bytes ({}) are free", needed,
                     format_bytes(static_cast<double>(needed)), info->free_bytes,
                     format_bytes(static_cast<double>(info->free_bytes)));
}

Gpu find_gpu(int device) {
  try {
    select_device(device);
    return {.info = describe_device()};
  } catch (const NoDevice& absent) {
    return {.why_absent = absent.what()};
  }
}

Json describe_machine(const Gpu& gpu, const std::string& name) {
  const std::string default_name = fmt::format("{}{}, {} core{}", gpu.info ? gpu.info->name + ", " : "",
                                               cpu_model(), usable_cores(), usable_cores() == 1 ? "" : "s");
  const long cache_bytes = std::max(sysconf(_SC_LEVEL2_CACHE_SIZE), sysconf(_SC_LEVEL3_CACHE_SIZE));
  return {{"name", name.empty() ? default_name : name},
          {"cpu",
           {{"model", cpu_model()},
            {"usable_cores", usable_cores()},
            {"mhz", or_null(cpu_mhz())},
            {"cache_bytes", cache_bytes > 0 ? Json(cache_bytes) : Json()},
            {"memory_bytes", static_cast<std::uint64_t>(total_host_memory())}}},
          {"gpu", or_null(gpu.info)}};
}

std::string build_digest() { return digest_of("/proc/self/exe"); }

Json describe_software() {
  utsname system{};
  uname(&system);
  return {{"warpmark", WARPMARK_VERSION},
          {"build", build_digest()},
          {"build_type", build_stamp().build_type},
          {"compiler", build_stamp().compiler},
          {"cuda_compiler", text_or_null(build_stamp().cuda_compiler)},
          {"model_lines", Json::parse(model_lines())},
          {"os", fmt::format("{} {} {}", system.sysname, system.release, system.machine)}};
}

}  // namespace warpmark
