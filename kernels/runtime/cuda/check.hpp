#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace warpmark::gpu {

/// Turns a failed CUDA call into an exception that says what was being done.
inline void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  throw std::runtime_error(std::string("CUDA failed while ") + action + ": " + cudaGetErrorString(status));
}

inline void check_launch() { check(cudaGetLastError(), "launching a kernel"); }

inline void wait_for(cudaStream_t stream) { check(cudaStreamSynchronize(stream), "waiting for the stream"); }

/// Covers streams that a variant made for itself, too.
inline void wait_for_device() { check(cudaDeviceSynchronize(), "waiting for the device"); }

inline int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "finding the device");
  return device;
}

inline int device_attribute(cudaDeviceAttr attribute) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, attribute, current_device()), "querying the device");
  return value;
}

}  // namespace warpmark::gpu
