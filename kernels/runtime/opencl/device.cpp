#include "kernels/runtime/opencl/device.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "kernels/runtime/opencl/opencl.hpp"
#include "kernels/runtime/shared_library.hpp"
#include "kernels/runtime/unavailable.hpp"

namespace warpmark::opencl {
namespace {

constexpr const char* kNvidiaDriver = "libnvidia-opencl.so.1";
constexpr const char* kLoader = "libOpenCL.so.1";
constexpr const char* kNoDriver =
    "no OpenCL driver: install your GPU's (nvidia-opencl-icd), or pocl-opencl-icd for the CPU";

std::optional<SharedLibrary> try_to_load(const char* name) {
  try {
    return SharedLibrary(name);
  } catch (const Unavailable&) {
    return std::nullopt;
  }
}

/// The standard for installable drivers has every handle start with its table of functions.
std::vector<Device> devices_of(decltype(&clGetPlatformIDs) get_platforms) {
  constexpr cl_uint kMost = 64;
  std::array<cl_platform_id, kMost> platforms{};
  cl_uint count = 0;
  if (get_platforms == nullptr || get_platforms(kMost, platforms.data(), &count) != CL_SUCCESS) return {};
  std::vector<Device> devices;
  for (cl_platform_id platform : std::span(platforms).first(std::min(count, kMost))) {
    const auto* api = *reinterpret_cast<const cl_icd_dispatch**>(platform);
    std::array<cl_device_id, kMost> ids{};
    if (api->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, kMost, ids.data(), &count) != CL_SUCCESS) continue;
    for (cl_device_id id : std::span(ids).first(std::min(count, kMost))) devices.push_back({api, id});
  }
  return devices;
}

/// Compute nodes often have NVIDIA's driver but no file that tells the loader of it.
std::vector<Device> nvidia_devices() {
  const std::optional<SharedLibrary> driver = try_to_load(kNvidiaDriver);
  if (!driver) return {};
  const auto find = reinterpret_cast<void* (*)(const char*)>(driver->symbol("clGetExtensionFunctionAddress"));
  return devices_of(reinterpret_cast<decltype(&clGetPlatformIDs)>(find("clIcdGetPlatformIDsKHR")));
}

std::vector<Device> registered_devices() {
  const std::optional<SharedLibrary> loader = try_to_load(kLoader);
  return loader ? devices_of(WARPMARK_IMPORT(*loader, clGetPlatformIDs)) : std::vector<Device>();
}

std::optional<Device> find_gpu(std::vector<Device> devices, int index) {
  const std::optional<CardIdentity> card = selected_card();
  std::erase_if(devices, [&](const Device& device) {
    return !device.is(CL_DEVICE_TYPE_GPU) ||
           (card && device.info<decltype(card->uuid)>(CL_DEVICE_UUID_KHR) != card->uuid);
  });
  if (devices.empty()) return std::nullopt;
  if (card) return devices.front();
  if (index < std::ssize(devices)) return devices[index];
  throw Unavailable(fmt::format("there is no GPU {}: OpenCL has {}, numbered from 0", index, devices.size()));
}

Device choose_device(int index) {
  if (const std::optional<Device> gpu = find_gpu(nvidia_devices(), index)) return *gpu;
  const std::vector<Device> devices = registered_devices();
  if (const std::optional<Device> gpu = find_gpu(devices, index)) return *gpu;
  const auto cpu =
      std::ranges::find_if(devices, [](const Device& each) { return each.is(CL_DEVICE_TYPE_CPU); });
  if (cpu == devices.end()) throw Unavailable(kNoDriver);
  return *cpu;
}

bool has_registered_driver() {
  if (std::getenv("OCL_ICD_FILENAMES") != nullptr) return true;
  const char* chosen = std::getenv("OCL_ICD_VENDORS");
  const std::filesystem::path vendors = chosen != nullptr ? chosen : "/etc/OpenCL/vendors";
  std::error_code unreadable;
  // The variable may name a driver instead of a folder.
  if (!is_directory(vendors, unreadable)) return chosen != nullptr;
  return std::ranges::any_of(std::filesystem::directory_iterator(vendors, unreadable),
                             [](const auto& file) { return file.path().extension() == ".icd"; });
}

}  // namespace

void check(cl_int status, const char* action) {
  if (status != CL_SUCCESS)
    throw std::runtime_error(fmt::format("OpenCL failed while {}: error {}", action, status));
}

std::optional<std::string> why_no_driver(bool has_card) {
  // A build without CUDA has no card, and may still have its driver.
  const bool may_have_card = has_card || std::filesystem::exists("/dev/nvidiactl");
  if ((has_registered_driver() && try_to_load(kLoader)) || (may_have_card && try_to_load(kNvidiaDriver)))
    return std::nullopt;
  return kNoDriver;
}

Device open_device(int index) {
  Device device = choose_device(index);
  if (device.info<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES) == 0 ||
      device.info<cl_device_fp_config>(CL_DEVICE_DOUBLE_FP_CONFIG) == 0) {
    throw Unavailable(fmt::format("OpenCL on {} lacks shared virtual memory or float64", device.name()));
  }
  cl_int status = CL_SUCCESS;
  device.context = device.api->clCreateContext(nullptr, 1, &device.id, nullptr, nullptr, &status);
  check(status, "starting");
  return device;
}

}  // namespace warpmark::opencl
