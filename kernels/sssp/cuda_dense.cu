// The whole search in one kernel. Each round relaxes the rows of the few hundred nearest due vertices, which
// is enough to keep memory busy and little enough that few rows are read twice.
//
// A block owns a strip of columns. Every block makes the same choice of rows for itself, so a round needs one
// barrier across the grid.
#include <stdexcept>

#include "kernels/sssp/launch.cuh"

namespace warpmark::sssp {
namespace {

constexpr unsigned kRowsWanted = 448;
/// Rows are chosen from this many vertices at a time.
constexpr unsigned kTile = 16384;

/// What a thread loads as one.
template <class T>
struct alignas(16) Pack {
  static constexpr unsigned kSize = 16 / sizeof(T);
  T at[kSize];
};

/// Calls `visit(vertex, label)` for this thread's share of the vertices from `first` up to `last`.
template <class Word>
__device__ void for_own_labels(const Word* labels, unsigned first, unsigned last, auto&& visit) {
  constexpr unsigned kSize = Pack<Word>::kSize;
#pragma unroll 2
  for (unsigned v = first + threadIdx.x * kSize; v < last; v += kThreads * kSize) {
    const Pack<Word> pack = *reinterpret_cast<const Pack<Word>*>(labels + v);
#pragma unroll
    for (unsigned i = 0; i < kSize; ++i) visit(v + i, pack.at[i]);
  }
}

/// Bisects for a label that about `kRowsWanted` threads' `nearest` do not exceed, or all that have one.
template <class Weight>
__device__ Label<Weight> choose_limit(Label<Weight> nearest) {
  __shared__ Label<Weight> lowest[kThreads / kWarp];
  __shared__ Label<Weight> highest[kThreads / kWarp];
  const Label<Weight> warp_lowest = warp_min(nearest);
  const Label<Weight> warp_highest = warp_max(nearest != kNoLabel<Weight> ? nearest : 0);
  if (threadIdx.x % kWarp == 0) {
    lowest[threadIdx.x / kWarp] = warp_lowest;
    highest[threadIdx.x / kWarp] = warp_highest;
  }
  const unsigned bidders = __syncthreads_count(nearest != kNoLabel<Weight>);
  if (bidders == 0) return kNoLabel<Weight>;
  if (bidders <= kRowsWanted / 4) return kNoLabel<Weight> - 1;
  Label<Weight> low = warp_min(lowest[threadIdx.x % kWarp]);
  Label<Weight> high = warp_max(highest[threadIdx.x % kWarp]);
  const unsigned wanted = min(kRowsWanted, max(bidders * 3 / 4, kRowsWanted / 4));
  while (low < high) {
    const Label<Weight> middle = low + (high - low) / 2;
    const unsigned inside = __syncthreads_count(nearest <= middle);
    if (inside > wanted) {
      high = middle;
    } else if (4 * inside < 3 * wanted) {
      low = middle + 1;
    } else {
      return middle;
    }
  }
  return low;
}

/// Relaxes one pack of columns by every `step`th of the `count` chosen rows, from `first` on.
template <class Weight>
__device__ void relax_rows(const Dense<Weight>& graph, const Label<Weight>* due, unsigned tile,
                           const std::uint16_t* rows, unsigned first, unsigned step, unsigned count,
                           unsigned column, Pack<Label<Weight>>& best) {
  constexpr unsigned kInFlight = 4;
  for (; first < count; first += kInFlight * step) {
    int4 bits[kInFlight];
    Label<Weight> tail[kInFlight];
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      if (first + i * step >= count) break;
      const auto row = static_cast<Vertex>(tile + rows[first + i * step]);
      bits[i] = __ldcs(reinterpret_cast<const int4*>(graph.row(row) + column));
      tail[i] = due[row];
    }
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      if (first + i * step >= count) break;
      Pack<Weight> arcs;
      std::memcpy(&arcs, &bits[i], sizeof arcs);
#pragma unroll
      for (unsigned j = 0; j < arcs.kSize; ++j) {
        best.at[j] = min(best.at[j], label_of<Weight>(distance_of<Weight>(tail[i]) + arcs.at[j]));
      }
    }
  }
}

/// A strip is `packs` wide. The block's threads form as many groups of that size as fit, which share the
/// rows.
template <class Weight>
__global__ void __launch_bounds__(kThreads, 1)
    search(Dense<Weight> graph, DenseScratch<Weight> scratch, unsigned packs, Weight* distance) {
  using Labels = Pack<Label<Weight>>;
  __shared__ std::uint16_t rows[kTile];
  __shared__ unsigned row_count;
  const auto grid = cooperative_groups::this_grid();
  const auto stride = static_cast<unsigned>(dijkstra::row_stride(graph.vertices));
  const unsigned strip_first = blockIdx.x * packs * Labels::kSize;
  const unsigned strip_last = min(strip_first + packs * Labels::kSize, stride);
  const unsigned column = strip_first + threadIdx.x % packs * Labels::kSize;
  const unsigned groups = kThreads / packs;
  const bool relaxes = threadIdx.x / packs < groups && column < stride;

  Label<Weight>* due = scratch.due;
  Label<Weight>* next_due = scratch.due + stride;
  for (unsigned v = strip_first + threadIdx.x; v < strip_last; v += kThreads) {
    const bool is_source = static_cast<Vertex>(v) == graph.source;
    scratch.best[v] = is_source ? 0 : label_of(kNoPath<Weight>);
    due[v] = is_source ? 0 : kNoLabel<Weight>;
  }
  while (true) {
    if (threadIdx.x == 0) row_count = 0;
    grid.sync();
    const Labels before = relaxes ? *reinterpret_cast<const Labels*>(scratch.best + column) : Labels{};
    Label<Weight> nearest = kNoLabel<Weight>;
    for_own_labels(due, 0, stride, [&](unsigned, Label<Weight> label) { nearest = min(nearest, label); });
    const Label<Weight> limit = choose_limit<Weight>(nearest);
    if (limit == kNoLabel<Weight>) break;
    for (unsigned v = strip_first + threadIdx.x; v < strip_last; v += kThreads) {
      next_due[v] = due[v] <= limit ? kNoLabel<Weight> : due[v];
    }

    Labels best = before;
    for (unsigned tile = 0, earlier = 0; tile < stride; tile += kTile) {
      for_own_labels(due, tile, min(tile + kTile, stride), [&](unsigned v, Label<Weight> label) {
        if (label <= limit) rows[atomicAdd(&row_count, 1) - earlier] = v - tile;
      });
      __syncthreads();
      const unsigned count = row_count - earlier;
      if (relaxes) relax_rows(graph, due, tile, rows, threadIdx.x / packs, groups, count, column, best);
      earlier += count;
      __syncthreads();
    }
#pragma unroll
    for (unsigned i = 0; i < Labels::kSize; ++i) {
      if (best.at[i] == before.at[i]) continue;
      atomicMin(scratch.best + column + i, best.at[i]);
      atomicMin(next_due + column + i, best.at[i]);
    }
    Label<Weight>* const spent = due;
    due = next_due;
    next_due = spent;
  }
  for (unsigned v = strip_first + threadIdx.x; v < min(strip_last, graph.vertices); v += kThreads) {
    distance[v] = distance_of<Weight>(scratch.best[v]);
  }
}

}  // namespace

template <class Weight>
void cuda(const Dense<Weight>& graph, Weight* distance, std::byte* scratch, Stream stream) {
  // Strips are whole 64-byte pieces of memory.
  constexpr unsigned kLeastPacks = 4;
  const auto row_packs = static_cast<unsigned>(dijkstra::row_stride(graph.vertices) / Pack<Weight>::kSize);
  const unsigned packs = round_up(divide_up(row_packs, blocks_for(row_packs / kLeastPacks)), kLeastPacks);
  if (packs > kThreads) throw std::length_error("the matrix is too wide for this card's multiprocessors");
  Carver memory(scratch);
  launch_together(search<Weight>, divide_up(row_packs, packs), stream, graph,
                  DenseScratch<Weight>(graph, memory), packs, distance);
}

template void cuda(const Dense<std::int32_t>&, std::int32_t*, std::byte*, Stream);
template void cuda(const Dense<double>&, double*, std::byte*, Stream);

}  // namespace warpmark::sssp
