// One 16-byte access per array and thread. Unaligned arrays and the last few elements go one at a time.
#include <cstdint>

#include "kernels/runtime/cuda/check.hpp"
#include "kernels/triad/triad.hpp"

namespace warpmark::triad {
namespace {

constexpr unsigned kThreads = 256;

__global__ void __launch_bounds__(kThreads)
    add_scaled(float* __restrict__ a, const float* __restrict__ b, const float* __restrict__ c, float scale,
               std::size_t quads, std::size_t n) {
  const std::size_t thread = std::size_t{blockIdx.x} * kThreads + threadIdx.x;
  if (thread < quads) {
    const float4 x = reinterpret_cast<const float4*>(b)[thread];
    const float4 y = reinterpret_cast<const float4*>(c)[thread];
    reinterpret_cast<float4*>(a)[thread] = {element(x.x, y.x, scale), element(x.y, y.y, scale),
                                            element(x.z, y.z, scale), element(x.w, y.w, scale)};
  } else if (const std::size_t i = thread + 3 * quads; i < n) {
    a[i] = element(b[i], c[i], scale);
  }
}

bool is_aligned(const float* array) { return reinterpret_cast<std::uintptr_t>(array) % sizeof(float4) == 0; }

}  // namespace

void cuda(const Operands& operands, Stream stream) {
  const auto& [a, b, c, scale] = operands;
  if (a.empty()) return;
  const bool aligned = is_aligned(a.data()) && is_aligned(b.data()) && is_aligned(c.data());
  const std::size_t quads = aligned ? a.size() / 4 : 0;
  const auto blocks = static_cast<unsigned>(divide_up<std::size_t>(a.size() - 3 * quads, kThreads));
  add_scaled<<<blocks, kThreads, 0, stream>>>(a.data(), b.data(), c.data(), scale, quads, a.size());
  gpu::check_launch();
}

}  // namespace warpmark::triad
