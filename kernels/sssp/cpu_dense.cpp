// Each round relaxes the rows of the due vertices inside a `Window`, with the columns shared among threads.
// Rounds grow for as long as few rows have to be read again, and shrink towards Dijkstra's order otherwise.
#include <omp.h>

#include <algorithm>
#include <span>
#include <vector>

#include "kernels/runtime/stopwatch.hpp"
#include "kernels/sssp/contention.hpp"
#include "kernels/sssp/window.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sssp/cpu_dense.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#ifndef WARPMARK_SSSP_DENSE_ROUND
#define WARPMARK_SSSP_DENSE_ROUND
namespace warpmark::sssp {
namespace {

template <class Weight>
struct Row {
  const Weight* arcs;
  Weight distance;
  Vertex vertex;
};

/// Both arrays are as long as a padded row.
template <class Weight>
struct Round {
  Weight* best;
  /// A vertex's distance if it is due, and otherwise `kNoPath`.
  Weight* due;
  std::vector<Row<Weight>> rows{};
};

}  // namespace
}  // namespace warpmark::sssp
#endif

HWY_BEFORE_NAMESPACE();
namespace warpmark::sssp::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

/// Several rows at once keep several streams coming from memory, and share the loads of `best`.
template <std::size_t Count, class Weight>
void relax_rows(const Round<Weight>& round, std::size_t first_row, std::size_t first, std::size_t last) {
  constexpr std::size_t kAhead = 512 / sizeof(Weight);
  const hn::CappedTag<Weight, 16> tag;
  Row<Weight> rows[Count];
  const Weight* following[Count];
  for (std::size_t i = 0; i < Count; ++i) {
    rows[i] = round.rows[first_row + i];
    following[i] = round.rows[std::min(first_row + Count + i, round.rows.size() - 1)].arcs;
  }
  for (std::size_t v = first; v < last; v += hn::Lanes(tag)) {
    const auto before = hn::Load(tag, round.best + v);
    auto best = before;
    for (std::size_t i = 0; i < Count; ++i) {
      __builtin_prefetch(v + kAhead < last ? rows[i].arcs + v + kAhead
                                           : following[i] + first + (v + kAhead - last));
      best = hn::Min(best, hn::Add(hn::Set(tag, rows[i].distance), hn::LoadU(tag, rows[i].arcs + v)));
    }
    hn::Store(best, tag, round.best + v);
    hn::Store(hn::IfThenElse(hn::Lt(best, before), best, hn::Load(tag, round.due + v)), tag, round.due + v);
  }
}

/// Returns the least distance that is due in these columns.
template <class Weight>
Weight relax_strip(const Round<Weight>& round, std::size_t first, std::size_t last) {
  constexpr std::size_t kTogether = 4;
  std::size_t row = 0;
  for (; row + kTogether <= round.rows.size(); row += kTogether)
    relax_rows<kTogether>(round, row, first, last);
  for (; row < round.rows.size(); ++row) relax_rows<1>(round, row, first, last);
  const hn::CappedTag<Weight, 16> tag;
  auto nearest = hn::Set(tag, kNoPath<Weight>);
  for (std::size_t v = first; v < last; v += hn::Lanes(tag))
    nearest = hn::Min(nearest, hn::Load(tag, round.due + v));
  return hn::GetLane(hn::MinOfLanes(tag, nearest));
}

template <class Weight>
void choose_rows(Round<Weight>& round, const Dense<Weight>& graph, Weight limit) {
  const hn::CappedTag<Weight, 16> tag;
  const std::size_t lanes = hn::Lanes(tag);
  round.rows.clear();
  for (std::size_t first = 0; first < static_cast<std::size_t>(graph.vertices); first += lanes) {
    if (hn::AllTrue(tag, hn::Gt(hn::Load(tag, round.due + first), hn::Set(tag, limit)))) continue;
    for (std::size_t v = first; v < first + lanes; ++v) {
      if (round.due[v] > limit || round.due[v] == kNoPath<Weight>) continue;
      round.rows.push_back({graph.row(static_cast<Vertex>(v)), round.due[v], static_cast<Vertex>(v)});
    }
  }
}

// Highway dispatches only to plain functions.
std::int32_t relax_whole(const Round<std::int32_t>& round, std::size_t first, std::size_t last) {
  return relax_strip(round, first, last);
}
double relax_real(const Round<double>& round, std::size_t first, std::size_t last) {
  return relax_strip(round, first, last);
}
void choose_whole(Round<std::int32_t>& round, const Dense<std::int32_t>& graph, std::int32_t limit) {
  choose_rows(round, graph, limit);
}
void choose_real(Round<double>& round, const Dense<double>& graph, double limit) {
  choose_rows(round, graph, limit);
}

}  // namespace
}  // namespace warpmark::sssp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::sssp {
namespace {

HWY_EXPORT(relax_whole);
HWY_EXPORT(relax_real);
HWY_EXPORT(choose_whole);
HWY_EXPORT(choose_real);

/// Keeps the nearest `most` of the rows inside the window.
template <class Weight>
void choose(Round<Weight>& round, const Dense<Weight>& graph, Weight limit, std::size_t most) {
  if constexpr (std::is_integral_v<Weight>) {
    HWY_DYNAMIC_DISPATCH(choose_whole)(round, graph, limit);
  } else {
    HWY_DYNAMIC_DISPATCH(choose_real)(round, graph, limit);
  }
  if (round.rows.size() > most) {
    std::ranges::nth_element(round.rows, round.rows.begin() + most, {}, &Row<Weight>::distance);
    round.rows.resize(most);
  }
  for (const Row<Weight>& row : round.rows) round.due[row.vertex] = kNoPath<Weight>;
}

template <class Weight>
Weight relax(const Round<Weight>& round, std::size_t stride, Contention& contention) {
  constexpr std::size_t kLeastBytesForThreads = std::size_t{1} << 18;
  constexpr double kMostSecondsPerByte = 0.25e-9;
  const std::size_t bytes = round.rows.size() * stride * sizeof(Weight);
  const bool shared = bytes >= kLeastBytesForThreads && !contention.is_severe();
  const Stopwatch clock;
  Weight nearest = kNoPath<Weight>;
#pragma omp parallel reduction(min : nearest) if (shared)
  {
    const auto edge = [&](std::size_t thread) { return stride / 16 * thread / omp_get_num_threads() * 16; };
    const std::size_t first = edge(omp_get_thread_num());
    const std::size_t last = edge(omp_get_thread_num() + 1);
    if constexpr (std::is_integral_v<Weight>) {
      nearest = HWY_DYNAMIC_DISPATCH(relax_whole)(round, first, last);
    } else {
      nearest = HWY_DYNAMIC_DISPATCH(relax_real)(round, first, last);
    }
  }
  contention.note(clock.seconds(), kMostSecondsPerByte * static_cast<double>(bytes));
  return nearest;
}

}  // namespace

template <class Weight>
void cpu(const Dense<Weight>& graph, Weight* distance, std::byte* scratch) {
  constexpr float kMostRows = 256;
  constexpr std::size_t kRowsPerRepeat = 12;
  const std::size_t stride = dijkstra::row_stride(graph.vertices);
  auto* const memory = reinterpret_cast<Weight*>(scratch);
  std::fill_n(memory, 2 * stride, kNoPath<Weight>);
  Round<Weight> round{memory, memory + stride};
  round.best[graph.source] = round.due[graph.source] = 0;

  Window<Weight> window;
  Contention contention;
  for (float wanted = 2;;) {
    choose(round, graph, distance_of<Weight>(window.limit()), static_cast<std::size_t>(2 * wanted));
    const Weight nearest = relax(round, stride, contention);
    if (nearest == kNoPath<Weight>) break;
    const std::size_t repeats = std::ranges::count_if(
        round.rows, [&](const Row<Weight>& row) { return round.due[row.vertex] != kNoPath<Weight>; });
    const auto rows = static_cast<float>(round.rows.size());
    wanted =
        std::clamp(repeats * kRowsPerRepeat > round.rows.size() ? rows / 2 : std::max(wanted, rows * 1.25F),
                   1.0F, kMostRows);
    const Weight farthest = std::ranges::max(round.rows, {}, &Row<Weight>::distance).distance;
    window.advance(label_of(nearest), label_of(farthest), rows / wanted);
  }
  std::copy_n(round.best, graph.vertices, distance);
}

template void cpu(const Dense<std::int32_t>&, std::int32_t*, std::byte*);
template void cpu(const Dense<double>&, double*, std::byte*);

}  // namespace warpmark::sssp
#endif
