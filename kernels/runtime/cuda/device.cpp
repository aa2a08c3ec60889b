#include "kernels/runtime/device.hpp"

#include <bit>

#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/cuda/check.hpp"
#include "kernels/runtime/cuda/nvml.hpp"
#include "kernels/runtime/cuda/resources.hpp"
#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/stopwatch.hpp"

namespace warpmark {
namespace {

std::optional<int> selected_index;

std::string version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

int driver_cuda_version() {
  int version = 0;
  gpu::check(cudaDriverGetVersion(&version), "querying the driver");
  return version;
}

const gpu::Nvml& nvml() {
  static const gpu::Nvml instance;
  return instance;
}

}  // namespace

void select_device(int index) {
  if (driver_cuda_version() == 0) throw NoDevice("no GPU: no NVIDIA driver is installed");
  int count = 0;
  cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaSuccess && index >= count) {
    throw InputError("there is no GPU {}: this machine has {}, numbered from 0", index, count);
  }
  if (status == cudaSuccess) status = cudaSetDevice(index);
  if (status != cudaSuccess) throw NoDevice(fmt::format("no GPU: {}", cudaGetErrorString(status)));
  selected_index = index;
}

std::optional<CardIdentity> selected_card() {
  if (!selected_index) return std::nullopt;
  static const CardIdentity kCard = [index = *selected_index] {
    cudaDeviceProp properties{};
    gpu::check(cudaGetDeviceProperties(&properties, index), "querying the device");
    return CardIdentity{std::bit_cast<decltype(CardIdentity::uuid)>(properties.uuid),
                        static_cast<std::size_t>(properties.l2CacheSize)};
  }();
  return kCard;
}

DeviceInfo describe_device() {
  cudaDeviceProp properties{};
  gpu::check(cudaGetDeviceProperties(&properties, gpu::current_device()), "querying the device");
  const DeviceClocks max_clocks = nvml().max_clocks();
  DeviceInfo info{.name = properties.name,
                  .compute_capability = fmt::format("{}.{}", properties.major, properties.minor),
                  .multiprocessors = properties.multiProcessorCount,
                  .l2_bytes = static_cast<std::size_t>(properties.l2CacheSize),
                  .pages_on_demand = properties.concurrentManagedAccess != 0,
                  .reads_system_memory = properties.pageableMemoryAccess != 0,
                  .cuda_runtime = version_text(CUDART_VERSION),
                  .cuda_driver = version_text(driver_cuda_version()),
                  .driver = nvml().driver_version(),
                  .max_sm_mhz = max_clocks.sm_mhz,
                  .max_memory_mhz = max_clocks.memory_mhz,
                  .power_limit_watts = nvml().power_limit_watts()};
  gpu::check(cudaMemGetInfo(&info.free_bytes, &info.total_bytes), "querying device memory");
  return info;
}

std::optional<DeviceClocks> read_device_clocks() { return nvml().clocks(); }

std::optional<double> read_device_joules() { return nvml().joules(); }

unsigned count_other_processes() { return std::max(nvml().processes(), 1U) - 1; }

DeviceCondition examine_device() {
  DeviceCondition found{.other_processes = count_other_processes(),
                        .utilisation_percent = nvml().utilisation_percent(),
                        .best_link = nvml().best_link(),
                        .default_power_limit_watts = nvml().default_power_limit_watts()};
  // One gap may be the driver's own, so a second look must confirm it.
  found.is_contended = is_device_contended();
  if (found.is_contended) found.is_contended = is_device_contended();

  // An idle card rests its link, and a waking one may report its power cap for a moment.
  constexpr double kWakingSeconds = 0.5;
  constexpr std::size_t kLoadBytes = std::size_t{4} << 20;
  const Buffer host = gpu::allocate_pinned(kLoadBytes);
  const Buffer device = gpu::allocate_device(kLoadBytes);
  for (const Stopwatch waking; waking.seconds() < kWakingSeconds;) {
    gpu::queue_copy(host.bytes, device.bytes, cudaMemcpyHostToDevice, nullptr);
    found.link = nvml().link();
    found.throttled_by = nvml().throttled_by();
    gpu::wait_for_device();
    if (found.link.width >= found.best_link.width && found.link.generation >= found.best_link.generation &&
        found.throttled_by.empty()) {
      break;
    }
  }
  return found;
}

}  // namespace warpmark
