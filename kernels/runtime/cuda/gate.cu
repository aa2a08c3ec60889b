#include "kernels/runtime/cuda/gate.hpp"

namespace warpmark::gpu {
namespace {

__global__ void hold_stream(volatile Gate::Signals* signals, unsigned ticket) {
  constexpr long long kPatienceCycles = 10'000'000;
  const long long start = clock64();
  while (signals->opened < ticket) {
    if (clock64() - start > kPatienceCycles) {
      signals->expired = ticket;
      return;
    }
  }
}

}  // namespace

void Gate::close(cudaStream_t stream) {
  hold_stream<<<1, 1, 0, stream>>>(signals_, ++ticket_);
  check_launch();
}

}  // namespace warpmark::gpu
