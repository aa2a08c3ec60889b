// Runs bodies on the CPU. Each thread takes one contiguous stretch of the elements, as it does of new pages.
#include <omp.h>

#include <algorithm>
#include <limits>

#include "kernels/runtime/launchers/launchers.hpp"
#include "kernels/runtime/launchers/table.hpp"

namespace warpmark {
namespace {

/// Does columns `first` up to `last` of one row, and returns their least value if the body has one.
using Stretch = double(const void* arguments, Index first, Index last, Index row);
using HostEntry = Entry<Stretch*>;

template <class Arguments, auto body>
double run_stretch(const void* bytes, Index first, Index last, Index row) {
  const Arguments arguments = *static_cast<const Arguments*>(bytes);
  double least = std::numeric_limits<double>::infinity();  // NOLINT(misc-const-correctness)
  for (Index column = first; column < last; ++column) {
    if constexpr (std::is_void_v<decltype(body(arguments, column, row))>) {
      body(arguments, column, row);
    } else {
      least = std::min(least, body(arguments, column, row));
    }
  }
  return least;
}

class HostLoops final : public Loops {
  void launch(std::string_view body, const void* arguments, std::size_t bytes, LoopExtent extent) override {
    minimise(body, arguments, bytes, extent);
  }

  double minimise(std::string_view body, const void* arguments, std::size_t /*bytes*/,
                  LoopExtent extent) override {
    constexpr Index kLeastForThreads = 2048;
    Stretch* stretch = HostEntry::named(body);
    const Index count = extent.columns * extent.rows;
    double least = std::numeric_limits<double>::infinity();
#pragma omp parallel reduction(min : least) if (count >= kLeastForThreads)
    {
      const auto share = divide_up<Index>(count, omp_get_num_threads());
      const Index end = std::min(count, share * (omp_get_thread_num() + 1));
      for (Index at = share * omp_get_thread_num(); at < end;) {
        const Index first = at % extent.columns;
        const Index last = std::min(extent.columns, first + end - at);
        least = std::min(least, stretch(arguments, first, last, at / extent.columns));
        at += last - first;
      }
    }
    return least;
  }
};

}  // namespace

Loops& host_loops() {
  static HostLoops loops;
  return loops;
}

}  // namespace warpmark

#define WARPMARK_LOOP(body, Arguments) \
  static const warpmark::HostEntry body##_entry(#body, warpmark::run_stretch<Arguments, body>);
#define WARPMARK_MINIMUM WARPMARK_LOOP
#include "all_bodies.h"
