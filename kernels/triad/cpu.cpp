// Each thread takes one contiguous part. Arrays too large for the caches are written with streaming stores,
// which saves reading `a` only to overwrite it.
#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "kernels/triad/triad.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/triad/cpu.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmark::triad::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

void run_part(const Operands& operands, std::size_t first, std::size_t last, bool streaming) {
  const hn::ScalableTag<float> tag;
  const std::size_t lanes = hn::Lanes(tag);
  float* a = operands.a.data();
  const float* b = operands.b.data();
  const float* c = operands.c.data();
  const auto scale = hn::Set(tag, operands.scale);

  std::size_t i = first;
  for (; i < last && reinterpret_cast<std::uintptr_t>(a + i) % (lanes * sizeof(float)) != 0; ++i) {
    a[i] = element(b[i], c[i], operands.scale);
  }
  for (; i + lanes <= last; i += lanes) {
    const auto sum = hn::MulAdd(scale, hn::LoadU(tag, c + i), hn::LoadU(tag, b + i));
    streaming ? hn::Stream(sum, tag, a + i) : hn::Store(sum, tag, a + i);
  }
  for (; i < last; ++i) a[i] = element(b[i], c[i], operands.scale);
  if (streaming) hwy::FlushStream();
}

}  // namespace
}  // namespace warpmark::triad::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::triad {

HWY_EXPORT(run_part);

void cpu(const Operands& operands) {
  constexpr std::size_t kLeastForThreads = 1 << 15;
  constexpr std::size_t kCacheLine = 16;
  // A virtual machine reports a cache that it shares with its neighbours, so the figure is capped.
  static const auto cache_bytes =
      static_cast<std::size_t>(std::clamp(sysconf(_SC_LEVEL3_CACHE_SIZE), 8L << 20, 64L << 20));
  const std::size_t n = operands.a.size();
  const bool streaming = 3 * operands.a.size_bytes() > cache_bytes;
#pragma omp parallel if (n >= kLeastForThreads)
  {
    const std::size_t part = round_up(divide_up<std::size_t>(n, omp_get_num_threads()), kCacheLine);
    const std::size_t first = std::min(n, part * omp_get_thread_num());
    HWY_DYNAMIC_DISPATCH(run_part)(operands, first, std::min(n, first + part), streaming);
  }
}

}  // namespace warpmark::triad
#endif
