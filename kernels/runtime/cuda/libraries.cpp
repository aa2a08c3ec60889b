#include "kernels/runtime/cuda/libraries.hpp"

#include <fmt/format.h>

#include "kernels/runtime/unavailable.hpp"

namespace warpmark::gpu {
namespace {

/// Toolkits often lie outside the loader's path, so the one that built this program is the second choice.
SharedLibrary load_from_toolkit(const char* stem, int major_version) {
  const std::string name = fmt::format("{}.so.{}", stem, major_version);
  try {
    return SharedLibrary(name);
  } catch (const Unavailable&) {
    return SharedLibrary(WARPMARK_CUDA_LIBRARY_DIR "/" + name);
  }
}

}  // namespace

const SharedLibrary& cublas_library() {
  static const SharedLibrary library = load_from_toolkit("libcublas", CUBLAS_VER_MAJOR);
  return library;
}

const SharedLibrary& cufft_library() {
  static const SharedLibrary library = load_from_toolkit("libcufft", CUFFT_VER_MAJOR);
  return library;
}

void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error(fmt::format("cuBLAS failed while {}: {}", action,
                                       WARPMARK_IMPORT(cublas_library(), cublasGetStatusString)(status)));
}

void check(cufftResult status, const char* action) {
  if (status == CUFFT_SUCCESS) return;
  throw std::runtime_error(fmt::format("cuFFT failed while {}: error {}", action, static_cast<int>(status)));
}

Cublas::Cublas() {
  cublasHandle_t handle = nullptr;
  check(WARPMARK_IMPORT(cublas_library(), cublasCreate_v2)(&handle), "starting");
  handle_.reset(handle, WARPMARK_IMPORT(cublas_library(), cublasDestroy_v2));
}

cublasHandle_t Cublas::on(cudaStream_t stream) const {
  check(WARPMARK_IMPORT(cublas_library(), cublasSetStream_v2)(handle_.get(), stream), "choosing a stream");
  return handle_.get();
}

CufftPlan::CufftPlan(int length, cufftType type, std::size_t batch)
    : destroy_(WARPMARK_IMPORT(cufft_library(), cufftDestroy)) {
  check(WARPMARK_IMPORT(cufft_library(), cufftPlan1d)(&plan_, length, type, static_cast<int>(batch)),
        "planning a transform");
}

cufftHandle CufftPlan::on(cudaStream_t stream) const {
  check(WARPMARK_IMPORT(cufft_library(), cufftSetStream)(plan_, stream), "choosing a stream");
  return plan_;
}

}  // namespace warpmark::gpu
