// One cooperative kernel runs pass after pass, so the clock and the time step never leave the device.
#include <cooperative_groups.h>

#include <algorithm>

#include "kernels/runtime/cuda/resources.hpp"
#include "kernels/tsunami/sweep.cuh"

namespace warpmark::tsunami {
namespace {

constexpr int kWarp = 32;

/// What outlives a launch.
struct Control {
  /// The greatest urgency's bits, which order as numbers do. One is filled, one read and one cleared.
  unsigned long long urgencies[3];
  Pass pass;
};

__global__ void start(const Job job, Control* control) {
  const Index triangle = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (triangle < job.triangles()) job.start_triangle(triangle);
  if (triangle == 0) *control = {{}, Pass::first(job)};
}

__global__ void __launch_bounds__(kThreads, kBlocksEach)
    run_passes(const __grid_constant__ Job job, const __grid_constant__ Slots slots, Control* control,
               int first_pass, int passes, Clock* clock) {
  // A shared variable may have no constructor.
  __shared__ alignas(Shared) std::byte memory[sizeof(Shared)];
  Shared& shared = *reinterpret_cast<Shared*>(memory);
  const cooperative_groups::grid_group grid = cooperative_groups::this_grid();
  if (threadIdx.x == 0) {
    shared.pass = control->pass;
    shared.urgency = 0;
  }
  __syncthreads();

  const Slot first_slot = slots.in(blockIdx.x);
  for (int turn = first_pass; passes > 0 && !shared.pass.is_over; --passes, turn = turn == 2 ? 0 : turn + 1) {
    double urgency = Sweep(job, slots, shared).run(first_slot);
    for (int lanes = kWarp / 2; lanes > 0; lanes /= 2) {
      urgency = tsunami_max(urgency, __shfl_xor_sync(~0U, urgency, lanes));
    }
    if (threadIdx.x % kWarp == 0) atomicMax(&shared.urgency, __double_as_longlong(urgency));
    __syncthreads();
    if (threadIdx.x == 0) {
      atomicMax(&control->urgencies[turn], shared.urgency);
      shared.urgency = 0;
      if (blockIdx.x == 0) control->urgencies[turn == 2 ? 0 : turn + 1] = 0;
    }
    grid.sync();
    if (threadIdx.x == 0) {
      shared.due = shared.pass.finish(job, __longlong_as_double(__ldcg(&control->urgencies[turn])));
    }
    __syncthreads();
    // The gauges fall to the last block, which on a small mesh has no tile.
    record(job, shared.pass, shared.due, Index{gridDim.x - 1 - blockIdx.x} * kThreads + threadIdx.x,
           Index{gridDim.x} * kThreads);
  }
  if (grid.thread_rank() == 0) {
    control->pass = shared.pass;
    *clock = shared.pass.clock;
  }
}

template <class T>
Buffer upload(const std::vector<T>& values) {
  Buffer buffer = gpu::allocate_device(values.size() * sizeof(T));
  gpu::check(cudaMemcpy(buffer.bytes.data(), values.data(), buffer.bytes.size(), cudaMemcpyHostToDevice),
             "copying the tiles");
  return buffer;
}

struct DeviceTiling {
  explicit DeviceTiling(std::span<const int> across) {
    int blocks_each = 0;
    gpu::check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks_each, run_passes, kThreads, 0),
               "sizing the grid");
    const int multiprocessors = gpu::device_attribute(cudaDevAttrMultiProcessorCount);
    // A small mesh is spread over all multiprocessors but one.
    const int share = divide_up(static_cast<int>(across.size() / 3), std::max(1, multiprocessors - 1));
    const int owned = std::clamp(round_up(share, kWarp), 2 * kWarp, kThreads);
    const Tiling tiling = cut_into_tiles(across, {owned, kThreads, kThreads});
    tiles = static_cast<int>(tiling.tiles.size());
    blocks = std::min(tiles + 1, blocks_each * multiprocessors);

    std::vector<Slot> all_slots(tiling.tiles.size() * kThreads);
    std::vector<Links> all_links(all_slots.size());
    for (std::size_t i = 0; i < tiling.tiles.size(); ++i) {
      const Tile& tile = tiling.tiles[i];
      for (int slot = 0; slot < tile.slots; ++slot) {
        const Duty duty = slot < tile.owned ? kOwns : slot < tile.outer_ring ? kReconstructs : kUpdates;
        all_slots[i * kThreads + slot] = {4U * tiling.triangle_in(tile, slot) + duty};
      }
      std::copy_n(&tiling.links[tile.links_start], tile.outer_ring, &all_links[i * kThreads]);
    }
    slots = upload(all_slots);
    links = upload(all_links);
    gpu::wait_for_device();
  }

  [[nodiscard]] Slots view() const {
    return {elements_of<Slot>(slots.bytes).data(), elements_of<Links>(links.bytes).data(), tiles};
  }

  int tiles;
  unsigned blocks;
  Buffer slots, links;
  Buffer control = gpu::allocate_device(sizeof(Control));
};

}  // namespace

void cuda(const Model& model, Context& context) {
  const auto& tiling =
      context.once<DeviceTiling>([&] { return DeviceTiling(context.host(model.arrays.across)); });
  const Job job = make_job(model, context);
  Control* const control = elements_of<Control>(tiling.control.bytes).data();
  const Stream stream = context.stream();
  start<<<divide_up<std::size_t>(model.triangles, kThreads), kThreads, 0, stream>>>(job, control);

  cudaLaunchAttribute together{};
  together.id = cudaLaunchAttributeCooperative;
  together.val.cooperative = 1;
  const cudaLaunchConfig_t launch{tiling.blocks, kThreads, 0, stream, &together, 1};
  const auto run = [&](int first_pass, int passes) {
    gpu::check(cudaLaunchKernelEx(&launch, run_passes, job, tiling.view(), control, first_pass, passes,
                                  context[model.arrays.clock].data()),
               "launching the passes");
  };
  const auto next_pass = [&] {
    Pass pass;
    gpu::check(cudaMemcpyAsync(&pass, &control->pass, sizeof pass, cudaMemcpyDeviceToHost, stream),
               "reading the clock");
    gpu::wait_for(stream);
    return pass;
  };

  // A launch ends well within a display's watchdog time, even on a card that is slow in double precision.
  constexpr std::size_t kMostWork = std::size_t{1} << 29;
  constexpr std::size_t kMostPasses = 1 << 14;
  const int passes =
      context.is_watched() ? 1 : static_cast<int>(std::min(kMostWork / model.triangles, kMostPasses));
  const std::int64_t steps = model.schedule.end_step;
  if (steps >= 0 && steps * model.scheme.stages < passes) return run(0, passes);
  Pass pass;
  for (std::int64_t done = 0; !pass.is_over; done += passes) {
    run(done % 3, passes);
    const Pass before = std::exchange(pass, next_pass());
    if (context.is_watched()) announce(model, context, before, pass);
  }
}

}  // namespace warpmark::tsunami
