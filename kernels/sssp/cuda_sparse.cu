// The whole search in one kernel, in rounds that end at a barrier across the grid. A round expands the due
// vertices inside a `Window`.
//
// - The labels say which vertices are due. A list of them only saves looking, so it may hold stale entries,
//   and when it overflows the next round scans all labels instead.
// - While few vertices are due, as on roads, warps follow their own improvements for many steps a round.
// - Vertices with many arcs are cut into pieces, which all warps share after a second barrier.
#include "kernels/sssp/expander.cuh"

namespace warpmark::sssp {
namespace {

/// The arcs that a round should have for each warp, and for each label that it has to look at.
constexpr float kArcsPerWarp = 64;
constexpr float kArcsPerListed = 4;
constexpr float kArcsPerScanned = 1;

/// What every block concludes from a round's tally.
template <class Weight>
struct Plan {
  Window<Weight> window;
  Label<Weight> limit = kDue;
  unsigned listed = 1;
  unsigned pieces = 0;
  bool scans = false;
  bool finished = false;
  /// Where this block's list goes in the grid's.
  unsigned list_start = 0;
};

/// Numbered across blocks first, so that a little work spreads over all multiprocessors.
__device__ unsigned warp_in_grid() { return threadIdx.x / kWarp * gridDim.x + blockIdx.x; }
__device__ unsigned warps_in_grid() { return gridDim.x * kWarps; }

/// Offers the expander `count` vertices: those of `list`, or all if it is null.
template <class Weight>
__device__ void expand_due(Expander<Weight>& expander, const Label<Weight>* labels, const Vertex* list,
                           unsigned count) {
  constexpr unsigned kInFlight = 4;
  const unsigned lane = threadIdx.x % kWarp;
  const unsigned share = min(divide_up(count, warps_in_grid()), kWarp);
  const unsigned stride = share * warps_in_grid();
  for (unsigned first = warp_in_grid() * share; first < count; first += kInFlight * stride) {
    Vertex vertex[kInFlight];
    Label<Weight> label[kInFlight];
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i) {
      const unsigned place = first + i * stride + lane;
      vertex[i] = lane >= share || place >= count ? kNoVertex
                  : list != nullptr               ? __ldcg(list + place)
                                                  : place;
    }
#pragma unroll
    for (unsigned i = 0; i < kInFlight; ++i)
      label[i] = vertex[i] != kNoVertex ? __ldcg(labels + vertex[i]) : 0;
    // Not unrolled, which would copy the expansion's code; the arrays rotate to stay in registers.
#pragma unroll 1
    for (unsigned turn = 0; turn < kInFlight && first + turn * stride < count; ++turn) {
      expander.consider(vertex[0], label[0]);
      if (expander.chosen() >= kWarp) expander.expand_chosen(false);
#pragma unroll
      for (unsigned i = 1; i < kInFlight; ++i) {
        vertex[i - 1] = vertex[i];
        label[i - 1] = label[i];
      }
    }
  }
  if (expander.chosen() != 0) expander.expand_chosen(true);
}

template <class Weight>
__device__ void expand_pieces(Expander<Weight>& expander, const Piece<Weight>* pieces, unsigned count) {
  if (warp_in_grid() >= count) return;
  Piece<Weight> next = pieces[warp_in_grid()];
  for (unsigned index = warp_in_grid(); index < count; index += warps_in_grid()) {
    const Piece<Weight> piece = next;
    if (index + warps_in_grid() < count) next = pieces[index + warps_in_grid()];
    expander.expand(piece);
  }
}

/// Adds a block's tally and list to the round's, and clears them.
template <class Weight>
__device__ void publish(Tally<Weight>& block, const Vertex* block_list, Tally<Weight>& round, Vertex* list,
                        unsigned list_room, unsigned& list_start) {
  __syncthreads();
  const unsigned listed = block.listed;
  if (threadIdx.x == 0) {
    if (block.nearest != kNoLabel<Weight>) atomicMin(&round.nearest, block.nearest);
    if (block.arcs != 0) atomicMax(&round.farthest, block.farthest);
    if (block.arcs != 0) atomicAdd(&round.arcs, block.arcs);
    list_start = listed != 0 ? atomicAdd(&round.listed, listed) : 0;
    if (listed > kBlockListRoom || list_start + listed > list_room) {
      round.list_overflowed = 1;
      list_start = list_room;
    }
  }
  __syncthreads();
  if (threadIdx.x == 0) block = {};
  if (list_start == list_room) return;
  for (unsigned i = threadIdx.x; i < listed; i += kThreads) list[list_start + i] = block_list[i];
}

template <class Weight>
__device__ void plan_next_round(Plan<Weight>& plan, const Tally<Weight>& tally, Vertex vertices) {
  plan.listed = tally.listed;
  plan.scans = tally.list_overflowed != 0;
  plan.finished = tally.listed == 0;
  if (plan.finished) return;
  const float wanted = max(kArcsPerWarp * warps_in_grid(),
                           plan.scans ? kArcsPerScanned * vertices : kArcsPerListed * plan.listed);
  plan.window.advance(tally.nearest, tally.farthest, tally.arcs / wanted);
  plan.limit = plan.window.limit();
}

template <class Weight>
__global__ void __launch_bounds__(kThreads, 1)
    search(const __grid_constant__ Sparse<Weight> graph,
           const __grid_constant__ SparseScratch<Weight> scratch, Weight* distance) {
  __shared__ BlockMemory<Weight> memory;
  // Shared variables cannot have initialisers, so these two are made in place.
  __shared__ alignas(16) std::byte tally_bytes[sizeof(Tally<Weight>)];
  __shared__ alignas(16) std::byte plan_bytes[sizeof(Plan<Weight>)];
  auto& block_tally = reinterpret_cast<Tally<Weight>&>(tally_bytes);
  auto& plan = reinterpret_cast<Plan<Weight>&>(plan_bytes);
  const auto grid = cooperative_groups::this_grid();
  const auto thread = static_cast<Vertex>(grid.thread_rank());
  const auto threads = static_cast<Vertex>(grid.num_threads());

  for (Vertex v = thread; v < graph.vertices; v += threads) {
    scratch.labels[v] = v == graph.source ? kDue : label_of(kNoPath<Weight>);
  }
  if (threadIdx.x == 0) {
    block_tally = {};
    plan = {};
  }
  if (thread == 0) {
    scratch.lists[0] = graph.source;
    scratch.tallies[0] = {};
  }
  grid.sync();

  // Counts modulo 6, for two lists and three tallies.
  for (unsigned round = 0; !plan.finished;) {
    Tally<Weight>& tally = scratch.tallies[round % 3];
    const bool second_half = plan.pieces != 0;
    Expander<Weight> expander(graph, scratch, memory, block_tally, tally, plan.limit);
    if (second_half) {
      expand_pieces(expander, scratch.pieces, plan.pieces);
    } else {
      if (thread == 0) scratch.tallies[(round + 1) % 3] = {};
      expand_due(expander, scratch.labels,
                 plan.scans ? nullptr : scratch.lists + round % 2 * scratch.list_room,
                 plan.scans ? graph.vertices : plan.listed);
    }
    expander.report();
    publish(block_tally, memory.list, tally, scratch.lists + (round + 1) % 2 * scratch.list_room,
            scratch.list_room, plan.list_start);
    grid.sync();
    if (threadIdx.x == 0) {
      const Tally<Weight> sum = tally;
      plan.pieces = second_half                                ? 0
                    : sum.pieces_wanted < scratch.round_pieces ? sum.pieces_wanted
                                                               : sum.pieces_taken;
      if (plan.pieces == 0) plan_next_round(plan, sum, graph.vertices);
    }
    __syncthreads();
    if (plan.pieces == 0) round = (round + 1) % 6;
  }

  for (Vertex v = thread; v < graph.vertices; v += threads) {
    distance[v] = distance_of<Weight>(__ldcg(scratch.labels + v));
  }
}

}  // namespace

template <class Weight>
void cuda(const Sparse<Weight>& graph, Weight* distance, std::byte* scratch, Stream stream) {
  Carver memory(scratch);
  launch_together(search<Weight>, blocks_for(divide_up<std::size_t>(graph.vertices + graph.arcs, kThreads)),
                  stream, graph, SparseScratch<Weight>(graph, memory), distance);
}

template void cuda(const Sparse<std::int32_t>&, std::int32_t*, std::byte*, Stream);
template void cuda(const Sparse<double>&, double*, std::byte*, Stream);

}  // namespace warpmark::sssp
