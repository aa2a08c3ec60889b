// The card's own memory, cache and arithmetic, and the cost of a launch.
#include <bit>

#include "kernels/motion/team.cuh"
#include "kernels/probes/device_trial.cuh"

namespace warpmark::probes {
namespace {

__device__ void add_warp_sum(Count sum, Count* total) {
  for (int lanes = 16; lanes > 0; lanes /= 2) sum += __shfl_down_sync(~0U, sum, lanes);
  if (threadIdx.x % 32 == 0) atomicAdd(total, sum);
}

constexpr unsigned kLoadsInFlight = 4;
constexpr std::size_t kTileBytes = kThreads * kLoadsInFlight * sizeof(ulonglong2);

/// Reads `reads` tiles, going round the first `tiles`. The loads pass by L1.
__global__ void __launch_bounds__(kThreads)
    sum_tiles(const ulonglong2* pairs, unsigned tiles, std::size_t reads, Count* total) {
  const unsigned step = gridDim.x % tiles;
  unsigned tile = blockIdx.x % tiles;
  Count sum = 0;
  for (std::size_t read = blockIdx.x; read < reads; read += gridDim.x) {
    const ulonglong2* own = pairs + std::size_t{tile} * kThreads * kLoadsInFlight + threadIdx.x;
#pragma unroll
    for (unsigned load = 0; load < kLoadsInFlight; ++load) {
      const ulonglong2 pair = __ldcg(own + load * kThreads);
      sum += pair.x + pair.y;
    }
    tile += tile + step < tiles ? step : step - tiles;
  }
  add_warp_sum(sum, total);
}

__global__ void __launch_bounds__(kThreads) move_words(Move first, Move second, std::size_t words) {
  const unsigned moves = second.to == nullptr ? 1 : 2;
  const Move move = blockIdx.x % moves == 0 ? first : second;
  const std::size_t quad = std::size_t{blockIdx.x / moves} * kThreads + threadIdx.x;
  if (4 * quad + 4 <= words) {
    reinterpret_cast<uint4*>(move.to)[quad] = reinterpret_cast<const uint4*>(move.from)[quad];
  } else {
    for (std::size_t i = 4 * quad; i < words; ++i) move.to[i] = move.from[i];
  }
}

class DeviceRead final : public DeviceTrial {
 public:
  DeviceRead(const Sweep& sweep, std::size_t launches)
      : sweep_(sweep), launches_(launches), source_(claim_device_memory(sweep.bytes)) {
    write_on_device<std::uint64_t>(source_, sweep.salt);
  }

  void prepare() override { clear_counter(); }

  void run() override {
    const auto tiles = static_cast<unsigned>(sweep_.bytes / kTileBytes);
    for (std::size_t launch = 0; launch < launches_; ++launch) {
      sum_tiles<<<blocks_, kThreads, 0, stream()>>>(data_of<ulonglong2>(source_), tiles,
                                                    tiles * sweep_.passes / launches_, counter());
    }
    finish();
  }

  std::uint64_t count_errors() override {
    return read_counter() == sweep_.passes * pattern_sum(sweep_.bytes / sizeof(Count), sweep_.salt) ? 0 : 1;
  }

 private:
  Sweep sweep_;
  std::size_t launches_;
  Buffer source_;
  unsigned blocks_ = gpu::device_attribute(cudaDevAttrMultiProcessorCount) *
                     gpu::device_attribute(cudaDevAttrMaxThreadsPerMultiProcessor) / kThreads;
};

class DeviceCopy final : public DeviceTrial {
 public:
  explicit DeviceCopy(const Sweep& sweep)
      : sweep_(sweep), source_(claim_device_memory(sweep.bytes)), target_(claim_device_memory(sweep.bytes)) {
    write_on_device<std::uint64_t>(source_, sweep.salt);
  }

  void prepare() override { clear(target_); }

  void run() override {
    for (std::size_t pass = 0; pass < sweep_.passes; ++pass) {
      queue_moves({data_of<std::uint32_t>(source_), data_of<std::uint32_t>(target_)}, {}, sweep_.bytes,
                  stream());
    }
    finish();
  }

  std::uint64_t count_errors() override {
    return count_strays_on_device<std::uint64_t>(target_, sweep_.salt);
  }

 private:
  Sweep sweep_;
  Buffer source_;
  Buffer target_;
};

// Each step adds one to its chain, in one instruction. `one` is hidden from the compiler.
template <class T>
struct MultiplyAdd {
  using Value = T;
  static constexpr unsigned kOperations = 2;
  __device__ static T step(T chain, T one) { return chain * one + one; }
};

template <>
__device__ unsigned MultiplyAdd<unsigned>::step(unsigned chain, unsigned one) {
  asm volatile("mad.lo.u32 %0, %0, %1, %1;" : "+r"(chain) : "r"(one));
  return chain;
}

struct ByteSad {
  using Value = unsigned;
  static constexpr unsigned kOperations = 4;
  __device__ static unsigned step(unsigned chain, unsigned one) { return motion::add_sad(chain, one, 0); }
};

constexpr unsigned kChains = 8;
/// Of one thread.
constexpr unsigned kOperations = kArithmeticGrain / kThreads;

template <class Step>
__global__ void __launch_bounds__(kThreads) run_chains(typename Step::Value one, Count* right_threads) {
  using Value = typename Step::Value;
  constexpr unsigned kSteps = kOperations / (kChains * Step::kOperations);
  Value chains[kChains];
  for (unsigned c = 0; c < kChains; ++c) chains[c] = static_cast<Value>(threadIdx.x + c);
#pragma unroll 64
  for (unsigned i = 0; i < kSteps; ++i) {
    for (Value& chain : chains) chain = Step::step(chain, one);
  }
  bool right = true;
  for (unsigned c = 0; c < kChains; ++c) right &= chains[c] == static_cast<Value>(threadIdx.x + c + kSteps);
  add_warp_sum(right ? 1 : 0, right_threads);
}

template <class Step>
class DeviceArithmetic final : public DeviceTrial {
 public:
  explicit DeviceArithmetic(std::uint64_t operations)
      : blocks_(static_cast<unsigned>(operations / kArithmeticGrain)) {}

  void prepare() override { clear_counter(); }

  void run() override {
    run_chains<Step><<<blocks_, kThreads, 0, stream()>>>(1, counter());
    finish();
  }

  std::uint64_t count_errors() override { return Count{blocks_} * kThreads - read_counter(); }

 private:
  unsigned blocks_;
};

__global__ void leave_mark(Count* mark) { *mark = 1; }

class Launch final : public DeviceTrial {
 public:
  void prepare() override { clear_counter(); }

  void run() override {
    leave_mark<<<1, 1, 0, stream()>>>(counter());
    finish();
  }

  std::uint64_t count_errors() override { return 1 - read_counter(); }
};

}  // namespace

void queue_moves(Move first, Move second, std::size_t bytes, cudaStream_t stream) {
  const unsigned blocks = blocks_for(divide_up(bytes, sizeof(uint4))) * (second.to == nullptr ? 1 : 2);
  move_words<<<blocks, kThreads, 0, stream>>>(first, second, bytes / sizeof(std::uint32_t));
}

TrialPointer device_read(const Sweep& sweep) {
  // In one launch, blocks that are a pass apart would find each other's tiles in L2.
  return std::make_unique<DeviceRead>(sweep, sweep.passes);
}

TrialPointer device_copy(const Sweep& sweep) { return std::make_unique<DeviceCopy>(sweep); }

TrialPointer device_cache_read(const Sweep& sweep) {
  // A cache in two halves holds a line in both, so well under half of it is sure to stay.
  const auto room =
      std::bit_floor(static_cast<std::size_t>(gpu::device_attribute(cudaDevAttrL2CacheSize)) / 3);
  const std::size_t bytes = std::min(room, std::size_t{1} << std::countr_zero(sweep.bytes));
  return std::make_unique<DeviceRead>(Sweep{bytes, sweep.bytes / bytes * sweep.passes, sweep.salt}, 1);
}

TrialPointer device_arithmetic(Arithmetic arithmetic, std::uint64_t operations) {
  if (arithmetic == Arithmetic::fp32)
    return std::make_unique<DeviceArithmetic<MultiplyAdd<float>>>(operations);
  if (arithmetic == Arithmetic::fp64)
    return std::make_unique<DeviceArithmetic<MultiplyAdd<double>>>(operations);
  if (arithmetic == Arithmetic::int32)
    return std::make_unique<DeviceArithmetic<MultiplyAdd<unsigned>>>(operations);
  return std::make_unique<DeviceArithmetic<ByteSad>>(operations);
}

TrialPointer launch_and_wait() { return std::make_unique<Launch>(); }

}  // namespace warpmark::probes
