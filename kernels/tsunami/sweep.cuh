// A block's part in a pass. It takes a tile at a time with a thread for each slot, and neighbours meet in
// shared memory.
#pragma once

#include <cuda_pipeline.h>

#include "kernels/tsunami/arithmetic.cuh"
// The equations take their arithmetic from the header above.
#include "kernels/tsunami/passes.hpp"

namespace warpmark::tsunami {

/// Twenty warps have just enough registers not to spill, and a block fits any card's shared memory.
inline constexpr int kThreads = 160;
inline constexpr int kBlocksEach = 4;

/// In two halves, each one conflict-free 16-byte access.
template <int Count>
struct SharedWater {
  __device__ void store(unsigned at, const TsunamiWater& water) {
    levels[at] = {water.stage, water.depth};
    velocities[at] = {water.u, water.v};
  }
  __device__ TsunamiWater load(unsigned at) const {
    const double2 level = levels[at];
    const double2 velocity = velocities[at];
    return {level.x, level.y, velocity.x, velocity.y};
  }

  double2 levels[Count];
  double2 velocities[Count];
};

/// A thread's part in a tile. Each does what the ones before it do, and more.
enum Duty : unsigned { kIdle, kUpdates, kReconstructs, kOwns };

struct Slot {
  [[nodiscard]] __device__ unsigned triangle() const { return code >> 2; }
  [[nodiscard]] __device__ unsigned duty() const { return code & 3; }

  unsigned code = kIdle;
};

/// Tiles of `kThreads` slots each, which can be found without first reading where they are.
struct Slots {
  const Slot* slots;
  const Links* links;
  int tiles;

  [[nodiscard]] __device__ Index place(int tile) const { return Index{tile} * kThreads + threadIdx.x; }
  [[nodiscard]] __device__ Slot in(int tile) const { return tile < tiles ? slots[place(tile)] : Slot{}; }
};

/// What a thread has asked for on behalf of its next tile. So few warps could not otherwise hide the memory's
/// latency. Each part is asked for again as soon as it has been read, and only its own thread touches it.
struct Inbox {
  double state[3][kThreads];
  double rate[3][kThreads];
  double geometry[TSUNAMI_GEOMETRY_PLANES][kThreads];
  Links links[kThreads];
};

struct Shared {
  SharedWater<kThreads> centres;
  SharedWater<3 * kThreads> edges;
  Inbox inbox;
  Pass pass;
  TsunamiRecordArguments due;
  unsigned long long urgency;
};

class Sweep {
 public:
  __device__ Sweep(const Job& job, const Slots& slots, Shared& shared)
      : job_(job), slots_(slots), shared_(shared) {}

  /// Takes the block's tiles through a pass. Returns the greatest urgency of the thread's triangles.
  __device__ double run(Slot slot) const {
    ask_for_state(slot);
    ask_for_weights(slot, blockIdx.x);
    ask_for_normals(slot);
    double urgency = 0;
    Slot next = slots_.in(blockIdx.x + gridDim.x);
    for (int tile = blockIdx.x; tile < slots_.tiles; tile += gridDim.x) {
      const Slot after_next = slots_.in(tile + 2 * gridDim.x);
      await_oldest();
      const TsunamiState state = slot.duty() >= kUpdates ? apply_rates(slot) : TsunamiState{};
      ask_for_state(next);
      await_oldest();
      const Links links = shared_.inbox.links[threadIdx.x];
      const TsunamiWeights weights = tsunami_load_weights(&shared_.inbox.geometry[0][threadIdx.x], kThreads);
      __syncthreads();
      if (slot.duty() >= kReconstructs) reconstruct(slot, state, links, weights);
      ask_for_weights(next, tile + gridDim.x);
      await_oldest();
      const double* const geometry = &shared_.inbox.geometry[0][threadIdx.x];
      const TsunamiNormals normals = tsunami_load_normals(geometry, kThreads);
      const double scale = geometry[TSUNAMI_URGENCY_SCALE * kThreads];
      __syncthreads();
      if (slot.duty() == kOwns) urgency = tsunami_max(urgency, find_rates(slot, links, normals, scale));
      ask_for_normals(next);
      slot = next;
      next = after_next;
    }
    return urgency;
  }

 private:
  /// Three requests are always under way.
  __device__ static void await_oldest() { __pipeline_wait_prior(2); }

  __device__ void ask_for(double (*to)[kThreads], const double* planes, int count, Slot slot) const {
    for (int plane = 0; plane < count; ++plane) {
      __pipeline_memcpy_async(&to[plane][threadIdx.x], planes + plane * job_.pitch() + slot.triangle(),
                              sizeof(double));
    }
  }
  __device__ void ask_for_geometry(int first, int count, Slot slot) const {
    ask_for(shared_.inbox.geometry + first, job_.geometry(first), count, slot);
  }

  __device__ void ask_for_state(Slot slot) const {
    if (slot.duty() >= kUpdates) {
      ask_for(shared_.inbox.state, job_.state(shared_.pass.from), 3, slot);
      ask_for(shared_.inbox.rate, job_.rate(shared_.pass.rates), 3, slot);
      ask_for_geometry(TSUNAMI_BED, 1, slot);
    }
    __pipeline_commit();
  }

  __device__ void ask_for_weights(Slot slot, int tile) const {
    if (slot.duty() >= kReconstructs) {
      __pipeline_memcpy_async(&shared_.inbox.links[threadIdx.x], slots_.links + slots_.place(tile),
                              sizeof(Links));
      ask_for_geometry(TSUNAMI_WEIGHTS, 4, slot);
    }
    __pipeline_commit();
  }

  __device__ void ask_for_normals(Slot slot) const {
    if (slot.duty() == kOwns) {
      ask_for_geometry(TSUNAMI_NORMALS, 4, slot);
      ask_for_geometry(TSUNAMI_URGENCY_SCALE, 1, slot);
    }
    __pipeline_commit();
  }

  __device__ TsunamiState apply_rates(Slot slot) const {
    const Pass& pass = shared_.pass;
    const TsunamiState step_start =
        pass.averages ? tsunami_load_state(job_.state(pass.step_start) + slot.triangle(), job_.pitch())
                      : TsunamiState{};
    const Inbox& inbox = shared_.inbox;
    const double bed = inbox.geometry[TSUNAMI_BED][threadIdx.x];
    auto [state, added] = tsunami_update(tsunami_load_state(&inbox.state[0][threadIdx.x], kThreads),
                                         tsunami_load_state(&inbox.rate[0][threadIdx.x], kThreads), bed,
                                         pass.clock.dt, job_.drag, job_.scheme.dry_depth);
    if (pass.averages) state = tsunami_average(state, step_start);
    shared_.centres.store(threadIdx.x, tsunami_water(state, bed, job_.scheme.dry_depth));
    if (added > 0 && slot.duty() == kOwns) job_.start.added[slot.triangle()] += job_.scheme.share() * added;
    return state;
  }

  __device__ void reconstruct(Slot slot, TsunamiState state, Links links, TsunamiWeights weights) const {
    TsunamiWater own = shared_.centres.load(threadIdx.x);
    TsunamiTrio around;
    double wettest = 0;
    for (int i = 0; i < 3; ++i) {
      around.at[i] = shared_.centres.load(links.slot(i));
      if (!links.is_boundary(i)) wettest = tsunami_max(wettest, around.at[i].depth);
    }
    const auto protect = [&](double motion) {
      return tsunami_protect(motion, own.depth, wettest, job_.scheme.dry_depth);
    };
    own.u = protect(own.u);
    own.v = protect(own.v);
    if (slot.duty() == kOwns) {
      tsunami_store_state({own.stage, protect(state.x_momentum), protect(state.y_momentum)},
                          job_.state(shared_.pass.to) + slot.triangle(), job_.pitch());
    }
    const TsunamiTrio edges =
        tsunami_reconstruct(own, around, weights, job_.scheme.beta, job_.scheme.dry_depth);
    for (int i = 0; i < 3; ++i) shared_.edges.store(i * kThreads + threadIdx.x, edges.at[i]);
  }

  __device__ double find_rates(Slot slot, Links links, const TsunamiNormals& normals,
                               double urgency_scale) const {
    TsunamiTrio inside;
    TsunamiTrio outside;
    for (int i = 0; i < 3; ++i) {
      inside.at[i] = shared_.edges.load(i * kThreads + threadIdx.x);
      outside.at[i] = shared_.edges.load(links.edge(i) * kThreads + links.slot(i));
    }
    if (links.has_boundary()) {
      for (int i = 0; i < 3; ++i) {
        if (!links.is_boundary(i)) continue;
        outside.at[i] =
            tsunami_outside(outside.at[i], normals.of[i], links.is_inlet(i), shared_.pass.inlet_stage);
      }
    }
    const TsunamiChange change =
        tsunami_change(shared_.centres.load(threadIdx.x), inside, outside, normals, urgency_scale);
    tsunami_store_state(change.rate, job_.rate(shared_.pass.rates ^ 1) + slot.triangle(), job_.pitch());
    return change.urgency;
  }

  const Job& job_;
  const Slots& slots_;
  Shared& shared_;
};

}  // namespace warpmark::tsunami
