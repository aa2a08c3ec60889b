// A finished run's mesh and frames, by the triangles' order of computation.
#pragma once

#include <array>
#include <numeric>
#include <span>

#include "kernels/tsunami/tsunami.hpp"

namespace warpmark::tsunami {

class Solution {
 public:
  /// `inputs` may be the same as `results`.
  Solution(const Model& model, const HostArrays& inputs, const HostArrays& results)
      : clock(results[model.arrays.clock][0]),
        numbers(inputs[model.arrays.numbers]),
        bed(inputs[model.arrays.bed]),
        added(results[model.arrays.added]),
        series(results[model.arrays.series]),
        peaks(results[model.arrays.peaks]),
        last_frame(model.schedule.frames),
        vertices_(inputs[model.arrays.vertices]),
        corners_(inputs[model.arrays.corners]),
        first_stage_(inputs[model.arrays.first_stage]),
        frames_(results[model.arrays.frames]) {}

  [[nodiscard]] std::size_t triangles() const { return bed.size(); }

  /// Frame 0 is the start.
  [[nodiscard]] TsunamiState state(int frame, std::size_t triangle) const {
    if (frame == 0) return {first_stage_[triangle], 0, 0};
    return tsunami_load_state(&frames_[3 * triangles() * (frame - 1) + numbers[triangle]],
                              static_cast<Index>(triangles()));
  }
  [[nodiscard]] double depth(int frame, std::size_t triangle) const {
    return state(frame, triangle).stage - bed[triangle];
  }

  [[nodiscard]] TsunamiOffset corner(std::size_t triangle, int i) const {
    const std::size_t vertex = corners_[3 * triangle + i];
    return {vertices_[2 * vertex], vertices_[2 * vertex + 1]};
  }
  [[nodiscard]] TsunamiOffset centroid(std::size_t t) const {
    return {(corner(t, 0).x + corner(t, 1).x + corner(t, 2).x) / 3,
            (corner(t, 0).y + corner(t, 1).y + corner(t, 2).y) / 3};
  }

  /// The sum of `value(triangle)` times the triangle's area, the same on any number of threads.
  [[nodiscard]] double integral(auto value) const {
    constexpr std::size_t kParts = 64;
    std::array<long double, kParts> sums{};
#pragma omp parallel for schedule(static) if (triangles() > 1 << 16)
    for (std::size_t part = 0; part < kParts; ++part) {
      long double sum = 0;
      for (std::size_t t = triangles() * part / kParts; t < triangles() * (part + 1) / kParts; ++t)
        sum += area(t) * value(t);
      sums[part] = sum;
    }
    return static_cast<double>(std::accumulate(sums.begin(), sums.end(), 0.0L));
  }
  [[nodiscard]] double volume(int frame) const {
    return integral([&](std::size_t t) { return depth(frame, t); });
  }
  [[nodiscard]] double added_volume() const {
    return integral([&](std::size_t t) { return added[t]; });
  }

  Clock clock;
  std::span<const int> numbers;
  std::span<const double> bed, added, series, peaks;
  int last_frame;

 private:
  [[nodiscard]] double area(std::size_t t) const {
    const TsunamiOffset a = corner(t, 0);
    return ((corner(t, 1).x - a.x) * (corner(t, 2).y - a.y) -
            (corner(t, 1).y - a.y) * (corner(t, 2).x - a.x)) /
           2;
  }

  std::span<const double> vertices_;
  std::span<const int> corners_;
  std::span<const double> first_stage_, frames_;
};

}  // namespace warpmark::tsunami
