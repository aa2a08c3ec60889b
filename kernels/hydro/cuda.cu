// A block is a team of `pipeline.hpp`. A thread keeps its column's last rows in registers, and its neighbours
// read them through shared memory. The last block to finish sets the clock, so the host need not wait.
#include <cuda_pipeline_primitives.h>

#include "kernels/runtime/cuda/check.hpp"
#include "kernels/runtime/unavailable.hpp"

/// Within an ulp. A true division costs twice as much, and branches for numbers that no physical gas has.
__host__ __device__ __forceinline__ double quick_inverse(double value) {
#ifdef __CUDA_ARCH__
  double guess = 0;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
  const double error = fma(-value, guess, 1.0);
  return fma(guess, fma(error, error, error), guess);
#else
  return 1 / value;
#endif
}
#define HYDRO_INVERSE quick_inverse

#include "kernels/hydro/pipeline.hpp"

namespace warpmark::hydro {
namespace {

constexpr int kLanes = 128;
/// Leaves a thread 168 registers. With fewer, its rows spill.
constexpr int kBlocksPerMultiprocessor = 3;
constexpr int kReach = 2;
constexpr int kRowLength = kLanes + 2 * kReach;
constexpr int kSharedRows = 29;
constexpr int kLoadedFields = 5;

__shared__ double shared_rows[(kSharedRows + kLoadedFields) * kRowLength];

class Block {
 public:
  struct Lane {
    /// Counts the rows.
    int tick;
    /// The shared rows are handed out afresh for each row of the grid, in the order in which the lines are
    /// set. That order is fixed, so the compiler turns every place into a constant.
    int* shared_rows_used;
  };

  template <int kAges, int kSharedAges>
  class Line {
   public:
    __device__ void set(Lane lane, double value) {
#pragma unroll
      for (int age = kAges - 1; age > 0; --age) own_[age] = own_[age - 1];
      own_[0] = value;
      if constexpr (kSharedAges > 0) {
        first_row_ = *lane.shared_rows_used;
        *lane.shared_rows_used += kSharedAges;
        if (*lane.shared_rows_used > kSharedRows) __trap();
        *shared(lane, 0) = value;
      }
    }
    __device__ double at(Lane /*lane*/, int age = 0) const { return own_[age]; }
    __device__ double beside(Lane lane, int offset, int age = 0) const { return shared(lane, age)[offset]; }
    __device__ double either(Lane lane, bool is_first, int first, int second) const {
      return beside(lane, is_first ? first : second);
    }

   private:
    __device__ double* shared(Lane lane, int age) const {
      const int row = first_row_ + (kSharedAges == 2 ? (lane.tick + age) & 1 : 0);
      return shared_rows + row * kRowLength + kReach + threadIdx.x;
    }

    double own_[kAges] = {};
    int first_row_ = 0;
  };

  __device__ Block(const Pass& pass, const Tile& tile, int cell_row, int node_row)
      : pass_(pass),
        first_row_(tile.first_row),
        cell_row_(cell_row, pass.grid.ny),
        node_row_(node_row, pass.grid.ny) {
    const int column = tile.first_column - kMarginBefore + static_cast<int>(threadIdx.x);
    const Image image(column, pass.grid.nx);
    cell_column_ = pass.grid.at(image.cell(), 0);
    node_column_ = pass.grid.at(image.node(), 0);
    x_sign_ = image.sign(pass.wall_factor());
    is_owner_ = column >= tile.first_column && column < tile.end_column;
    prefetch();
  }

  /// The row after the last is still on its way.
  __device__ ~Block() { __pipeline_wait_prior(0); }

  __device__ void begin_row(int tick) {
    tick_ = tick;
    shared_rows_used_ = 0;
  }

  __device__ void each(auto work) { work(lane()); }
  __device__ void sync() { __syncthreads(); }

  __device__ void load(auto take) {
    __pipeline_wait_prior(0);
    const double y_sign = node_row_.sign(pass_.wall_factor());
    take(lane(), {{*inbox(0), *inbox(1)}, {*inbox(2) * x_sign_, *inbox(3) * y_sign}, *inbox(4)});
    cell_row_.advance();
    node_row_.advance();
    prefetch();
  }

  template <bool kWhole>
  __device__ void store(int row, auto make) {
    const Values values = make(lane());
    if (!is_owner_ || row < first_row_) return;
    const unsigned at = node_column_ + row * pitch();
    if constexpr (kWhole) {
      pass_.to.density[at] = values.gas.density;
      pass_.to.energy[at] = values.gas.energy;
      pass_.to.xvel[at] = values.velocity.x * x_sign_;
      pass_.to.yvel[at] = row == 0 || row == pass_.grid.ny ? 0 : values.velocity.y;
    }
    pass_.to.viscosity[at] = values.viscosity;
    if (row < pass_.grid.ny && values.squared_rate > squared_rate_) squared_rate_ = values.squared_rate;
  }

  /// The last column of nodes has no cells.
  [[nodiscard]] __device__ double squared_rate() const {
    return node_column_ == cell_column_ ? squared_rate_ : 0;
  }

 private:
  __device__ Lane lane() { return {tick_, &shared_rows_used_}; }

  [[nodiscard]] __device__ unsigned pitch() const { return pass_.grid.pitch(); }
  static __device__ double* inbox(int field) {
    return shared_rows + (kSharedRows + field) * kRowLength + threadIdx.x;
  }

  /// The next row goes straight to shared memory. In registers it would spill, or be loaded too late.
  __device__ void prefetch() {
    const State& from = pass_.from;
    const unsigned cell = cell_column_ + cell_row_.cell() * pitch();
    const unsigned node = node_column_ + node_row_.node() * pitch();
    int field = 0;
    for (const double* source :
         {from.density + cell, from.energy + cell, from.xvel + node, from.yvel + node, from.viscosity + cell})
      __pipeline_memcpy_async(inbox(field++), source, sizeof(double));
    __pipeline_commit();
  }

  const Pass& pass_;
  int first_row_;
  Image cell_row_;
  Image node_row_;
  /// Places in row 0.
  unsigned cell_column_ = 0;
  unsigned node_column_ = 0;
  double x_sign_ = 0;
  bool is_owner_ = false;
  int tick_ = 0;
  int shared_rows_used_ = 0;
  double squared_rate_ = 0;
};

/// Rates are positive, so their bits are in the same order as they are.
__device__ void report_rate(const Pass& pass, Tally* tally, double rate) {
  for (int distance = 16; distance > 0; distance /= 2)
    rate = hydro_max(rate, __shfl_xor_sync(~0U, rate, distance));
  if (threadIdx.x % 32 == 0) {
    atomicMax(&tally->squared_rate_bits, static_cast<unsigned long long>(__double_as_longlong(rate)));
    __threadfence();
  }
  __syncthreads();
  if (threadIdx.x != 0 || atomicInc(&tally->finished_blocks, gridDim.x - 1) != gridDim.x - 1) return;
  __threadfence();
  pass.update_clock(__longlong_as_double(static_cast<long long>(atomicExch(&tally->squared_rate_bits, 0))));
}

template <PassKind kKind>
__global__ void __launch_bounds__(kLanes, kBlocksPerMultiprocessor)
    hydro_pass(const __grid_constant__ Pass pass, Tiling tiling, Tally* tally) {
  using Stages = Pipeline<Block, kKind>;
  if (pass.clock->is_over != 0) return;
  const double dt = pass.clock->dt;
  const Tile tile = tiling.tile(pass.grid, static_cast<int>(blockIdx.x));
  const int first_row = Stages::first_row(tile);
  const int rows = Stages::end_row(tile) - first_row;

  Block block(pass, tile, first_row, first_row + Stages::kNodeRowsAhead);
  Stages stages;
  // Unrolling by two makes each shared line's row a constant.
#pragma unroll 2
  for (int tick = 0; tick < rows; ++tick) {
    block.begin_row(tick);
    stages.run(block, first_row + tick, pass.spacing, dt);
  }
  report_rate(pass, tally, block.squared_rate());
}

template <PassKind kKind>
void launch(const Pass& pass, Tally* tally, Stream stream) {
  static const int resident_blocks = [] {
    int blocks = 0;
    gpu::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, hydro_pass<kKind>, kLanes, 0),
               "sizing a hydro pass");
    return blocks * gpu::device_attribute(cudaDevAttrMultiProcessorCount);
  }();
  const Tiling tiling =
      best_bands(pass.grid, divide_up(pass.grid.nx + 1, kLanes - kMargins), resident_blocks);
  hydro_pass<kKind><<<tiling.tiles(), kLanes, 0, stream>>>(pass, tiling, tally);
  gpu::check_launch();
}

}  // namespace

void cuda_pass(const Pass& pass, Tally* tally, Stream stream) {
  if (pass.grid.size() > std::numeric_limits<unsigned>::max()) throw Unavailable("it takes under 2^32 cells");
  if (pass.kind == PassKind::survey) return launch<PassKind::survey>(pass, tally, stream);
  if (pass.kind == PassKind::x_then_y) return launch<PassKind::x_then_y>(pass, tally, stream);
  launch<PassKind::y_then_x>(pass, tally, stream);
}

void clear_tally(Tally* tally, Stream stream) {
  gpu::check(cudaMemsetAsync(tally, 0, sizeof(Tally), stream), "clearing a hydro tally");
}

}  // namespace warpmark::hydro
