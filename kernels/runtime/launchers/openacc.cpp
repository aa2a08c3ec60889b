// Runs bodies as OpenACC regions, queued on a CUDA stream. A group is a gang.
#include <openacc.h>

#include "kernels/runtime/launchers/module.hpp"

namespace warpmark {
namespace {

constexpr int kQueue = 1;
constexpr int kWarp = 32;
/// A gang's start costs more than a light body, so in a long loop each takes several tiles.
constexpr Index kMostGroups = 1 << 15;
constexpr int kWorkers = WARPMARK_LANES / kWarp;

LoopSlot slot;
#pragma acc declare create(slot)

template <class Arguments, auto body>
void run_groups(unsigned groups) {
  if constexpr (kIsMinimum<Arguments, body>) {
#pragma acc parallel loop gang num_gangs(groups) num_workers(kWorkers) vector_length(kWarp) async(kQueue)
    for (unsigned group = 0; group < slot.grid.groups; ++group) {
      double least = HUGE_VAL;
#pragma acc loop worker vector reduction(min : least)
      for (unsigned lane = 0; lane < WARPMARK_LANES; ++lane) {
        const double value = run_lane<Arguments, body>(slot.grid, arguments_in<Arguments>(slot), group, lane);
        least = value < least ? value : least;
      }
      slot.grid.least[group] = least;
    }
  } else {
    // In one flat loop a gang's threads start at once, with no state to hand down from a leader.
#pragma acc parallel num_gangs(groups) num_workers(kWorkers) vector_length(kWarp) async(kQueue)
#pragma acc loop gang worker vector
    for (unsigned thread = 0; thread < slot.grid.groups * WARPMARK_LANES; ++thread) {
      run_lane<Arguments, body>(slot.grid, arguments_in<Arguments>(slot), thread / WARPMARK_LANES,
                                thread % WARPMARK_LANES);
    }
  }
}

void* start(int device, Stream stream) {
  if (acc_get_num_devices(acc_device_nvidia) <= device) return nullptr;
  acc_set_device_num(device, acc_device_nvidia);
  if (acc_get_cuda_stream(kQueue) != stream) acc_set_cuda_stream(kQueue, stream);
  int on_card = 0;
#pragma acc parallel num_gangs(1) copyout(on_card)
  on_card = acc_on_device(acc_device_nvidia);
  return on_card != 0 ? acc_deviceptr(&slot) : nullptr;
}

}  // namespace
}  // namespace warpmark

const warpmark::DirectiveModule* warpmark_directive_module() {
  using namespace warpmark;
  static constexpr DirectiveModule kModule{start, run_region, true, kMostGroups};
  return &kModule;
}

#include "all_bodies.h"
