// Runs bodies as CUDA kernels.
#include "kernels/runtime/cuda/check.hpp"
#include "kernels/runtime/launchers/grid_launcher.hpp"
#include "kernels/runtime/launchers/lane.hpp"
#include "kernels/runtime/launchers/launchers.hpp"
#include "kernels/runtime/launchers/table.hpp"

namespace warpmark {
namespace {

template <class Arguments, auto body>
__global__ void __launch_bounds__(WARPMARK_LANES) run_groups(LoopGrid grid, Arguments arguments) {
  if constexpr (kIsMinimum<Arguments, body>) {
    __shared__ double least[WARPMARK_LANES];
    least[threadIdx.x] = run_lane<Arguments, body>(grid, arguments, blockIdx.x, threadIdx.x);
    for (unsigned rest = WARPMARK_LANES / 2; rest > 0; rest /= 2) {
      __syncthreads();
      if (threadIdx.x < rest) least[threadIdx.x] = fmin(least[threadIdx.x], least[threadIdx.x + rest]);
    }
    if (threadIdx.x == 0) grid.least[blockIdx.x] = least[0];
  } else {
    Index column = 0;
    Index row = 0;
    if (locate_lane(grid, blockIdx.x, threadIdx.x, &column, &row)) body(arguments, column, row);
  }
}

template <class Arguments, auto body>
void launch_groups(const LoopGrid& grid, const void* arguments, Stream stream) {
  run_groups<Arguments, body>
      <<<grid.groups, WARPMARK_LANES, 0, stream>>>(grid, *static_cast<const Arguments*>(arguments));
  gpu::check_launch();
}

using CudaEntry = Entry<void (*)(const LoopGrid&, const void*, Stream)>;

class CudaLauncher final : public GridLauncher {
 public:
  CudaLauncher(Backend& backend, QueueSource queue) : GridLauncher(backend, std::move(queue)) {}

 private:
  void run(std::string_view body, const void* arguments, std::size_t, const LoopGrid& grid) override {
    CudaEntry::named(body)(grid, arguments, queue_().stream());
  }
};

}  // namespace

std::unique_ptr<Launcher> make_cuda_launcher(Backend& backend, QueueSource queue) {
  return std::make_unique<CudaLauncher>(backend, std::move(queue));
}

}  // namespace warpmark

#define WARPMARK_LOOP(body, Arguments) \
  static const warpmark::CudaEntry body##_entry(#body, warpmark::launch_groups<Arguments, body>);
#define WARPMARK_MINIMUM WARPMARK_LOOP
#include "all_bodies.h"
