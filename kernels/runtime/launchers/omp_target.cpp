// Runs bodies as OpenMP target regions. In GCC a thread is a warp and a SIMD lane is one of its threads.
//
// The teams here have one thread and no `parallel`, and their limit is set on `target`: either of the usual
// forms makes every team call the card's `malloc`, which takes about a millisecond a launch.
#include <omp.h>

#include "kernels/runtime/launchers/module.hpp"

namespace warpmark {
namespace {

constexpr unsigned kWarp = 32;
/// Several times what a card holds at once, which evens out the teams' shares.
constexpr Index kMostGroups = 1 << 12;
constexpr unsigned kWarpsPerGroup = WARPMARK_LANES / kWarp;

#pragma omp declare target
LoopSlot slot;
#pragma omp end declare target

template <class Arguments, auto body>
void run_groups(unsigned /*groups*/) {
#pragma omp target thread_limit(1)
#pragma omp teams
  if constexpr (kIsMinimum<Arguments, body>) {
#pragma omp distribute dist_schedule(static, 1)
    for (unsigned group = 0; group < slot.grid.groups; ++group) {
      double least = HUGE_VAL;
#pragma omp simd reduction(min : least)
      for (unsigned lane = 0; lane < WARPMARK_LANES; ++lane) {
        const double value = run_lane<Arguments, body>(slot.grid, arguments_in<Arguments>(slot), group, lane);
        least = value < least ? value : least;
      }
      slot.grid.least[group] = least;
    }
  } else {
#pragma omp distribute dist_schedule(static, 1)
    for (unsigned warp = 0; warp < slot.grid.groups * kWarpsPerGroup; ++warp) {
#pragma omp simd
      for (unsigned lane = 0; lane < kWarp; ++lane) {
        run_lane<Arguments, body>(slot.grid, arguments_in<Arguments>(slot), warp / kWarpsPerGroup,
                                  warp % kWarpsPerGroup * kWarp + lane);
      }
    }
  }
}

void* start(int device, Stream /*stream*/) {
  if (omp_get_num_devices() <= device) return nullptr;
  omp_set_default_device(device);
  void* address = nullptr;
#pragma omp target map(from : address)
  address = omp_is_initial_device() != 0 ? nullptr : &slot;
  return address;
}

}  // namespace
}  // namespace warpmark

const warpmark::DirectiveModule* warpmark_directive_module() {
  using namespace warpmark;
  static constexpr DirectiveModule kModule{start, run_region, false, kMostGroups};
  return &kModule;
}

#include "all_bodies.h"
