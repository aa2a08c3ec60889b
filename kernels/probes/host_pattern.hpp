// Writes and checks the trials' pattern in host memory.
#pragma once

#include <omp.h>

#include <algorithm>

#include "kernels/probes/probes.hpp"
#include "kernels/runtime/host_arrays.hpp"

namespace warpmark::probes {

/// Small buffers wake no thread, which would spin beside the short trial that follows.
inline int threads_for(Bytes bytes) {
  constexpr std::size_t kBytesPerThread = std::size_t{4} << 20;
  return static_cast<int>(std::clamp<std::size_t>(bytes.size() / kBytesPerThread, 1, omp_get_max_threads()));
}

template <class Word>
void write_pattern(Bytes bytes, std::uint64_t salt) {
  const std::span<Word> words = elements_of<Word>(bytes);
#pragma omp parallel for simd schedule(static) num_threads(threads_for(bytes))
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = pattern<Word>(i, salt);
}

template <class Word>
std::uint64_t count_strays(Bytes bytes, std::uint64_t salt) {
  const std::span<const Word> words = elements_of<const Word>(bytes);
  std::uint64_t strays = 0;
#pragma omp parallel for simd schedule(static) reduction(+ : strays) num_threads(threads_for(bytes))
  for (std::size_t i = 0; i < words.size(); ++i) strays += words[i] != pattern<Word>(i, salt) ? 1 : 0;
  return strays;
}

}  // namespace warpmark::probes
