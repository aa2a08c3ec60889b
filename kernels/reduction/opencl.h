// What the OpenCL kernel and its caller share.
#ifndef WARPMARK_REDUCTION_OPENCL_H
#define WARPMARK_REDUCTION_OPENCL_H

#include "kernels/runtime/body.h"

// NOLINTBEGIN(modernize-*, performance-enum-size)

/// A work-group's workers, and each one's lanes.
enum { kReductionWorkers = 8, kReductionLanes = 32 };

typedef struct {
  WARPMARK_GLOBAL const void* values;
  /// Parts x the workers that are kept x the lanes that are kept.
  WARPMARK_GLOBAL void* totals;
  unsigned gangs;
  unsigned workers;
  unsigned lanes;
  int reduces_workers;
  int reduces_lanes;
  /// Part p reduces gangs p, p + parts and so on.
  unsigned parts;
  /// The work-groups that cover a part's results.
  unsigned worker_tiles;
  unsigned lane_tiles;
} ReductionNest;

// NOLINTEND(modernize-*, performance-enum-size)

#endif
