// Each thread owns a slice of the columns. In a round it relaxes its slice and finds its nearest vertex in
// one SIMD pass, then trades candidates with the other threads through mailboxes, which costs one cache miss
// where an OpenMP barrier and reduction cost several.
#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <thread>
#include <vector>

#include "kernels/dijkstra/dijkstra.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dijkstra/cpu.cpp"
#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmark::dijkstra::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

/// The first least of `count` ranks. `ranks(tag, i)` loads them, and may update them as it goes; `reread`
/// loads them again. Only the stretch that holds the minimum is read twice.
template <class Weight>
HWY_INLINE Candidate<Weight> first_least(std::size_t count, auto&& ranks, auto&& reread) {
  constexpr std::size_t kStretch = 512;
  const hn::CappedTag<Rank<Weight>, 16> tag;
  const hn::CappedTag<Rank<Weight>, 1> single;
  const std::size_t lanes = hn::Lanes(tag);
  auto least = std::bit_cast<Rank<Weight>>(kNoPath<Weight>);
  std::size_t where = count;

  const std::size_t whole = count / lanes * lanes;
  for (std::size_t first = 0; first < whole; first += kStretch) {
    const std::size_t last = std::min(whole, first + kStretch);
    const auto so_far = hn::Set(tag, least);
    auto lanes_least = so_far;
    for (std::size_t i = first; i < last; i += lanes) lanes_least = hn::Min(lanes_least, ranks(tag, i));
    if (hn::AllTrue(tag, hn::Eq(lanes_least, so_far))) continue;
    least = hn::GetLane(hn::MinOfLanes(tag, lanes_least));
    where = first;
  }
  for (; where < whole; where += lanes) {
    const auto lane = hn::FindFirstTrue(tag, hn::Eq(reread(tag, where), hn::Set(tag, least)));
    if (lane < 0) continue;
    where += lane;
    break;
  }
  for (std::size_t i = whole; i < count; ++i) {
    const Rank<Weight> rank = hn::GetLane(ranks(single, i));
    if (rank >= least) continue;
    least = rank;
    where = i;
  }
  if (where == count) return {};
  return {std::bit_cast<Weight>(least), static_cast<Vertex>(where)};
}

template <class Weight>
Candidate<Weight> relax_slice(Weight* tentative, const Weight* arcs, std::size_t count, Weight start) {
  const auto relaxed = [=](auto tag, std::size_t i) HWY_ATTR {
    const hn::Rebind<Weight, decltype(tag)> weights;
    const auto through = hn::Add(hn::Set(weights, start), hn::LoadU(weights, arcs + i));
    const auto distance = hn::Min(hn::Load(weights, tentative + i), through);
    hn::Store(distance, weights, tentative + i);
    return hn::BitCast(tag, distance);
  };
  const auto current = [=](auto tag, std::size_t i) HWY_ATTR {
    return hn::BitCast(tag, hn::Load(hn::Rebind<Weight, decltype(tag)>(), tentative + i));
  };
  return first_least<Weight>(count, relaxed, current);
}

template <class Weight>
Candidate<Weight> select_open(const Weight* distance, const Rank<Weight>* closed, std::size_t count) {
  const auto open = [=](auto tag, std::size_t i) HWY_ATTR {
    const hn::Rebind<Weight, decltype(tag)> weights;
    return hn::Or(hn::BitCast(tag, hn::LoadU(weights, distance + i)), hn::LoadU(tag, closed + i));
  };
  return first_least<Weight>(count, open, open);
}

// Highway dispatches plain functions only.
Candidate<std::int32_t> relax_integers(std::int32_t* tentative, const std::int32_t* arcs, std::size_t count,
                                       std::int32_t start) {
  return relax_slice(tentative, arcs, count, start);
}
Candidate<double> relax_reals(double* tentative, const double* arcs, std::size_t count, double start) {
  return relax_slice(tentative, arcs, count, start);
}
Candidate<std::int32_t> select_integer(const std::int32_t* distance, const std::uint32_t* closed,
                                       std::size_t count) {
  return select_open(distance, closed, count);
}
Candidate<double> select_real(const double* distance, const std::uint64_t* closed, std::size_t count) {
  return select_open(distance, closed, count);
}

}  // namespace
}  // namespace warpmark::dijkstra::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::dijkstra {

HWY_EXPORT(relax_integers);
HWY_EXPORT(relax_reals);
HWY_EXPORT(select_integer);
HWY_EXPORT(select_real);

namespace {

/// Two slots, because a thread can be one round ahead of a reader but never two.
template <class Weight>
class alignas(128) Mailbox {
 public:
  void post(Vertex round, Candidate<Weight> candidate) {
    slots_[round % 2] = candidate;
    posted_.store(round, std::memory_order_release);
  }

  [[nodiscard]] Candidate<Weight> await(Vertex round) const {
    // Yielding keeps a machine with fewer free cores than threads from stalling for a time slice each round.
    constexpr int kSpinsBeforeYield = 256;
    for (int spins = 0; posted_.load(std::memory_order_acquire) < round; ++spins) {
      spins < kSpinsBeforeYield ? hwy::Pause() : std::this_thread::yield();
    }
    return slots_[round % 2];
  }

 private:
  std::atomic<Vertex> posted_{-1};
  std::array<Candidate<Weight>, 2> slots_;
};

template <class Weight>
void settle_slice(const Graph<Weight>& graph, const Paths<Weight>& paths,
                  std::span<Mailbox<Weight>> mailboxes, std::size_t thread, Weight* tentative) {
  // Highway's pointer must not be kept: until the first call it is a stub that detects the processor.
  const auto relax_slice = [](auto... arguments) {
    if constexpr (std::is_integral_v<Weight>) {
      return HWY_DYNAMIC_DISPATCH(relax_integers)(arguments...);
    } else {
      return HWY_DYNAMIC_DISPATCH(relax_reals)(arguments...);
    }
  };
  const std::size_t stride = row_stride(graph.vertices);
  const std::size_t slice = row_stride(static_cast<Vertex>(divide_up(stride, mailboxes.size())));
  const auto first = static_cast<Vertex>(std::min(stride, slice * thread));
  const auto last = static_cast<Vertex>(std::min(stride, first + slice));
  std::fill(tentative + first, tentative + last, kNoPath<Weight>);

  Candidate<Weight> next{0, graph.source};
  for (Vertex round = 0; next.exists(); ++round) {
    if (thread == 0) paths.order[round] = next.vertex;
    if (next.vertex >= first && next.vertex < last) {
      paths.distance[next.vertex] = next.distance;
      tentative[next.vertex] = kSettled<Weight>;
    }
    Candidate<Weight> mine =
        relax_slice(tentative + first, graph.row(next.vertex) + first, last - first, next.distance);
    if (mine.exists()) mine.vertex += first;
    mailboxes[thread].post(round, mine);

    next = {};
    for (const Mailbox<Weight>& mailbox : mailboxes) hwy::Prefetch(&mailbox);
    for (const Mailbox<Weight>& mailbox : mailboxes) {
      const Candidate<Weight> theirs = mailbox.await(round);
      if (theirs.distance < next.distance) next = theirs;
    }
  }
}

}  // namespace

template <class Weight>
void cpu(const Graph<Weight>& graph, const Paths<Weight>& paths) {
  // A thinner slice takes less time than the exchange that it adds to.
  constexpr std::size_t kLeastSliceBytes = 4096;
  const std::size_t stride = row_stride(graph.vertices);
  const int threads =
      std::clamp(static_cast<int>(stride * sizeof(Weight) / kLeastSliceBytes), 1, omp_get_max_threads());
  std::fill_n(paths.distance, graph.vertices, kNoPath<Weight>);
  std::fill_n(paths.order, graph.vertices, kNoVertex);
  const auto tentative = hwy::AllocateAligned<Weight>(stride);
  std::vector<Mailbox<Weight>> mailboxes(threads);
#pragma omp parallel num_threads(threads)
  settle_slice(graph, paths, std::span(mailboxes).first(omp_get_num_threads()), omp_get_thread_num(),
               tentative.get());
}

template <class Weight>
Candidate<Weight> nearest_open(std::span<const Weight> distance, std::span<const Rank<Weight>> closed) {
  if constexpr (std::is_integral_v<Weight>) {
    return HWY_DYNAMIC_DISPATCH(select_integer)(distance.data(), closed.data(), distance.size());
  } else {
    return HWY_DYNAMIC_DISPATCH(select_real)(distance.data(), closed.data(), distance.size());
  }
}

template void cpu(const Graph<std::int32_t>&, const Paths<std::int32_t>&);
template void cpu(const Graph<double>&, const Paths<double>&);
template Candidate<std::int32_t> nearest_open(std::span<const std::int32_t>, std::span<const std::uint32_t>);
template Candidate<double> nearest_open(std::span<const double>, std::span<const std::uint64_t>);

}  // namespace warpmark::dijkstra
#endif
