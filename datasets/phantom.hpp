// A synthetic perfusion scan, the same bit for bit on any machine and with any number of threads.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace warpmark::datasets {

enum class Contrast : std::uint8_t { concentration, ct, mr };

/// Each voxel has its own flow and transit time, and its own noise. The bolus arrives later and more
/// dispersed with distance along the first two axes. One voxel in 64 is an artery, and one in 1,024 has no
/// signal.
struct Phantom {
  std::uint64_t seed;
  /// The first axis varies fastest.
  std::array<std::size_t, 3> extent;
  int frames;
  Contrast contrast;

  /// Frames before the earliest bolus.
  static int baseline(int frames) { return (frames + 7) / 8; }

  /// Each writes curves with time last.
  void fill_tissue(std::span<float> curves) const;
  void fill_local_aifs(std::span<float> curves) const;
  void fill_global_aif(std::span<float> curve) const;
};

}  // namespace warpmark::datasets
