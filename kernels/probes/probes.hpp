// Trials that measure one limit of a machine each. A trial owns its memory, and proves that it did its work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "kernels/runtime/portability.hpp"

namespace warpmark::probes {

class Trial {
 public:
  Trial() = default;
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  virtual ~Trial() = default;

  /// Spoils what the last run left, so that a run that does nothing has errors.
  virtual void prepare() = 0;
  /// The part that is timed. It returns when the work is complete.
  virtual void run() = 0;
  /// Words, sums or counters that are not what the run should have made them.
  virtual std::uint64_t count_errors() = 0;
};

using TrialPointer = std::unique_ptr<Trial>;

/// The data of every trial: as busy as random bits, and known at any position.
template <class Word>
WARPMARK_SHARED Word pattern(std::uint64_t position, std::uint64_t salt) {
  return static_cast<Word>((position + salt) * 0x9e3779b97f4a7c15);
}

/// Of the first `words` 64-bit words of the pattern, an even number.
inline std::uint64_t pattern_sum(std::uint64_t words, std::uint64_t salt) {
  return pattern<std::uint64_t>(words / 2 * (words - 1), words * salt);
}

struct Sweep {
  /// A multiple of `kSweepGrain`.
  std::size_t bytes = 0;
  std::size_t passes = 1;
  std::uint64_t salt = 0;
};
inline constexpr std::size_t kSweepGrain = std::size_t{64} << 10;

TrialPointer host_read(const Sweep& sweep);
TrialPointer host_copy(const Sweep& sweep);
TrialPointer device_read(const Sweep& sweep);
TrialPointer device_copy(const Sweep& sweep);
/// Reads as many bytes in all, from a part that fits this card's L2.
TrialPointer device_cache_read(const Sweep& sweep);

/// The first three count a multiply-add, or on a CPU an integer add and a minimum, as two operations; the
/// last counts pixels.
enum class Arithmetic : std::uint8_t { fp32, fp64, int32, byte_sad };
/// `operations` is a multiple of this.
inline constexpr std::uint64_t kArithmeticGrain = std::uint64_t{3} << 22;

TrialPointer host_arithmetic(Arithmetic arithmetic, std::uint64_t operations);
TrialPointer device_arithmetic(Arithmetic arithmetic, std::uint64_t operations);
/// Launches a one-thread kernel and waits for it.
TrialPointer launch_and_wait();

enum class Gemm : std::uint8_t { fp64, fp32, tf32, bf16 };
/// Up to here every sum of products is exact in single precision, so that the check needs no tolerance.
inline constexpr int kLargestGemm = 16384;

TrialPointer cublas_gemm(Gemm precision, int side, std::uint64_t salt);
TrialPointer cufft_batch(int length, int rows, std::uint64_t salt);

enum class HostMemory : std::uint8_t { pageable, pinned, zero_copy, managed };
enum class Direction : std::uint8_t { h2d, d2h, both };

/// Moves `bytes`, a multiple of 4, in each direction named.
TrialPointer link_transfer(HostMemory memory, Direction direction, std::size_t bytes, std::uint64_t salt);

enum class Locking : std::uint8_t { allocate, register_existing };
TrialPointer page_locking(Locking locking, std::size_t bytes);
/// The device and the host take turns to write to every page of managed memory.
TrialPointer page_bouncing(std::size_t bytes, unsigned round_trips);

/// Each thread increments a counter of its own, `spacing` bytes from the next thread's.
TrialPointer false_sharing(std::size_t spacing, std::uint64_t increments);

/// Through a nameless file in `folder`. A write includes flushing it, and a read starts with it out of the
/// page cache.
TrialPointer storage_write(const std::string& folder, std::size_t bytes, std::uint64_t salt);
TrialPointer storage_read(const std::string& folder, std::size_t bytes, std::uint64_t salt);

}  // namespace warpmark::probes
