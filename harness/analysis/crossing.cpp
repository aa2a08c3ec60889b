#include "harness/analysis/crossing.hpp"

#include <cmath>

namespace warpmark {
namespace {

/// How much later than the CPU the GPU finishes.
double lag(const SizePoint& point, Call call) {
  return call == Call::steady ? point.total - point.cpu : point.first_call - point.cpu_first_call;
}

}  // namespace

std::optional<std::size_t> find_crossing(std::span<const SizePoint> points, Call call) {
  std::size_t first = points.size();
  while (first > 0 && lag(points[first - 1], call) < 0) --first;
  return first < points.size() ? std::optional(first) : std::nullopt;
}

std::optional<double> largest_win(const Json& search, std::string_view call) {
  std::optional<double> largest;
  for (const Json& point : member(search, "points")) {
    const Json& gpu = member(point, call == "steady" ? "total" : "first_call");
    const Json& cpu = member(point, call == "steady" ? "cpu" : "cpu_first_call");
    if (gpu.is_number() && gpu < cpu && member(point, "bytes").is_number())
      largest = point["bytes"].get<double>();
  }
  return largest;
}

std::optional<std::int64_t> repaying_uses(const SizePoint& point, Call call) {
  if (lag(point, call) < 0) return 1;
  const double gain = point.cpu - point.compute;
  if (gain <= 0) return std::nullopt;
  // The first use leaves the GPU behind by the lag, and each further one wins back the gain.
  return 2 + static_cast<std::int64_t>(std::floor(lag(point, call) / gain));
}

}  // namespace warpmark
