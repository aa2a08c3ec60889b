// From timings at several sizes to the size from which the GPU wins.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "harness/json.hpp"

namespace warpmark {

/// One GPU case and its baseline at one size. A first call also pays for setup, and for starting its side.
struct SizePoint {
  double bytes = 0;
  Json params;
  double cpu = 0;
  double total = 0;
  double compute = 0;
  double cpu_first_call = 0;
  double first_call = 0;
};
WARPMARK_JSON_FIELDS(SizePoint, bytes, params, cpu, total, compute, cpu_first_call, first_call)

enum class Call : std::uint8_t { steady, first };

/// The first of `points`, in order of size, from which the GPU wins at every size; empty if it loses the
/// last.
std::optional<std::size_t> find_crossing(std::span<const SizePoint> points, Call call);

/// The bytes of the largest size at which the GPU won, in a stored search. `call` is `steady` or
/// `first_call`.
std::optional<double> largest_win(const Json& search, std::string_view call);

/// The fewest uses of data that is sent once, and fetched once, at which the GPU wins; empty if none are
/// enough.
std::optional<std::int64_t> repaying_uses(const SizePoint& point, Call call);

/// Amdahl's law: a whole program's speedup, if `fraction` of its time gets `speedup`.
inline double program_speedup(double speedup, double fraction) {
  return 1 / (1 - fraction + fraction / speedup);
}

}  // namespace warpmark
