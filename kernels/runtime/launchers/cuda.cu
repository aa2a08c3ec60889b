// Runs bodies as CUDA kernels, with a thread for each element.
#include <limits>

#include "kernels/runtime/cuda/resources.hpp"
#include "kernels/runtime/launchers/geometry.hpp"
#include "kernels/runtime/launchers/launchers.hpp"
#include "kernels/runtime/launchers/table.hpp"

namespace warpmark {
namespace {

using Key = unsigned long long;
constexpr Key kSign = Key{1} << 63;

/// Keys order as their doubles do, so an integer atomic can take their minimum.
[[maybe_unused]] __device__ Key key_of(double value) {
  const auto bits = static_cast<Key>(__double_as_longlong(value));
  return (bits & kSign) != 0 ? ~bits : bits | kSign;
}

double value_of(Key key) { return std::bit_cast<double>((key & kSign) != 0 ? key & ~kSign : ~key); }

template <class Arguments, auto body>
__global__ void __launch_bounds__(kGroupThreads)
    run_body(Arguments arguments, LoopExtent extent, Index first_row, Key* least) {
  const Index column = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  const Index row = first_row + (blockIdx.y * blockDim.y + threadIdx.y);
  const bool inside = column < extent.columns && row < extent.rows;
  if constexpr (std::is_void_v<decltype(body(arguments, column, row))>) {
    if (inside) body(arguments, column, row);
  } else {
    Key key = inside ? key_of(body(arguments, column, row)) : ~Key{0};
    for (int distance = warpSize / 2; distance > 0; distance /= 2)
      key = min(key, __shfl_xor_sync(~0U, key, distance));
    // Most warps cannot lower the minimum, and looking is far cheaper than the atomic.
    const bool leads = (threadIdx.y * blockDim.x + threadIdx.x) % warpSize == 0;
    if (leads && key < *least) atomicMin(least, key);
  }
}

template <class Arguments, auto body>
void launch_body(const void* arguments, LoopExtent extent, Key* least, Stream stream) {
  const LoopExtent group = group_for(extent);
  for (Index first_row = 0; first_row < extent.rows; first_row += kMostGroupRows * group.rows) {
    const dim3 grid(divide_up(extent.columns, group.columns),
                    std::min(kMostGroupRows, divide_up(extent.rows - first_row, group.rows)));
    run_body<Arguments, body><<<grid, dim3(group.columns, group.rows), 0, stream>>>(
        *static_cast<const Arguments*>(arguments), extent, first_row, least);
  }
  gpu::check_launch();
}

class CudaLauncher;
using CudaEntry = Entry<CudaLauncher, void(const void*, LoopExtent, Key*, Stream)>;

class CudaLauncher final : public Launcher {
 public:
  explicit CudaLauncher(QueueSource queue) : queue_(std::move(queue)) {}

 private:
  void launch(std::string_view body, const void* arguments, std::size_t, LoopExtent extent) override {
    CudaEntry::named(body)(arguments, extent, nullptr, queue_().stream());
  }

  double minimise(std::string_view body, const void* arguments, std::size_t, LoopExtent extent) override {
    Queue& queue = queue_();
    queue.fill(least_.bytes, std::byte{0xff});
    CudaEntry::named(body)(arguments, extent, elements_of<Key>(least_.bytes).data(), queue.stream());
    queue.copy(least_.bytes, answer_.bytes, Direction::to_host);
    queue.wait();
    return value_of(elements_of<Key>(answer_.bytes)[0]);
  }

  QueueSource queue_;
  Buffer least_ = gpu::allocate_device(sizeof(Key));
  Buffer answer_ = gpu::allocate_pinned(sizeof(Key));
};

}  // namespace

std::unique_ptr<Launcher> make_cuda_launcher(QueueSource queue) {
  return std::make_unique<CudaLauncher>(std::move(queue));
}

}  // namespace warpmark

#define WARPMARK_LOOP(body, Arguments) \
  static const warpmark::CudaEntry body##_entry(#body, warpmark::launch_body<Arguments, body>);
#define WARPMARK_MINIMUM WARPMARK_LOOP
#include "all_bodies.h"
