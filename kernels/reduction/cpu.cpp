// Threads share each pass's pieces. The compiler vectorises the loops for each of Highway's targets.
#include <omp.h>

#include <algorithm>

#include "kernels/reduction/passes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/reduction/cpu.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmark::reduction::HWY_NAMESPACE {
namespace {

/// Two cache lines, which is enough independent work for a core to keep up with its L2.
constexpr std::size_t kStepBytes = 128;
constexpr std::size_t kPrefetchBytes = 4096;

template <class Reduce, std::size_t kCount, class Value>
HWY_INLINE void absorb(Value* __restrict totals, const Value* __restrict values) {
#pragma omp simd
  for (std::size_t i = 0; i < kCount; ++i) totals[i] = Reduce{}(totals[i], values[i]);
}

template <class Reduce, std::size_t kCount, class Value>
HWY_INLINE Value halve(Value* totals) {
  if constexpr (kCount == 1) {
    return totals[0];
  } else {
    absorb<Reduce, kCount / 2>(totals, totals + kCount / 2);
    return halve<Reduce, kCount / 2>(totals);
  }
}

template <class Reduce, class Value = Reduce::Value>
void reduce_run(const void* from, std::size_t count, std::size_t /*pitch*/, std::size_t /*columns*/,
                void* to) {
  constexpr std::size_t kStep = kStepBytes / sizeof(Value);
  constexpr std::size_t kAhead = kPrefetchBytes / sizeof(Value);
  const auto* values = static_cast<const Value*>(from);
  Value total = Reduce::identity();
  if (count >= kStep) {
    alignas(kStepBytes) Value totals[kStep];
    std::ranges::fill(totals, total);
    for (; count >= kStep; count -= kStep, values += kStep) {
      hwy::Prefetch(values + kAhead);
      hwy::Prefetch(values + kAhead + kStep / 2);
      absorb<Reduce, kStep>(totals, values);
    }
    total = halve<Reduce, kStep>(totals);
  }
  for (; count > 0; --count) total = Reduce{}(total, *values++);
  *static_cast<Value*>(to) = total;
}

template <class Reduce, class Value = Reduce::Value>
void reduce_rows(const void* from, std::size_t count, std::size_t pitch, std::size_t columns, void* to) {
  constexpr std::size_t kStep = kStepBytes / 2 / sizeof(Value);
  const auto* values = static_cast<const Value*>(from);
  auto* const totals = static_cast<Value*>(to);
  const std::size_t ahead = divide_up(kPrefetchBytes / sizeof(Value), columns) * pitch;
  std::fill_n(totals, columns, Reduce::identity());
  for (; count > 0; --count, values += pitch) {
    std::size_t i = 0;
    for (; i + kStep <= columns; i += kStep) {
      hwy::Prefetch(values + i + ahead);
      absorb<Reduce, kStep>(totals + i, values + i);
    }
    for (; i < columns; ++i) totals[i] = Reduce{}(totals[i], values[i]);
  }
}

/// Does one thread's share of a pass. A task is a tile of a piece's columns, whose totals stay in L1.
void run_share(const Job& job, const Pass& pass) {
  constexpr std::size_t kTileBytes = 8192;
  void (*reduce)(const void*, std::size_t, std::size_t, std::size_t, void*) = nullptr;
  with_reducer(job, [&]<class Reduce>(Reduce) {
    reduce = pass.inner == 1 ? reduce_run<Reduce> : reduce_rows<Reduce>;
  });
  const std::size_t bytes = job.element_bytes();
  const std::size_t tile = kTileBytes / bytes;
  const std::size_t tiles = divide_up(pass.inner, tile);
  const std::size_t tasks = pass.outer * pass.pieces * tiles;
  const std::size_t first = tasks * omp_get_thread_num() / omp_get_num_threads();
  const std::size_t end = tasks * (omp_get_thread_num() + 1) / omp_get_num_threads();
  std::size_t piece = first / tiles;
  std::size_t column = first % tiles * tile;
  std::size_t start = piece % pass.pieces * pass.piece_length;
  std::size_t row = piece / pass.pieces * pass.length + start;
  for (std::size_t task = first; task < end; ++task) {
    const std::size_t count = std::min(pass.piece_length, pass.length - start);
    reduce(static_cast<const std::byte*>(pass.from) + (row * pass.inner + column) * bytes, count, pass.inner,
           std::min(tile, pass.inner - column),
           static_cast<std::byte*>(pass.to) + (piece * pass.inner + column) * bytes);
    column += tile;
    if (column < pass.inner) continue;
    column = 0;
    ++piece;
    row += count;
    start = start + count == pass.length ? 0 : start + count;
  }
}

}  // namespace
}  // namespace warpmark::reduction::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::reduction {

HWY_EXPORT(run_share);

void cpu(const Job& job) {
  constexpr std::size_t kLeastForThreads = 1 << 16;
  for (const Pass& pass : placed_passes(job)) {
#pragma omp parallel if (pass.results() * pass.length >= kLeastForThreads)
    HWY_DYNAMIC_DISPATCH(run_share)(job, pass);
  }
}

}  // namespace warpmark::reduction
#endif
