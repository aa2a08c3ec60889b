// An OpenCL device and its context. Calls go straight through the driver's own table of functions, so no
// OpenCL library is linked, and a driver needs no entry in /etc/OpenCL/vendors.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

#include "kernels/runtime/backend.hpp"

namespace warpmark::opencl {

/// Turns a failed call into an exception that says what was being done.
void check(cl_int status, const char* action);

template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// The text that one of the `clGet...Info` functions gives; empty if it gives none.
std::string read_text(auto get_info, auto... subject) {
  std::size_t bytes = 0;
  if (get_info(subject..., 0, nullptr, &bytes) != CL_SUCCESS) return {};
  std::vector<char> text(bytes + 1);
  get_info(subject..., bytes, text.data(), nullptr);
  return text.data();
}

struct Device {
  /// Zero if the driver does not know the property.
  template <class T>
  [[nodiscard]] T info(cl_device_info property) const {
    T value{};
    api->clGetDeviceInfo(id, property, sizeof value, &value, nullptr);
    return value;
  }
  [[nodiscard]] std::string name() const { return read_text(api->clGetDeviceInfo, id, CL_DEVICE_NAME); }
  [[nodiscard]] bool is(cl_device_type type) const {
    return (info<cl_device_type>(CL_DEVICE_TYPE) & type) != 0;
  }

  const cl_icd_dispatch* api = nullptr;
  cl_device_id id = nullptr;
  cl_context context = nullptr;
  /// The device memory that is allocated now.
  std::vector<void*> allocations{};
};

/// Chooses as `backend` says. Throws `Unavailable`.
Device open_device(int index);

/// Of a queue of the OpenCL backend.
cl_command_queue handle_of(Queue& queue);

std::unique_ptr<Launcher> make_launcher(const Device& device, Backend& backend, QueueSource queue);

}  // namespace warpmark::opencl
