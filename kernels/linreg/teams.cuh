// The teams of threads, in the sense of `factors.hpp`, that run the solver on the card.
#pragma once

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <type_traits>

namespace warpmark::linreg {

namespace cg = cooperative_groups;

inline constexpr int kWarp = 32;

template <class Group, int kWidth>
struct DeviceTeam {
  static constexpr int kLanes = kWidth;
  Group group;

  __device__ static auto lanes() { return cg::tiled_partition<kLanes>(cg::this_thread_block()); }

  __device__ void each(int first, int last, const auto& body) const {
    const int groups = static_cast<int>(group.size()) / kLanes;
    // A grid deals consecutive rows to different blocks, so that all multiprocessors take part.
    const int local = static_cast<int>(threadIdx.x) / kLanes;
    const int mine = std::is_same_v<Group, cg::grid_group> ? local * gridDim.x + blockIdx.x : local;
    for (int row = first + mine; row < last; row += groups) body(row, static_cast<int>(threadIdx.x % kLanes));
    group.sync();
  }

  __device__ static double sum(double value) { return cg::reduce(lanes(), value, cg::plus<double>()); }

  __device__ double most(const double* values, int count) const {
    double largest = values[0];
    for (int i = threadIdx.x % kLanes; i < count; i += kLanes) largest = fmax(largest, values[i]);
    largest = cg::reduce(lanes(), largest, cg::greater<double>());
    group.sync();
    return largest;
  }
};

using BlockTeam = DeviceTeam<cg::thread_block, 8>;
using GridTeam = DeviceTeam<cg::grid_group, kWarp>;

}  // namespace warpmark::linreg
