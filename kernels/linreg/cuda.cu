// The whole fit in one cooperative launch, so that the card decides for itself whether it needs another pass
// and the host never waits. Sums are taken in a fixed order: a card gives the same bits every time.
#include "kernels/linreg/narrow_pass.cuh"
#include "kernels/linreg/wide_pass.cuh"

namespace warpmark::linreg {
namespace {

/// A few lanes share each product, since there may be more partial squares than products.
__device__ void add_partials(const Job& job, int count, Triangle sums) {
  constexpr int kLanes = BlockTeam::kLanes;
  const cg::grid_group grid = cg::this_grid();
  const int order = sums.order;
  grid.sync();
  for (int at = grid.thread_rank() / kLanes; at < order * order; at += grid.size() / kLanes) {
    if (at % order > at / order) continue;
    double sum = 0;
#pragma unroll 8
    for (int part = threadIdx.x % kLanes; part < count; part += kLanes) sum += job.partial(part).cells[at];
    sum = BlockTeam::sum(sum);
    if (threadIdx.x % kLanes == 0) sums.cells[at] = sum;
  }
  grid.sync();
}

__global__ void __launch_bounds__(narrow::kThreads, 1)
    fit_narrow(const __grid_constant__ Job job, const __grid_constant__ narrow::Plan plan) {
  extern __shared__ double shared[];
  choose_terms(job);
  cg::this_grid().sync();
  for (int pass = 0;; ++pass) {
    narrow::Pass{job, plan, shared, pass > 0}.run();
    add_partials(job, gridDim.x, job.solver().products(pass));
    if (advance<true>(job, pass, shared)) return;
  }
}

__global__ void __launch_bounds__(wide::kThreads, 1) fit_wide(const __grid_constant__ Job job) {
  extern __shared__ double shared[];
  choose_terms(job);
  cg::this_grid().sync();
  for (int pass = 0;; ++pass) {
    const wide::Pass products{job, pass > 0};
    products.run();
    add_partials(job, products.shares() * products.crews(), job.solver().products(pass));
    if (advance<false>(job, pass, shared)) return;
  }
}

}  // namespace

void cuda(const Table& table, const Fit& fit, double* scratch, Stream stream) {
  const int room = shared_memory_length();
  Job job{table, fit, scratch, DeviceScratch(table), 0};
  if (const narrow::Plan plan(table, room); plan.is_possible()) {
    job.shared_length = plan.length;
    launch_together(fit_narrow, job.at.partials, narrow::kThreads, stream, job, plan);
    return;
  }
  // Shared memory that is not asked for serves as cache.
  job.shared_length = std::max(std::min(room, 2 * wide::kSlabLength), shared_length_for_solver(table));
  launch_together(fit_wide, std::numeric_limits<int>::max(), wide::kThreads, stream, job);
}

}  // namespace warpmark::linreg
