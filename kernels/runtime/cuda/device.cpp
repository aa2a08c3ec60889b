#include "kernels/runtime/device.hpp"

#include "kernels/runtime/cuda/check.hpp"
#include "kernels/runtime/cuda/nvml.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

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
}

DeviceInfo describe_device() {
  cudaDeviceProp properties{};
  gpu::check(cudaGetDeviceProperties(&properties, gpu::current_device()), "querying the device");
  const DeviceClocks max_clocks = nvml().max_clocks();
  DeviceInfo info{.name = properties.name,
                  .compute_capability = fmt::format("{}.{}", properties.major, properties.minor),
                  .multiprocessors = properties.multiProcessorCount,
                  .pages_on_demand = properties.concurrentManagedAccess != 0,
                  .reads_system_memory = properties.pageableMemoryAccess != 0,
                  .cuda_runtime = version_text(CUDART_VERSION),
                  .cuda_driver = version_text(driver_cuda_version()),
                  .driver = nvml().driver_version(),
                  .max_sm_mhz = max_clocks.sm_mhz,
                  .max_memory_mhz = max_clocks.memory_mhz};
  gpu::check(cudaMemGetInfo(&info.free_bytes, &info.total_bytes), "querying device memory");
  return info;
}

std::optional<DeviceClocks> read_device_clocks() { return nvml().clocks(); }

unsigned count_other_processes() { return std::max(nvml().processes(), 1U) - 1; }

}  // namespace warpmark
