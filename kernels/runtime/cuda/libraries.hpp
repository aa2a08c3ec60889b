// cuBLAS and cuFFT, for the baseline variants. They take hundreds of megabytes, so they are never linked:
// call them through `WARPMARK_IMPORT`.
#pragma once

#include <cublas_v2.h>
#include <cufft.h>

#include <memory>

#include "kernels/runtime/cuda/check.hpp"
#include "kernels/runtime/shared_library.hpp"

namespace warpmark::gpu {

const SharedLibrary& cublas_library();
const SharedLibrary& cufft_library();

void check(cublasStatus_t status, const char* action);
void check(cufftResult status, const char* action);

class Cublas {
 public:
  Cublas();

  /// The handle, with its work sent to `stream`.
  [[nodiscard]] cublasHandle_t on(cudaStream_t stream) const;

 private:
  std::shared_ptr<cublasContext> handle_;
};

/// For a batch of one-dimensional transforms.
class CufftPlan {
 public:
  CufftPlan(int length, cufftType type, std::size_t batch);
  CufftPlan(const CufftPlan&) = delete;
  CufftPlan& operator=(const CufftPlan&) = delete;
  ~CufftPlan() { destroy_(plan_); }

  /// The plan, with its work sent to `stream`.
  [[nodiscard]] cufftHandle on(cudaStream_t stream) const;

 private:
  decltype(&cufftDestroy) destroy_;
  cufftHandle plan_ = 0;
};

}  // namespace warpmark::gpu
