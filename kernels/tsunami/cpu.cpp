// A thread takes a tile at a time through a whole pass, a SIMD vector of slots at once. Within the tile the
// water is kept as records of four numbers, so that fetching a neighbour is one copy and not four gathers.
#include <omp.h>

#include <algorithm>
#include <array>
#include <memory>

#include "kernels/tsunami/passes.hpp"

// The equations use structs of vectors, which scalable vectors cannot be part of. Two lanes need no target of
// their own.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3)
#endif
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tsunami/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef WARPMARK_TSUNAMI_CPU_TYPES
#define WARPMARK_TSUNAMI_CPU_TYPES
namespace warpmark::tsunami {
namespace {

constexpr int kReconstructed = 1400;
constexpr int kSlots = 2048;
/// Neighbours are fetched for this many slots before any is used, so that the stores have landed.
constexpr int kStrip = 32;

struct alignas(64) Workspace {
  std::array<TsunamiWater, kSlots> centres;
  std::array<std::array<TsunamiWater, kReconstructed>, 3> edges;
  std::array<std::array<TsunamiWater, kStrip>, 3> fetched;
};

}  // namespace
}  // namespace warpmark::tsunami
#endif

HWY_BEFORE_NAMESPACE();
namespace warpmark::tsunami::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, kSlotGroup>;
using Mask = hn::Mask<Doubles>;
constexpr int kLanes = hn::MaxLanes(Doubles());

struct TsunamiReal {
  TsunamiReal() = default;
  HWY_INLINE TsunamiReal(double number) : lanes(hn::Set(Doubles(), number)) {}
  HWY_INLINE TsunamiReal(hn::Vec<Doubles> vector) : lanes(vector) {}
  hn::Vec<Doubles> lanes;
};
using Real = TsunamiReal;

HWY_INLINE Real operator-(Real a) { return hn::Neg(a.lanes); }
HWY_INLINE Real operator+(Real a, Real b) { return hn::Add(a.lanes, b.lanes); }
HWY_INLINE Real operator-(Real a, Real b) { return hn::Sub(a.lanes, b.lanes); }
HWY_INLINE Real operator*(Real a, Real b) { return hn::Mul(a.lanes, b.lanes); }
HWY_INLINE Mask operator<(Real a, Real b) { return hn::Lt(a.lanes, b.lanes); }
HWY_INLINE Mask operator>(Real a, Real b) { return hn::Gt(a.lanes, b.lanes); }
HWY_INLINE Real tsunami_min(Real a, Real b) { return hn::Min(a.lanes, b.lanes); }
HWY_INLINE Real tsunami_max(Real a, Real b) { return hn::Max(a.lanes, b.lanes); }
HWY_INLINE Real tsunami_where(Mask mask, Real a, Real b) { return hn::IfThenElse(mask, a.lanes, b.lanes); }

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
// Intel's divider would take as long as all the rest. These refine 14 bits once, to the fourth order.
HWY_INLINE Real tsunami_inverse(Real x) {
  const Real rough = hn::Vec<Doubles>{_mm512_maskz_rcp14_pd(0xff, x.lanes.raw)};
  const Real miss = 1.0 - x * rough;
  return rough + rough * miss * (1.0 + (miss + miss * miss));
}

HWY_INLINE Real tsunami_sqrt(Real x) {
  const Real inverse = hn::Vec<Doubles>{_mm512_maskz_rsqrt14_pd(0xff, x.lanes.raw)};
  const Real rough = x * inverse;
  const Real miss = 1.0 - rough * inverse;
  return rough + rough * miss * (0.5 + miss * (0.375 + miss * 0.3125));
}
#else
HWY_INLINE Real tsunami_inverse(Real x) { return hn::Div(Real(1.0).lanes, x.lanes); }
HWY_INLINE Real tsunami_sqrt(Real x) { return hn::Sqrt(x.lanes); }
#endif

/// As in `bodies.h`, with the division as a sum of shifts.
HWY_INLINE Real tsunami_rough_inverse_cbrt(Real x) {
  const hn::RebindToUnsigned<Doubles> words;
  auto third = hn::ShiftRight<2>(hn::BitCast(words, x.lanes));
  third = hn::Add(third, hn::ShiftRight<2>(third));
  third = hn::Add(third, hn::ShiftRight<4>(third));
  third = hn::Add(third, hn::ShiftRight<8>(third));
  third = hn::Add(third, hn::ShiftRight<16>(third));
  return hn::BitCast(Doubles(), hn::Sub(hn::Set(words, std::uint64_t{TSUNAMI_CBRT_SEED} << 32), third));
}

#include "kernels/tsunami/equations-inl.h"

HWY_INLINE Real load(const double* at) { return hn::LoadU(Doubles(), at); }
HWY_INLINE void store(Real value, double* at) { hn::StoreU(value.lanes, Doubles(), at); }

HWY_INLINE TsunamiWater load(const ::TsunamiWater* records) {
  TsunamiWater water;
  hn::LoadInterleaved4(Doubles(), &records->stage, water.stage.lanes, water.depth.lanes, water.u.lanes,
                       water.v.lanes);
  return water;
}

HWY_INLINE void store(const TsunamiWater& water, ::TsunamiWater* records) {
  hn::StoreInterleaved4(water.stage.lanes, water.depth.lanes, water.u.lanes, water.v.lanes, Doubles(),
                        &records->stage);
}

/// The triangles of a vector of slots: consecutive ones of the tile's own, or any of its rings'.
struct Owned {
  HWY_INLINE Real operator()(const double* plane) const { return load(plane + first); }
  Index first;
};

struct InRing {
  HWY_INLINE Real operator()(const double* plane) const {
    const auto indices = hn::LoadU(hn::Rebind<int, Doubles>(), triangles);
    return hn::GatherIndex(Doubles(), plane, hn::PromoteTo(hn::RebindToSigned<Doubles>(), indices));
  }
  const int* triangles;
};

/// The padding of the mesh's last tile computes nonsense, which stays in the planes' padding.
class Sweep {
 public:
  Sweep(const Job& job, const Pass& pass, const Tiling& tiling, const Tile& tile, Workspace& workspace)
      : job_(job),
        pass_(pass),
        tile_(tile),
        pitch_(job.pitch()),
        rings_(tiling.rings.data() + tile.rings_start),
        links_(tiling.links.data() + tile.links_start),
        workspace_(workspace) {}

  HWY_INLINE void apply_rates() const {
    for (int slot = 0; slot < tile_.inner_ring; slot += kLanes) {
      const TsunamiUpdate update = apply_rates(Owned{tile_.first + slot}, slot);
      store_state(update.state, job_.state(pass_.to), slot);
      if (HWY_UNLIKELY(!hn::AllFalse(Doubles(), update.added > 0.0))) tally(update.added, slot);
    }
    for (int slot = tile_.inner_ring; slot < tile_.slots; slot += kLanes) apply_rates(in_ring(slot), slot);
  }

  HWY_INLINE void reconstruct() const {
    for (int strip = 0; strip < tile_.outer_ring; strip += kStrip) {
      const int end = std::min(tile_.outer_ring, strip + kStrip);
      for (int slot = strip; slot < end; ++slot) {
        const Links links = links_[slot];
        for (int i = 0; i < 3; ++i) workspace_.fetched[i][slot - strip] = workspace_.centres[links.slot(i)];
      }
      for (int slot = strip; slot < end; slot += kLanes) reconstruct(slot, fetched(slot - strip));
    }
  }

  /// Returns the greatest urgency.
  [[nodiscard]] HWY_INLINE double find_rates() const {
    Real urgency = 0.0;
    for (int strip = 0; strip < tile_.owned; strip += kStrip) {
      const int end = std::min(tile_.inner_ring, strip + kStrip);
      for (int slot = strip; slot < end; ++slot) fetch_outside(slot, slot - strip);
      for (int slot = strip; slot < end; slot += kLanes) {
        const Owned of{tile_.first + slot};
        const auto& edges = workspace_.edges;
        const double* const normals = job_.geometry(TSUNAMI_NORMALS);
        const TsunamiChange change = tsunami_change(
            load(&workspace_.centres[slot]),
            {{load(&edges[0][slot]), load(&edges[1][slot]), load(&edges[2][slot])}}, fetched(slot - strip),
            tsunami_normals(of(normals), of(normals + pitch_), of(normals + 2 * pitch_),
                            of(normals + 3 * pitch_)),
            of(job_.geometry(TSUNAMI_URGENCY_SCALE)));
        store_state(change.rate, job_.rate(pass_.rates ^ 1), slot);
        const Mask exists = hn::FirstN(Doubles(), std::clamp(tile_.owned - slot, 0, kLanes));
        urgency = tsunami_max(urgency, tsunami_where(exists, change.urgency, 0.0));
      }
    }
    return hn::GetLane(hn::MaxOfLanes(Doubles(), urgency.lanes));
  }

 private:
  [[nodiscard]] HWY_INLINE InRing in_ring(int slot) const { return {rings_ + (slot - tile_.inner_ring)}; }

  HWY_INLINE TsunamiState load_state(auto of, const double* planes) const {
    return {of(planes), of(planes + pitch_), of(planes + 2 * pitch_)};
  }

  HWY_INLINE void store_state(const TsunamiState& state, double* planes, int slot) const {
    store(state.stage, planes + tile_.first + slot);
    store(state.x_momentum, planes + pitch_ + tile_.first + slot);
    store(state.y_momentum, planes + 2 * pitch_ + tile_.first + slot);
  }

  HWY_INLINE TsunamiWeights load_weights(auto of) const {
    const double* const planes = job_.geometry(TSUNAMI_WEIGHTS);
    return {of(planes), of(planes + pitch_), of(planes + 2 * pitch_), of(planes + 3 * pitch_)};
  }

  [[nodiscard]] HWY_INLINE TsunamiTrio fetched(int at) const {
    return {{load(&workspace_.fetched[0][at]), load(&workspace_.fetched[1][at]),
             load(&workspace_.fetched[2][at])}};
  }

  HWY_INLINE TsunamiUpdate apply_rates(auto of, int slot) const {
    const Real bed = of(job_.geometry(TSUNAMI_BED));
    TsunamiUpdate update =
        tsunami_update(load_state(of, job_.state(pass_.from)), load_state(of, job_.rate(pass_.rates)), bed,
                       pass_.clock.dt, job_.drag, job_.scheme.dry_depth);
    if (pass_.averages)
      update.state = tsunami_average(update.state, load_state(of, job_.state(pass_.step_start)));
    store(tsunami_water(update.state, bed, job_.scheme.dry_depth), &workspace_.centres[slot]);
    return update;
  }

  HWY_INLINE void tally(Real added, int slot) const {
    std::array<double, kLanes> depths;
    store(added, depths.data());
    for (int lane = 0; lane < std::min(kLanes, tile_.owned - slot); ++lane) {
      job_.start.added[tile_.first + slot + lane] += job_.scheme.share() * depths[lane];
    }
  }

  HWY_INLINE void reconstruct(int slot, const TsunamiTrio& around) const {
    const hn::RebindToUnsigned<Doubles> words;
    const auto links = hn::BitCast(words, hn::LoadU(hn::RebindToUnsigned<Doubles>(),
                                                    reinterpret_cast<const std::uint64_t*>(links_ + slot)));
    Real wettest = 0.0;
    for (int i = 0; i < 3; ++i) {
      const auto is_boundary = hn::TestBit(links, hn::Set(words, std::uint64_t{Links::kBoundary} << 16 * i));
      wettest = tsunami_max(wettest,
                            tsunami_where(hn::RebindMask(Doubles(), is_boundary), 0.0, around.at[i].depth));
    }
    const double dry_depth = job_.scheme.dry_depth;
    TsunamiWater own = load(&workspace_.centres[slot]);
    own.u = tsunami_protect(own.u, own.depth, wettest, dry_depth);
    own.v = tsunami_protect(own.v, own.depth, wettest, dry_depth);
    const bool is_owned = slot < tile_.inner_ring;
    for (int plane = 1; is_owned && plane < 3; ++plane) {
      double* const momentum = job_.state(pass_.to) + plane * pitch_ + tile_.first + slot;
      store(tsunami_protect(load(momentum), own.depth, wettest, dry_depth), momentum);
    }
    const TsunamiWeights weights =
        is_owned ? load_weights(Owned{tile_.first + slot}) : load_weights(in_ring(slot));
    const TsunamiTrio edges = tsunami_reconstruct(own, around, weights, job_.scheme.beta, dry_depth);
    for (int i = 0; i < 3; ++i) store(edges.at[i], &workspace_.edges[i][slot]);
  }

  HWY_INLINE void fetch_outside(int slot, int at) const {
    const Links links = links_[slot];
    for (int i = 0; i < 3; ++i) workspace_.fetched[i][at] = workspace_.edges[links.edge(i)][links.slot(i)];
    if (HWY_LIKELY(!links.has_boundary())) return;
    const ::TsunamiNormals normals = tsunami_load_normals(job_.geometry(0) + tile_.first + slot, pitch_);
    for (int i = 0; i < 3; ++i) {
      ::TsunamiWater& water = workspace_.fetched[i][at];
      if (links.is_boundary(i))
        water = tsunami_outside(water, normals.of[i], links.is_inlet(i), pass_.inlet_stage);
    }
  }

  // Copies, which the compiler then knows that no store changes.
  Job job_;
  Pass pass_;
  Tile tile_;
  Index pitch_;
  const int* rings_;
  const Links* links_;
  Workspace& workspace_;
};

HWY_FLATTEN double sweep(const Job& job, const Pass& pass, const Tiling& tiling, const Tile& tile,
                         Workspace& workspace) {
  const Sweep sweep(job, pass, tiling, tile, workspace);
  sweep.apply_rates();
  sweep.reconstruct();
  return pass.needs_rates() ? sweep.find_rates() : 0;
}

}  // namespace
}  // namespace warpmark::tsunami::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::tsunami {
namespace {

HWY_EXPORT(sweep);

/// Below this share a thread would spend longer at the barrier than on its triangles.
constexpr int kLeastPerThread = 400;

/// Equal tiles, as many for each thread.
Tiling cut_for(int threads, std::span<const int> across) {
  constexpr int kUsualOwned = 1200;
  const auto triangles = static_cast<int>(across.size() / 3);
  const int tiles = round_up(divide_up(triangles, kUsualOwned), threads);
  return cut_into_tiles(across, {round_up(divide_up(triangles, tiles), kSlotGroup), kReconstructed, kSlots});
}

}  // namespace

void cpu(const Model& model, Context& context) {
  const int threads =
      std::clamp(static_cast<int>(model.triangles) / kLeastPerThread, 1, omp_get_max_threads());
  const auto& tiling = context.once<Tiling>([&] { return cut_for(threads, context[model.arrays.across]); });
  const Job job = make_job(model, context);

  struct alignas(64) Member {
    Workspace workspace;
    /// Of even and odd passes, so that one barrier will do.
    std::array<double, 2> urgencies;
  };
  const auto team = std::make_unique_for_overwrite<Member[]>(threads);
  Pass next = Pass::first(job);
  bool is_started = false;
  while (!next.is_over) {
    const Pass first = next;
#pragma omp parallel num_threads(threads)
    {
      const int member = omp_get_thread_num();
      const int members = omp_get_num_threads();
      if (!is_started) {
#pragma omp for schedule(static)
        for (Index triangle = 0; triangle < job.triangles(); ++triangle) job.start_triangle(triangle);
      }
      Pass pass = first;
      do {
        double urgency = 0;
#pragma omp for schedule(static) nowait
        for (const Tile& tile : tiling.tiles) {
          urgency =
              std::max(urgency, HWY_DYNAMIC_DISPATCH(sweep)(job, pass, tiling, tile, team[member].workspace));
        }
        team[member].urgencies[pass.rates] = urgency;
#pragma omp barrier
        for (int other = 0; other < members; ++other)
          urgency = std::max(urgency, team[other].urgencies[pass.rates]);
        const TsunamiRecordArguments due = pass.finish(job, urgency);
        record(job, pass, due, member, members);
      } while (!pass.is_over && !context.is_watched());
      if (member == 0) next = pass;
    }
    is_started = true;
    if (context.is_watched()) announce(model, context, first, next);
  }
  context[model.arrays.clock][0] = next.clock;
}

}  // namespace warpmark::tsunami
#endif
