// One warp's part in a round of the sparse kernel: it takes due vertices and relaxes their arcs.
#pragma once

#include "kernels/sssp/launch.cuh"

namespace warpmark::sssp {

inline constexpr unsigned kWarps = kThreads / kWarp;
inline constexpr unsigned kBlockListRoom = 4096;
inline constexpr unsigned kPieceArcs = 256;
/// How many times a warp may relax 32 arcs in a round by following its own improvements.
inline constexpr int kChasePasses = 16;
inline constexpr unsigned kChaseRoom = 32;

/// A vertex whose due bit this lane has cleared, and which it must therefore expand or give back.
template <class Weight>
struct Claim {
  Label<Weight> label = 0;
  Vertex vertex = 0;
  ArcIndex first = 0;
  /// 0 in a lane without a claim.
  unsigned arcs = 0;
};

template <class Weight>
struct BlockMemory {
  /// The vertices that this block leaves due. `tally.listed` counts on past the end.
  Vertex list[kBlockListRoom];
  /// Vertices inside the window, gathered until they fill the warp.
  Vertex chosen[kWarps][2 * kWarp];
  struct {
    Label<Weight> label[kWarp];
    Vertex vertex[kWarp];
    ArcIndex first[kWarp];
    unsigned arcs[kWarp];
  } chased[kWarps];
};

/// Numbers the arcs of a warp's claims consecutively, so that lanes share them evenly.
class ArcNumbering {
 public:
  __device__ ArcNumbering(ArcIndex first, unsigned arcs) : end_(arcs) {
    for (unsigned step = 1; step < kWarp; step *= 2) {
      const unsigned below = __shfl_up_sync(kWholeWarp, end_, step);
      if (threadIdx.x % kWarp >= step) end_ += below;
    }
    shift_ = first - (end_ - arcs);
    total = __shfl_sync(kWholeWarp, end_, kWarp - 1);
  }

  [[nodiscard]] __device__ unsigned owner_of(unsigned number) const {
    unsigned lane = 0;
    for (unsigned step = kWarp / 2; step > 0; step /= 2) {
      if (__shfl_sync(kWholeWarp, end_, lane + step - 1) <= number) lane += step;
    }
    return lane;
  }
  [[nodiscard]] __device__ ArcIndex arc_of(unsigned number, unsigned owner) const {
    return __shfl_sync(kWholeWarp, shift_, owner) + number;
  }

  unsigned total;

 private:
  unsigned end_;
  ArcIndex shift_;
};

/// A link is read once, so it should not push labels out of the caches.
template <class Weight>
__device__ Link<Weight> stream_link(const Link<Weight>* link) {
  using Bits = std::conditional_t<sizeof(Weight) == 4, int2, int4>;
  const Bits bits = __ldcs(reinterpret_cast<const Bits*>(link));
  Link<Weight> value;
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

/// The whole warp must call each public function.
template <class Weight>
class Expander {
 public:
  __device__ Expander(const Sparse<Weight>& graph, const SparseScratch<Weight>& scratch,
                      BlockMemory<Weight>& memory, Tally<Weight>& block_tally, Tally<Weight>& round_tally,
                      Label<Weight> limit)
      : graph_(graph),
        scratch_(scratch),
        memory_(memory),
        block_tally_(block_tally),
        round_tally_(round_tally),
        limit_(limit) {}

  /// Sets a due vertex aside for `expand_chosen` if it is inside the window, and lists it again if not.
  __device__ void consider(Vertex vertex, Label<Weight> label) {
    const bool due = (label & kDue) != 0;
    const bool inside = due && label <= limit_;
    if (due && !inside) leave_due(vertex, label, true);
    const unsigned lanes = __ballot_sync(kWholeWarp, inside);
    if (inside) memory_.chosen[warp()][chosen_ + lanes_below(lanes)] = vertex;
    chosen_ += __popc(lanes);
  }

  [[nodiscard]] __device__ unsigned chosen() const { return chosen_; }

  /// Takes up to 32 of the chosen vertices.
  __device__ void expand_chosen(bool may_chase) {
    const unsigned taken = min(chosen_, kWarp);
    chosen_ -= taken;
    __syncwarp();
    Claim<Weight> claim;
    if (lane() < taken) {
      claim.vertex = memory_.chosen[warp()][chosen_ + lane()];
      claim.first = graph_.offsets[claim.vertex];
      claim.arcs = graph_.offsets[claim.vertex + 1] - claim.first;
      const Label<Weight> label = atomicAnd(&scratch_.labels[claim.vertex], ~Label<Weight>{kDue});
      if ((label & kDue) == 0) claim.arcs = 0;
      claim.label = label & ~Label<Weight>{kDue};
      farthest_ = max(farthest_, claim.label);
      arcs_ += claim.arcs;
    }
    __syncwarp();
    share_heavy(claim);
    const ArcNumbering numbering(claim.first, claim.arcs);
    if (may_chase && numbering.total <= kChasePasses * kWarp / 4) return chase(claim, numbering);
    sweep(numbering.total, [&](unsigned number, Weight& distance) {
      const unsigned owner = numbering.owner_of(number);
      distance = distance_of<Weight>(__shfl_sync(kWholeWarp, claim.label, owner));
      return numbering.arc_of(number, owner);
    });
  }

  __device__ void expand(const Piece<Weight>& piece) {
    sweep(piece.last - piece.first, [&](unsigned number, Weight& distance) {
      distance = piece.distance;
      return piece.first + number;
    });
  }

  __device__ void report() {
    if (!__any_sync(kWholeWarp, arcs_ != 0 || nearest_ != kNoLabel<Weight>)) return;
    const Label<Weight> nearest = warp_min(nearest_);
    const Label<Weight> farthest = warp_max(farthest_);
    for (unsigned step = 1; step < kWarp; step *= 2) arcs_ += __shfl_xor_sync(kWholeWarp, arcs_, step);
    if (lane() != 0) return;
    atomicMin(&block_tally_.nearest, nearest);
    atomicMax(&block_tally_.farthest, farthest);
    atomicAdd(&block_tally_.arcs, arcs_);
  }

 private:
  static __device__ unsigned lane() { return threadIdx.x % kWarp; }
  static __device__ unsigned warp() { return threadIdx.x / kWarp; }
  static __device__ unsigned lanes_below(unsigned lanes) { return __popc(lanes & ((1U << lane()) - 1)); }

  __device__ void leave_due(Vertex vertex, Label<Weight> label, bool needs_listing) {
    nearest_ = min(nearest_, label);
    if (!needs_listing) return;
    const unsigned place = atomicAdd(&block_tally_.listed, 1);
    if (place < kBlockListRoom) memory_.list[place] = vertex;
  }

  /// If the label has fallen since, whoever lowered it answers for the vertex.
  __device__ void give_back(Vertex vertex, Label<Weight> label) {
    if (atomicCAS(&scratch_.labels[vertex], label, label | kDue) == label) leave_due(vertex, label, true);
  }

  /// Turns the claims that have many arcs into pieces for the round's second half.
  __device__ void share_heavy(Claim<Weight>& claim) {
    const bool heavy = claim.arcs > kMostLightArcs;
    if (!__any_sync(kWholeWarp, heavy)) return;
    const unsigned length = kPieceArcs * divide_up(claim.arcs, kPieceArcs * kMostPiecesOfVertex);
    unsigned start = scratch_.round_pieces;
    if (heavy) {
      const unsigned count = divide_up(claim.arcs, length);
      start = atomicAdd(&round_tally_.pieces_wanted, count);
      if (start >= scratch_.round_pieces) {
        give_back(claim.vertex, claim.label);
      } else if (start + count >= scratch_.round_pieces) {
        round_tally_.pieces_taken = start + count;
      }
    }
    for (unsigned lanes = __ballot_sync(kWholeWarp, start < scratch_.round_pieces); lanes != 0;
         lanes &= lanes - 1) {
      const auto from_owner = [&](auto value) { return __shfl_sync(kWholeWarp, value, __ffs(lanes) - 1); };
      const Weight distance = distance_of<Weight>(from_owner(claim.label));
      const ArcIndex first = from_owner(claim.first);
      const unsigned arcs = from_owner(claim.arcs);
      const unsigned step = from_owner(length);
      Piece<Weight>* pieces = scratch_.pieces + from_owner(start);
      for (unsigned i = lane(); i * step < arcs; i += kWarp) {
        pieces[i] = {distance, first + i * step, first + min(arcs, (i + 1) * step)};
      }
    }
    if (heavy) claim.arcs = 0;
  }

  /// For throughput: several arcs in flight in each lane, and an atomic only where a read says it may win.
  /// `locate(number, distance)` gives an arc and the distance of its tail.
  __device__ void sweep(unsigned total, auto&& locate) {
    constexpr unsigned kInFlight = 4;
    for (unsigned done = 0; done < total; done += kInFlight * kWarp) {
      Weight distance[kInFlight];
      Link<Weight> link[kInFlight];
      Label<Weight> offer[kInFlight];
      Label<Weight> held[kInFlight];
      const auto number = [&](unsigned i) { return done + i * kWarp + lane(); };
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) {
        const ArcIndex arc = locate(number(i), distance[i]);
        link[i] = number(i) < total ? stream_link(graph_.links + arc) : Link<Weight>{};
      }
      // A stale label from L1 is too high, which costs only an atomic.
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) {
        offer[i] = label_of<Weight>(distance[i] + link[i].weight) | kDue;
        held[i] = number(i) < total ? __ldca(&scratch_.labels[link[i].to]) : 0;
      }
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) {
        if (offer[i] < held[i]) held[i] = atomicMin(&scratch_.labels[link[i].to], offer[i]);
      }
#pragma unroll
      for (unsigned i = 0; i < kInFlight; ++i) {
        if (offer[i] < held[i]) leave_due(link[i].to, offer[i], (held[i] & kDue) == 0);
      }
    }
  }

  /// For latency: the warp claims what it improves inside the window and expands that next, so a step along a
  /// path costs two trips to memory and no barrier.
  __device__ void chase(Claim<Weight> claim, ArcNumbering numbering) {
    auto& next = memory_.chased[warp()];
    for (int passes = kChasePasses; numbering.total != 0;) {
      passes -= static_cast<int>(divide_up(numbering.total, kWarp));
      if (passes < 0) {
        if (claim.arcs != 0) give_back(claim.vertex, claim.label);
        return;
      }
      const Label<Weight> latest = claim.arcs != 0 ? __ldcg(&scratch_.labels[claim.vertex]) : 0;
      unsigned found = 0;
      for (unsigned number = lane(); number - lane() < numbering.total; number += kWarp) {
        const unsigned owner = numbering.owner_of(number);
        const ArcIndex arc = numbering.arc_of(number, owner);
        const Link<Weight> link = number < numbering.total ? graph_.links[arc] : Link<Weight>{};
        const Label<Weight> tail = __shfl_sync(kWholeWarp, claim.label, owner);
        const bool is_current = __shfl_sync(kWholeWarp, latest, owner) >= tail;
        const Claim<Weight> won =
            offer_to(link, tail, number < numbering.total && is_current, passes > 0 ? limit_ : 0);
        const unsigned lanes = __ballot_sync(kWholeWarp, won.arcs != 0);
        if (const unsigned place = found + lanes_below(lanes); won.arcs != 0 && place < kChaseRoom) {
          next.label[place] = won.label;
          next.vertex[place] = won.vertex;
          next.first[place] = won.first;
          next.arcs[place] = won.arcs;
        } else if (won.arcs != 0) {
          give_back(won.vertex, won.label);
        }
        found += __popc(lanes);
      }
      __syncwarp();
      claim = {};
      if (lane() < min(found, kChaseRoom)) {
        claim = {next.label[lane()], next.vertex[lane()], next.first[lane()], next.arcs[lane()]};
      }
      __syncwarp();
      farthest_ = max(farthest_, claim.label);
      arcs_ += claim.arcs;
      numbering = {claim.first, claim.arcs};
    }
  }

  /// Relaxes a link, and claims its head if that improves to a label below `limit`.
  __device__ Claim<Weight> offer_to(Link<Weight> link, Label<Weight> tail, bool active, Label<Weight> limit) {
    if (!active) return {};
    const Label<Weight> offer = label_of<Weight>(distance_of<Weight>(tail) + link.weight);
    const bool inside = offer < limit;
    // Issued before the atomic's answer is known, to share its wait.
    const ArcIndex first = __ldg(&graph_.offsets[link.to]);
    const ArcIndex last = __ldg(&graph_.offsets[link.to + 1]);
    const Label<Weight> label = inside ? offer : offer | kDue;
    const Label<Weight> held = atomicMin(&scratch_.labels[link.to], label);
    if (label < held && !inside) leave_due(link.to, label, (held & kDue) == 0);
    // Capped so that the sum over a warp cannot overflow; a claim that large is given back anyway.
    return {label, link.to, first, label < held && inside ? min(last - first, 2 * kChasePasses * kWarp) : 0};
  }

  const Sparse<Weight>& graph_;
  const SparseScratch<Weight>& scratch_;
  BlockMemory<Weight>& memory_;
  Tally<Weight>& block_tally_;
  Tally<Weight>& round_tally_;
  Label<Weight> limit_;
  Label<Weight> nearest_ = kNoLabel<Weight>;
  Label<Weight> farthest_ = 0;
  unsigned arcs_ = 0;
  unsigned chosen_ = 0;
};

}  // namespace warpmark::sssp
