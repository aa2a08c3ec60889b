#include <omp.h>

#include <atomic>

#include "kernels/probes/probes.hpp"
#include "kernels/runtime/host_arrays.hpp"

namespace warpmark::probes {
namespace {

class FalseSharing final : public Trial {
 public:
  FalseSharing(std::size_t spacing, std::uint64_t increments)
      : spacing_(spacing), increments_(increments), counters_(allocate_pageable(spacing * kMostThreads)) {}

  void prepare() override { std::ranges::fill(counters_.bytes, std::byte{0}); }

  void run() override {
    threads_ = std::min(omp_get_max_threads(), kMostThreads);
#pragma omp parallel for schedule(static, 1) num_threads(threads_)
    for (int thread = 0; thread < threads_; ++thread) {
      const std::atomic_ref<std::uint64_t> own(counter(thread));
      for (std::uint64_t i = 0; i < increments_; ++i) own.fetch_add(1, std::memory_order_relaxed);
    }
  }

  std::uint64_t count_errors() override {
    std::uint64_t errors = 0;
    for (int thread = 0; thread < threads_; ++thread) errors += counter(thread) == increments_ ? 0 : 1;
    return errors;
  }

 private:
  static constexpr int kMostThreads = 1024;

  [[nodiscard]] std::uint64_t& counter(int thread) const {
    return elements_of<std::uint64_t>(counters_.bytes.subspan(thread * spacing_)).front();
  }

  std::size_t spacing_;
  std::uint64_t increments_;
  Buffer counters_;
  int threads_ = 1;
};

}  // namespace

TrialPointer false_sharing(std::size_t spacing, std::uint64_t increments) {
  return std::make_unique<FalseSharing>(spacing, increments);
}

}  // namespace warpmark::probes
