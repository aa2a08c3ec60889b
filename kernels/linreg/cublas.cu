// The library baseline: the method of `solver.hpp` with every matrix product left to cuBLAS. The terms are
// written out a batch at a time, because cuBLAS cannot centre them as it reads.
#include "kernels/linreg/job.cuh"
#include "kernels/runtime/context.hpp"
#include "kernels/runtime/cuda/libraries.hpp"

namespace warpmark::linreg {
namespace {

constexpr int kThreads = 512;

__global__ void start(const __grid_constant__ Job job) { choose_terms(job); }

__global__ void expand(const __grid_constant__ Job job, const double* cells, int rows) {
  write_terms(job, cells, rows);
}

__global__ void __launch_bounds__(kThreads, 1) solve(const __grid_constant__ Job job, int pass) {
  extern __shared__ double shared[];
  advance<false>(job, pass, shared);
}

}  // namespace

void cublas(const Table& table, const Fit& fit, double* scratch, Context& context) {
  constexpr int kWritingBlocks = 2048;
  const auto gemm = WARPMARK_IMPORT(gpu::cublas_library(), cublasDgemm_v2);
  const Stream stream = context.stream();
  const cublasHandle_t handle = context.once<gpu::Cublas>([] { return gpu::Cublas(); }).on(stream);
  const int order = table.terms();
  const Job job{table, fit, scratch, DeviceScratch(table), shared_length_for_solver(table)};
  const Solver solver = job.solver();
  double* terms = job.batch(0);
  double* weighted = job.batch(1);
  const double one = 1;
  const double zero = 0;

  // cuBLAS reads the whole square of weights, and the solver writes only a triangle.
  gpu::check(cudaMemsetAsync(solver.weights[0], 0, sizeof(double) * order * order, stream),
             "clearing weights");
  start<<<1, kThreads, 0, stream>>>(job);
  double finished = 0;
  for (int pass = 0; finished == 0; ++pass) {
    for (std::int64_t first = 0; first < table.rows; first += job.at.batch_rows) {
      const auto rows = static_cast<int>(std::min(job.at.batch_rows, table.rows - first));
      expand<<<std::min(kWritingBlocks, divide_up(rows * order, kThreads)), kThreads, 0, stream>>>(
          job, table.cells + first * table.columns, rows);
      gpu::check_launch();
      if (pass > 0) {
        gpu::check(gemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, order, rows, order, &one, solver.weights[0], order,
                        terms, order, &zero, weighted, order),
                   "applying the weights");
      }
      const double* z = pass > 0 ? weighted : terms;
      gpu::check(gemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, order, order, rows, &one, z, order, z, order,
                      first > 0 ? &one : &zero, solver.products(pass)[0], order),
                 "forming the products");
    }
    launch_together(solve, order, kThreads, stream, job, pass);
    gpu::check(cudaMemcpyAsync(&finished, job.finished(), sizeof(finished), cudaMemcpyDeviceToHost, stream),
               "asking whether the fit is done");
    gpu::wait_for(stream);
  }
}

}  // namespace warpmark::linreg
