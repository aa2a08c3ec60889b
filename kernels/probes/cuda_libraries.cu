// What NVIDIA's own libraries reach: cuBLAS's matrix product and cuFFT's batched transform.
#include <cuda_bf16.h>

#include <numeric>
#include <vector>

#include "kernels/probes/device_trial.cuh"
#include "kernels/runtime/cuda/libraries.hpp"

namespace warpmark::probes {
namespace {

/// Whole numbers from -32 to 31, in no order that a compressor or a power saver could use.
__device__ int scrambled(std::size_t position, std::uint64_t salt) {
  const auto bits = pattern<std::uint64_t>(position, salt);
  return static_cast<int>(pattern<std::uint64_t>(bits ^ (bits >> 29), 0) >> 58) - 32;
}

template <class Real>
__global__ void write_matrix(Real* matrix, std::size_t count, std::uint64_t salt) {
  if (const std::size_t i = thread_number(); i < count) matrix[i] = static_cast<float>(scrambled(i, salt));
}

WARPMARK_SHARED Count weight_of(int column) { return pattern<Count>(column, 1) | 1; }

/// The matrix times the weights, modulo 2^64. An element that is no whole number adds its bits.
template <class Real>
__global__ void weigh_columns(const Real* matrix, int side, Count* sums) {
  constexpr int kShares = 64;
  const auto row = static_cast<int>(thread_number());
  if (row >= side) return;
  Count sum = 0;
  for (int column = static_cast<int>(blockIdx.y); column < side; column += kShares) {
    const auto value = static_cast<float>(matrix[std::size_t{1} * column * side + row]);
    sum +=
        weight_of(column) * (value == rintf(value) ? static_cast<long long>(value) : __float_as_int(value));
  }
  atomicAdd(&sums[row], sum);
}

/// C = A'B, checked by Freivalds' method: w'Cw must equal (Aw)'(Bw).
template <class Input, class Result>
class MatrixProduct final : public DeviceTrial {
 public:
  struct Types {
    cudaDataType input;
    cudaDataType result;
    cublasComputeType_t arithmetic;
  };

  MatrixProduct(Types types, int side, std::uint64_t salt) : types_(types), side_(side) {
    for (const Buffer* factor : {&a_, &b_}) {
      write_matrix<<<blocks_for(count_), kThreads, 0, stream()>>>(data_of<Input>(*factor), count_, salt);
      salt += count_;
    }
    const std::vector<Count> left = weighted<Input>(a_);
    expected_ = std::inner_product(left.begin(), left.end(), weighted<Input>(b_).begin(), Count{0});
  }

  void prepare() override { clear(c_); }

  void run() override {
    // The header also has an overload for C++.
    using GemmEx =
        cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                           const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                           cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
    const Result one = 1;
    const Result zero = 0;
    gpu::check(reinterpret_cast<GemmEx>(gpu::cublas_library().symbol("cublasGemmEx"))(
                   cublas_.on(stream()), CUBLAS_OP_T, CUBLAS_OP_N, side_, side_, side_, &one, a_.bytes.data(),
                   types_.input, side_, b_.bytes.data(), types_.input, side_, &zero, c_.bytes.data(),
                   types_.result, side_, types_.arithmetic, CUBLAS_GEMM_DEFAULT),
               "multiplying matrices");
    finish();
  }

  std::uint64_t count_errors() override {
    const std::vector<Count> rows = weighted<Result>(c_);
    Count sum = 0;
    for (int row = 0; row < side_; ++row) sum += weight_of(row) * rows[row];
    return sum == expected_ ? 0 : 1;
  }

 private:
  template <class Real>
  std::vector<Count> weighted(const Buffer& matrix) {
    std::vector<Count> sums(side_);
    clear(sums_, std::byte{0});
    weigh_columns<<<dim3(blocks_for(side_), 64), kThreads, 0, stream()>>>(data_of<Real>(matrix), side_,
                                                                          data_of<Count>(sums_));
    read_back(sums_, std::span(sums));
    return sums;
  }

  Types types_;
  int side_;
  std::size_t count_ = std::size_t{1} * side_ * side_;
  gpu::Cublas cublas_;
  Buffer a_ = claim_device_memory(count_ * sizeof(Input));
  Buffer b_ = claim_device_memory(count_ * sizeof(Input));
  Buffer c_ = claim_device_memory(count_ * sizeof(Result));
  Buffer sums_ = claim_device_memory(side_ * sizeof(Count));
  Count expected_ = 0;
};

/// Each row is one tone, so its spectrum is known: `length` in that bin, and nothing elsewhere.
struct Tones {
  unsigned length;
  std::size_t count;
  std::uint64_t salt;

  [[nodiscard]] __device__ std::size_t bin_of(std::size_t element) const {
    return (pattern<std::uint64_t>(element / length, salt) >> 32) % length;
  }
};

__global__ void write_tones(float2* rows, Tones tones) {
  const std::size_t i = thread_number();
  if (i >= tones.count) return;
  const auto phase = static_cast<float>(i % tones.length * tones.bin_of(i) % tones.length);
  sincospif(2 * phase / static_cast<float>(tones.length), &rows[i].y, &rows[i].x);
}

__global__ void count_stray_bins(const float2* spectra, Tones tones, Count* strays) {
  const std::size_t i = thread_number();
  if (i >= tones.count) return;
  const auto peak = static_cast<float>(tones.length);
  const float expected = i % tones.length == tones.bin_of(i) ? peak : 0;
  if (!(fabsf(spectra[i].x - expected) + fabsf(spectra[i].y) < 1e-5F * peak)) atomicAdd(strays, 1);
}

class BatchedTransform final : public DeviceTrial {
 public:
  BatchedTransform(int length, int rows, std::uint64_t salt)
      : tones_{static_cast<unsigned>(length), std::size_t{1} * length * rows, salt},
        plan_(length, CUFFT_C2C, rows) {
    write_tones<<<blocks_for(tones_.count), kThreads, 0, stream()>>>(data_of<float2>(rows_), tones_);
  }

  void prepare() override { clear(spectra_); }

  void run() override {
    gpu::check(WARPMARK_IMPORT(gpu::cufft_library(), cufftExecC2C)(plan_.on(stream()), data_of<float2>(rows_),
                                                                   data_of<float2>(spectra_), CUFFT_FORWARD),
               "transforming rows");
    finish();
  }

  std::uint64_t count_errors() override {
    clear_counter();
    count_stray_bins<<<blocks_for(tones_.count), kThreads, 0, stream()>>>(data_of<float2>(spectra_), tones_,
                                                                          counter());
    return read_counter();
  }

 private:
  Tones tones_;
  Buffer rows_ = claim_device_memory(tones_.count * sizeof(float2));
  Buffer spectra_ = claim_device_memory(tones_.count * sizeof(float2));
  gpu::CufftPlan plan_;
};

template <class Input, class Result>
TrialPointer product(typename MatrixProduct<Input, Result>::Types types, int side, std::uint64_t salt) {
  return std::make_unique<MatrixProduct<Input, Result>>(types, side, salt);
}

}  // namespace

TrialPointer cublas_gemm(Gemm precision, int side, std::uint64_t salt) {
  if (precision == Gemm::fp64)
    return product<double, double>({CUDA_R_64F, CUDA_R_64F, CUBLAS_COMPUTE_64F}, side, salt);
  if (precision == Gemm::fp32)
    return product<float, float>({CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F}, side, salt);
  if (gpu::device_attribute(cudaDevAttrComputeCapabilityMajor) < 8) {
    throw Unavailable("this GPU has no tensor cores for that precision");
  }
  return precision == Gemm::tf32
             ? product<float, float>({CUDA_R_32F, CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32}, side, salt)
             : product<__nv_bfloat16, float>({CUDA_R_16BF, CUDA_R_32F, CUBLAS_COMPUTE_32F}, side, salt);
}

TrialPointer cufft_batch(int length, int rows, std::uint64_t salt) {
  return std::make_unique<BatchedTransform>(length, rows, salt);
}

}  // namespace warpmark::probes
