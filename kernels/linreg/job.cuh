// What the GPU variants share: their arguments, and the steps before and after a pass.
#pragma once

#include "kernels/linreg/device_scratch.hpp"
#include "kernels/linreg/teams.cuh"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::linreg {

struct Job {
  Table table;
  Fit fit;
  double* scratch;
  DeviceScratch at;
  /// The block's dynamic shared memory.
  int shared_length;

  [[nodiscard]] __host__ __device__ Solver solver() const { return {table, scratch}; }
  [[nodiscard]] __host__ __device__ double* finished() const { return scratch + at.finished_at; }
  [[nodiscard]] __host__ __device__ double* batch(int index) const {
    return scratch + at.batch_at + index * at.batch_length;
  }
  [[nodiscard]] __device__ Triangle partial(int index) const {
    const int terms = table.terms();
    return {scratch + at.partials_at + index * terms * terms, terms};
  }
};

__device__ inline void choose_terms(const Job& job) {
  const int index = static_cast<int>(threadIdx.x * gridDim.x + blockIdx.x);
  for (int j = index; j < job.table.terms(); j += gridDim.x * blockDim.x) {
    job.solver().terms[j] = choose_term(job.table, j);
  }
}

/// `Term::at` for several cells at once, in place, raising to a power by repeated squaring. Cell n
/// belongs to `terms[n * step]`.
template <int kCount>
__device__ __forceinline__ void evaluate(double (&values)[kCount], int degree, const Term* terms, int step) {
  if (degree == 1) {
#pragma unroll
    for (int n = 0; n < kCount; ++n) values[n] = values[n] * terms[n * step].scale + terms[n * step].lead;
    return;
  }
  double squares[kCount];
  int factors[kCount];
#pragma unroll
  for (int n = 0; n < kCount; ++n) {
    const Term& term = terms[n * step];
    squares[n] = values[n] * term.scale + term.offset;
    values[n] = values[n] * term.scale + term.lead;
    factors[n] = max(term.power - 1, 0);
  }
#pragma unroll 1
  for (int bit = 1; bit < degree; bit *= 2) {
#pragma unroll
    for (int n = 0; n < kCount; ++n) {
      if ((factors[n] & bit) != 0) values[n] *= squares[n];
      squares[n] *= squares[n];
    }
  }
}

/// Writes the terms of some rows into the first batch.
__device__ inline void write_terms(const Job& job, const double* cells, int rows) {
  constexpr int kTogether = 8;
  const int order = job.table.terms();
  const int thread = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int threads = static_cast<int>(gridDim.x * blockDim.x);
  const int lines = max(1, threads / order);
  for (int place = thread; place < lines * order; place += threads) {
    const Term term = job.solver().terms[place % order];
    for (int first = place / order; first < rows; first += kTogether * lines) {
      double values[kTogether];
#pragma unroll
      for (int n = 0; n < kTogether; ++n) {
        values[n] = cells[min(first + n * lines, rows - 1) * job.table.columns + term.column];
      }
      evaluate(values, job.table.degree, &term, 0);
#pragma unroll
      for (int n = 0; n < kTogether; ++n) {
        if (first + n * lines < rows) job.batch(0)[(first + n * lines) * order + place % order] = values[n];
      }
    }
  }
}

/// One step of the solver, for a whole cooperative grid. One block does it in shared memory if that has room,
/// since its barriers are several times quicker than the grid's.
template <bool kAlwaysFits>
__device__ bool advance(const Job& job, int pass, double* shared) {
  if constexpr (!kAlwaysFits) {
    if (Solver::busy_length(job.table.terms()) > job.shared_length) {
      const bool finished = job.solver().advance(GridTeam{cg::this_grid()}, pass, job.fit);
      if (cg::this_grid().thread_rank() == 0) *job.finished() = finished;
      return finished;
    }
  }
  if (blockIdx.x == 0) {
    const Solver solver(job.table, job.scratch, shared);
    const bool finished = solver.advance(BlockTeam{cg::this_thread_block()}, pass, job.fit);
    if (threadIdx.x == 0) *job.finished() = finished;
  }
  cg::this_grid().sync();
  return *job.finished() != 0;
}

/// As much as a block can have.
inline int shared_memory_length() {
  return gpu::device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin) / static_cast<int>(sizeof(double));
}

/// What `advance` can use: none if the solver does not fit.
inline int shared_length_for_solver(const Model& model) {
  const auto length = static_cast<int>(Solver::busy_length(model.terms()));
  return length <= shared_memory_length() ? length : 0;
}

/// Starts at most one block on each multiprocessor, so that the grid can synchronise.
template <class... Arguments>
void launch_together(void (*kernel)(Job, Arguments...), int blocks, int threads, cudaStream_t stream, Job job,
                     Arguments... arguments) {
  const int bytes = job.shared_length * static_cast<int>(sizeof(double));
  gpu::check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
             "reserving shared memory");
  void* addresses[] = {&job, &arguments...};
  blocks = std::min(blocks, gpu::device_attribute(cudaDevAttrMultiProcessorCount));
  gpu::check(cudaLaunchCooperativeKernel(kernel, blocks, threads, addresses, bytes, stream),
             "launching a kernel");
}

}  // namespace warpmark::linreg
