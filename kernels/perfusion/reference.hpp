// The reference a voxel at a time, and the check that rests on it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kernels/perfusion/arteries.hpp"

namespace warpmark::perfusion {

/// How near a decision must be for rounding to tip it. All zero gives the one exact answer.
struct Slack {
  /// A singular value's distance from the cut, as a share of the largest.
  double cut = 0;
  /// The oscillation index's relative distance from its target.
  double oscillation = 0;
};

struct Solution {
  Status status = Status::valid;
  double area_ratio = 0;
  /// What `area_ratio` would be if no concentrations cancelled.
  double absolute_area_ratio = 0;
  /// Every k that the slack admits; none for a masked voxel.
  std::vector<std::vector<double>> residues{};
};

using VoxelSolver = std::function<Solution(std::size_t voxel, const Slack& slack)>;

/// The solver may be called from several threads.
VoxelSolver reference_solver(const Scan& scan, const Aifs& aifs);

struct ConstMaps {
  const float* cbf;
  const float* cbv;
  const float* mtt;
  const float* tmax;
  const Status* status;
};

struct Judgement {
  double error = 0;
  /// Voxels that pass only because a decision was within rounding of a tie.
  std::size_t ties = 0;
  std::optional<std::string> fault{};
};

/// Judges the listed voxels by the reference, and stops soon after the first fault.
Judgement judge_voxels(const Scan& scan, const Aifs& aifs, const ConstMaps& got,
                       std::span<const std::size_t> voxels, double tolerance);

/// Whether the listed voxels have the reference's traits, to within one rounding.
bool traits_agree(const Scan& scan, const Traits* got, std::span<const std::size_t> voxels);

/// Passes the voxels that agree closely with `expected`, and has the reference judge the others.
Judgement judge(const Scan& scan, const Aifs& aifs, const ConstMaps& got, const ConstMaps& expected,
                double tolerance);

}  // namespace warpmark::perfusion
