// Each pass is one of two kernels, which both keep several 16-byte loads in flight in every thread. Nothing
// is atomic, so the order of the operations depends only on the shape and the alignment.
#include <algorithm>
#include <bit>

#include "kernels/reduction/passes.hpp"
#include "kernels/runtime/cuda/check.hpp"

namespace warpmark::reduction {
namespace {

constexpr unsigned kThreads = 256;
constexpr unsigned kWarp = 32;
constexpr unsigned kLoadsAhead = 4;
constexpr unsigned kPackBytes = 16;

template <class Value>
struct alignas(kPackBytes) Pack {
  static constexpr unsigned kSize = kPackBytes / sizeof(Value);
  Value values[kSize];
};

/// Copying the structure itself may be split into narrower loads.
template <class Value>
__device__ __forceinline__ Pack<Value> load(const Pack<Value>* place) {
  const uint4 words = *reinterpret_cast<const uint4*>(place);
  Pack<Value> pack;
  memcpy(&pack, &words, sizeof pack);
  return pack;
}

template <class Reduce, class Value = Reduce::Value>
__device__ __forceinline__ Pack<Value> identities() {
  Pack<Value> pack;
  for (Value& value : pack.values) value = Reduce::identity();
  return pack;
}

template <class Reduce, class Value>
__device__ __forceinline__ void absorb(Pack<Value>& total, const Pack<Value>& pack) {
  for (unsigned k = 0; k < Pack<Value>::kSize; ++k)
    total.values[k] = Reduce{}(total.values[k], pack.values[k]);
}

/// Reduces `count` packs that lie `stride` apart, value by value.
template <class Reduce, class Value>
__device__ __forceinline__ Pack<Value> reduce_packs(const Pack<Value>* next, unsigned count,
                                                    std::size_t stride) {
  Pack<Value> total = identities<Reduce>();
#pragma unroll 1
  for (; count >= kLoadsAhead; count -= kLoadsAhead) {
    Pack<Value> loaded[kLoadsAhead];
    for (unsigned k = 0; k < kLoadsAhead; ++k, next += stride) loaded[k] = load(next);
    for (const Pack<Value>& pack : loaded) absorb<Reduce>(total, pack);
  }
#pragma unroll 1
  for (; count > 0; --count, next += stride) absorb<Reduce>(total, load(next));
  return total;
}

/// How many of `count` things fall to member `rank` of a team of 2^`shift`.
__device__ __forceinline__ unsigned share_of(unsigned count, unsigned rank, unsigned shift) {
  return (count + (1U << shift) - 1 - rank) >> shift;
}

/// On sm_90 a pass starts while the one before it ends, and waits here for that one's results.
__device__ __forceinline__ void follow_previous_pass() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// A team of 2^`team_shift` threads reduces a contiguous piece. Values beyond its whole packs go singly.
template <class Reduce>
__global__ void __launch_bounds__(kThreads) reduce_runs(Pass pass, unsigned team_shift) {
  using Value = Reduce::Value;
  constexpr unsigned kSize = Pack<Value>::kSize;
  const Reduce reduce;
  const unsigned team = 1U << team_shift;
  const unsigned rank = threadIdx.x & (team - 1);
  const std::size_t piece = (std::size_t{blockIdx.x} * kThreads + threadIdx.x) >> team_shift;
  const bool has_piece = piece < pass.outer * pass.pieces;
  follow_previous_pass();

  Value total = Reduce::identity();
  if (has_piece) {
    const unsigned run = static_cast<unsigned>(piece) / static_cast<unsigned>(pass.pieces);
    const std::size_t start = (piece - run * pass.pieces) * pass.piece_length;
    const Value* const values = static_cast<const Value*>(pass.from) + run * pass.length + start;
    const auto count = static_cast<unsigned>(min(pass.piece_length, pass.length - start));
    const auto misalignment = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(values) / sizeof(Value));
    const unsigned head = min(count, (0 - misalignment) % kSize);
    const unsigned packs = (count - head) / kSize;
    const Pack<Value> totals = reduce_packs<Reduce>(
        reinterpret_cast<const Pack<Value>*>(values + head) + rank, share_of(packs, rank, team_shift), team);
    for (const Value value : totals.values) total = reduce(total, value);
#pragma unroll 1
    for (unsigned i = rank; i < count - packs * kSize; i += team)
      total = reduce(total, values[i < head ? i : i + packs * kSize]);
  }
#pragma unroll 1
  for (unsigned gap = min(team, kWarp) / 2; gap > 0; gap /= 2)
    total = reduce(total, __shfl_xor_sync(~0U, total, gap));
  if (team > kWarp) {
    __shared__ Value of_warps[kThreads / kWarp];
    const unsigned warp = threadIdx.x / kWarp;
    if (threadIdx.x % kWarp == 0) of_warps[warp] = total;
    __syncthreads();
#pragma unroll 1
    for (unsigned i = 1; rank == 0 && i < team / kWarp; ++i) total = reduce(total, of_warps[warp + i]);
  }
  if (has_piece && rank == 0) static_cast<Value*>(pass.to)[piece] = total;
}

struct Tiling {
  /// A tile is 2^`width_shift` packs wide, and a team has 2^`depth_shift` threads under each.
  unsigned width_shift;
  unsigned depth_shift;
  unsigned tiles;
  /// Otherwise a thread's values are a tile's width apart, and are loaded singly.
  bool is_aligned;
};

/// A team reduces the rows of a piece within one tile of columns.
template <class Reduce>
__global__ void __launch_bounds__(kThreads) reduce_columns(Pass pass, Tiling tiling) {
  using Value = Reduce::Value;
  constexpr unsigned kSize = Pack<Value>::kSize;
  const unsigned width = 1U << tiling.width_shift;
  const unsigned depth = 1U << tiling.depth_shift;
  const unsigned x = threadIdx.x & (width - 1);
  const unsigned y = threadIdx.x >> tiling.width_shift & (depth - 1);
  const auto team = static_cast<unsigned>((std::size_t{blockIdx.x} * kThreads + threadIdx.x) >>
                                          (tiling.width_shift + tiling.depth_shift));
  const unsigned piece = team / tiling.tiles;
  const unsigned slab = piece / static_cast<unsigned>(pass.pieces);
  const std::size_t start = (piece - slab * pass.pieces) * pass.piece_length;
  const std::size_t column =
      std::size_t{team - piece * tiling.tiles} * width * kSize + (tiling.is_aligned ? x * kSize : x);
  const unsigned gap = tiling.is_aligned ? 1 : width;
  const bool has_columns = slab < pass.outer && column < pass.inner;
  follow_previous_pass();

  Pack<Value> total = identities<Reduce>();
  if (has_columns) {
    const Value* next =
        static_cast<const Value*>(pass.from) + (slab * pass.length + start + y) * pass.inner + column;
    const unsigned rows = share_of(min(pass.piece_length, pass.length - start), y, tiling.depth_shift);
    if (tiling.is_aligned) {
      total =
          reduce_packs<Reduce>(reinterpret_cast<const Pack<Value>*>(next), rows, depth * pass.inner / kSize);
    } else {
#pragma unroll 2
      for (unsigned row = 0; row < rows; ++row, next += depth * pass.inner) {
        Pack<Value> loaded = identities<Reduce>();
        for (unsigned k = 0; k < kSize; ++k) {
          if (column + k * gap < pass.inner) loaded.values[k] = next[k * gap];
        }
        absorb<Reduce>(total, loaded);
      }
    }
  }
  __shared__ Pack<Value> of_threads[kThreads];
#pragma unroll 1
  for (unsigned half = depth / 2; half > 0; half /= 2) {
    if (y >= half && y < 2 * half) of_threads[threadIdx.x] = total;
    __syncthreads();
    if (y < half) absorb<Reduce>(total, of_threads[threadIdx.x + half * width]);
  }
  if (!has_columns || y > 0) return;
  Value* const results = static_cast<Value*>(pass.to) + piece * pass.inner + column;
  if (tiling.is_aligned) {
    *reinterpret_cast<Pack<Value>*>(results) = total;
    return;
  }
  for (unsigned k = 0; k < kSize; ++k) {
    if (column + k * gap < pass.inner) results[k * gap] = total.values[k];
  }
}

/// The exponent of the least power of two that reaches `count`, or of `most`.
unsigned shift_for(std::size_t count, unsigned most) {
  return std::countr_zero(std::bit_ceil(std::min<std::size_t>(count, most)));
}

bool is_aligned(const void* array) { return reinterpret_cast<std::uintptr_t>(array) % kPackBytes == 0; }

struct Kernels {
  void (*runs)(Pass, unsigned);
  void (*columns)(Pass, Tiling);
};

/// The code decides, not the card: an sm_90 card may be running a build for an older one.
bool waits_for_previous_pass(const Kernels& kernels) {
  cudaFuncAttributes attributes{};
  gpu::check(cudaFuncGetAttributes(&attributes, kernels.runs), "querying a kernel");
  return attributes.ptxVersion >= 90;
}

void launch(const Kernels& kernels, const Pass& pass, std::size_t pack_size, cudaLaunchConfig_t config) {
  // Enough for a thread to pay for its share of the team's own reduction.
  constexpr std::size_t kPacksPerThread = 8;
  constexpr unsigned kWidestTile = 32;
  const std::size_t pieces = pass.outer * pass.pieces;
  const auto start = [&](auto kernel, std::size_t threads, auto shape) {
    config.gridDim = static_cast<unsigned>(divide_up<std::size_t>(threads, kThreads));
    gpu::check(cudaLaunchKernelEx(&config, kernel, pass, shape), "launching a kernel");
  };
  if (pass.inner == 1) {
    const unsigned shift = shift_for(divide_up(pass.piece_length, pack_size * kPacksPerThread), kThreads);
    start(kernels.runs, pieces << shift, shift);
    return;
  }
  const std::size_t packs = divide_up(pass.inner, pack_size);
  Tiling tiling{};
  tiling.width_shift = shift_for(packs, kWidestTile);
  tiling.depth_shift =
      shift_for(divide_up(pass.piece_length, kPacksPerThread), kThreads >> tiling.width_shift);
  tiling.tiles = divide_up(packs, std::size_t{1} << tiling.width_shift);
  tiling.is_aligned = pass.inner % pack_size == 0 && is_aligned(pass.from) && is_aligned(pass.to);
  start(kernels.columns, pieces * tiling.tiles << (tiling.width_shift + tiling.depth_shift), tiling);
}

}  // namespace

void cuda(const Job& job, Stream stream) {
  Kernels kernels{};
  with_reducer(job, [&]<class Reduce>(Reduce) { kernels = {reduce_runs<Reduce>, reduce_columns<Reduce>}; });
  static const bool can_start_early = waits_for_previous_pass(kernels);
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization, .pad = {}, .val = {}};
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{};
  config.blockDim = kThreads;
  config.stream = stream;
  config.attrs = &early;
  for (const Pass& pass : placed_passes(job)) {
    launch(kernels, pass, kPackBytes / job.element_bytes(), config);
    config.numAttrs = can_start_early ? 1 : 0;
  }
}

}  // namespace warpmark::reduction
