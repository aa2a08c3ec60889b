// OpenCL has no reduction clause, and `work_group_reduce` is optional and has no product, so each level is a
// tree in local memory. The options define the type `T`, its `IDENTITY` and the function `COMBINE`.
#include "kernels/reduction/opencl.h"

#define reduction_sum(a, b) ((a) + (b))
#define reduction_product(a, b) ((a) * (b))
#define reduction_and(a, b) (((a) != 0) & ((b) != 0))
#define reduction_or(a, b) (((a) != 0) | ((b) != 0))

WARPMARK_KERNEL(reduction_nest) {
  WARPMARK_ARGUMENTS(ReductionNest, nest);
  __local T totals[kReductionWorkers * kReductionLanes];
  const unsigned item = get_local_id(0);
  const unsigned tile = (unsigned)get_group_id(0) / nest.lane_tiles;
  const unsigned part = tile / nest.worker_tiles;
  const unsigned worker = tile % nest.worker_tiles * kReductionWorkers + item / kReductionLanes;
  const unsigned lane =
      (unsigned)get_group_id(0) % nest.lane_tiles * kReductionLanes + item % kReductionLanes;
  const unsigned end_worker = nest.reduces_workers ? nest.workers : min(nest.workers, worker + 1);
  const unsigned end_lane = nest.reduces_lanes ? nest.lanes : min(nest.lanes, lane + 1);

  __global const T* const values = (__global const T*)nest.values;
  T total = IDENTITY;
  for (unsigned g = part; g < nest.gangs; g += nest.parts) {
    for (unsigned w = worker; w < end_worker; w += kReductionWorkers) {
      for (unsigned v = lane; v < end_lane; v += kReductionLanes) {
        const T value = values[(g * nest.workers + w) * nest.lanes + v];
        total = COMBINE(total, value);
      }
    }
  }

  // Each bit of an item's number belongs to the workers or to the lanes.
  const unsigned reduced_bits = (nest.reduces_workers ? (kReductionWorkers - 1) * kReductionLanes : 0) |
                                (nest.reduces_lanes ? kReductionLanes - 1 : 0);
  totals[item] = total;
  for (unsigned bit = kReductionWorkers * kReductionLanes / 2; bit > 0; bit /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if ((reduced_bits & bit) != 0 && (item & reduced_bits) < bit)
      totals[item] = COMBINE(totals[item], totals[item + bit]);
  }
  if ((item & reduced_bits) == 0 && worker < nest.workers && lane < nest.lanes) {
    const unsigned row = nest.reduces_workers ? part : part * nest.workers + worker;
    ((__global T*)nest.totals)[nest.reduces_lanes ? row : row * nest.lanes + lane] = totals[item];
  }
}
