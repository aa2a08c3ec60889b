// Launches `opencl.cl`. Work-groups cannot wait for each other, so a second launch combines the gangs' parts.
#include "kernels/reduction/opencl.h"

#include <fmt/format.h>

#include <algorithm>

#include "kernels/reduction/reduction.hpp"

namespace warpmark::reduction {
namespace {

constexpr unsigned kGroupSize = kReductionWorkers * kReductionLanes;
constexpr unsigned kEnoughGroups = 1024;
static_assert(kEnoughGroups * kGroupSize * sizeof(double) <= kStorageBytes);

std::string options_for(const Nest& nest) {
  const bool is_whole = nest.type == Type::int32;
  const std::pair<const char*, const char*> operations[]{{"reduction_sum", "0"},
                                                         {"reduction_product", "1"},
                                                         {"min", is_whole ? "INT_MAX" : "INFINITY"},
                                                         {"max", is_whole ? "INT_MIN" : "-INFINITY"},
                                                         {"reduction_and", "1"},
                                                         {"reduction_or", "0"}};
  const auto [function, identity] = operations[static_cast<int>(nest.operation)];
  return fmt::format("-DT={} -DCOMBINE={} -DIDENTITY={}",
                     is_whole                     ? "int"
                     : nest.type == Type::float32 ? "float"
                                                  : "double",
                     function, identity);
}

ReductionNest tiled(const Job& job) {
  ReductionNest nest{job.values,
                     job.totals,
                     static_cast<unsigned>(job.gangs),
                     static_cast<unsigned>(job.workers),
                     static_cast<unsigned>(job.lanes),
                     job.reduces(Level::worker) ? 1 : 0,
                     job.reduces(Level::vector) ? 1 : 0,
                     static_cast<unsigned>(job.gangs),
                     1,
                     1};
  if (!job.reduces(Level::worker)) nest.worker_tiles = divide_up<unsigned>(nest.workers, kReductionWorkers);
  if (!job.reduces(Level::vector)) nest.lane_tiles = divide_up<unsigned>(nest.lanes, kReductionLanes);
  if (job.reduces(Level::gang))
    nest.parts = std::clamp(kEnoughGroups / (nest.worker_tiles * nest.lane_tiles), 1U, nest.gangs);
  return nest;
}

}  // namespace

void opencl(const Job& job, std::span<std::byte> storage, Loops& loops) {
  const std::string options = options_for(job);
  const auto launch = [&](const ReductionNest& nest) {
    loops.call(Routine<ReductionNest>{"reduction_nest", options}, nest,
               {Index{nest.parts} * nest.worker_tiles * nest.lane_tiles, kGroupSize});
  };
  ReductionNest nest = tiled(job);
  if (!job.reduces(Level::gang) || nest.parts == 1) return launch(nest);
  nest.totals = storage.data();
  launch(nest);
  const Nest parts = job.results() == 1
                         ? Nest{job.operation, job.type, Level::vector, 1, 1, nest.parts}
                         : Nest{job.operation, job.type, Level::worker, 1, nest.parts, job.results()};
  launch(tiled({parts, storage.data(), job.totals}));
}

}  // namespace warpmark::reduction
