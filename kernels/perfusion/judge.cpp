// Truncation and argmax are discontinuous, so a voxel may take either side of a decision that is within
// rounding of a tie. It must then match the reference's answer for that side.
#include <fmt/format.h>

#include <atomic>

#include "kernels/perfusion/reference.hpp"

namespace warpmark::perfusion {
namespace {

constexpr Slack kRounding{.cut = 4e-6, .oscillation = 1e-4};
/// How far below the peak of k the value at Tmax may be.
constexpr double kPeakSlack = 2e-5;
/// Where nearly everything cancels, errors are taken relative to this share of what went in.
constexpr double kLeastScale = 0.05;

double relative_error(double got, double expected, double least_scale = 0) {
  const double error =
      got == expected ? 0 : std::abs(got - expected) / std::max(std::abs(expected), least_scale);
  return std::isnan(error) ? HUGE_VAL : error;
}

/// MTT and the flag must follow from the voxel's own CBF and CBV.
bool is_consistent(const ConstMaps& maps, std::size_t voxel) {
  constexpr double kFewRoundings = 1e-6;
  const float cbf = maps.cbf[voxel];
  if (relative_error(maps.mtt[voxel], transit_time(cbf, maps.cbv[voxel])) > kFewRoundings) return false;
  if (maps.status[voxel] >= Status::background)
    return cbf == 0 && maps.cbv[voxel] == 0 && maps.tmax[voxel] == 0;
  return (maps.status[voxel] == Status::valid) == (cbf > 0);
}

/// The error of CBF against this k; infinite unless Tmax is at its peak.
double flow_error(const Model& model, const std::vector<double>& k, float cbf, float tmax, double slack) {
  const auto [trough, peak] = std::ranges::minmax(k);
  const double scale = std::max(std::abs(peak), kLeastScale * std::abs(trough));
  for (int lag = 0; lag < model.lags(); ++lag) {
    if (model.delay(lag) == tmax && peak - k[lag] <= slack * scale) {
      return relative_error(cbf / double{model.flow(1)}, peak, scale);
    }
  }
  return HUGE_VAL;
}

double voxel_error(const Model& model, const Solution& solution, const ConstMaps& got, std::size_t voxel,
                   double peak_slack) {
  if (!is_consistent(got, voxel)) return HUGE_VAL;
  if (solution.residues.empty() || got.status[voxel] >= Status::background) {
    return got.status[voxel] == solution.status ? 0 : HUGE_VAL;
  }
  double error = HUGE_VAL;
  for (const std::vector<double>& k : solution.residues) {
    error = std::min(error, flow_error(model, k, got.cbf[voxel], got.tmax[voxel], peak_slack));
  }
  return std::max(error, relative_error(got.cbv[voxel] / double{model.volume(1)}, solution.area_ratio,
                                        kLeastScale * solution.absolute_area_ratio));
}

std::string describe(const Model& model, const Solution& exact, const ConstMaps& got, std::size_t voxel) {
  const std::string found =
      fmt::format("voxel {} has CBF {}, CBV {}, MTT {}, Tmax {} and status {}", voxel, got.cbf[voxel],
                  got.cbv[voxel], got.mtt[voxel], got.tmax[voxel], static_cast<int>(got.status[voxel]));
  if (exact.residues.empty()) return found + "; expected it to be masked";
  const std::vector<double>& k = exact.residues.front();
  const auto peak = std::ranges::max_element(k);
  return fmt::format("{}; expected CBF {}, CBV {} and Tmax {}", found, model.flow(static_cast<float>(*peak)),
                     model.volume(static_cast<float>(exact.area_ratio)),
                     model.delay(static_cast<int>(peak - k.begin())));
}

}  // namespace

Judgement judge_voxels(const Scan& scan, const Aifs& aifs, const ConstMaps& got,
                       std::span<const std::size_t> voxels, double tolerance) {
  if (voxels.empty()) return {};
  const VoxelSolver solve = reference_solver(scan, aifs);
  std::atomic<bool> failed = false;
  std::size_t first_wrong = scan.voxels;
  std::size_t ties = 0;
  double worst = 0;
#pragma omp parallel for schedule(dynamic) reduction(max : worst) reduction(+ : ties) \
    reduction(min : first_wrong)
  for (const std::size_t voxel : voxels) {
    if (failed) continue;
    double error = voxel_error(scan.model, solve(voxel, {}), got, voxel, 0);
    if (error > tolerance) {
      error = voxel_error(scan.model, solve(voxel, kRounding), got, voxel, kPeakSlack);
      ++ties;
    }
    worst = std::max(worst, error);
    if (error > tolerance) {
      failed = true;
      first_wrong = std::min(first_wrong, voxel);
    }
  }
  if (!failed) return {.error = worst, .ties = ties};
  return {.error = worst, .fault = describe(scan.model, solve(first_wrong, {}), got, first_wrong)};
}

bool traits_agree(const Scan& scan, const Traits* got, std::span<const std::size_t> voxels) {
  return std::ranges::all_of(voxels, [&](std::size_t voxel) {
    Traits exact{};
    reference_traits({scan.model, scan.grid, scan.curve(voxel), 1}, &exact);
    return std::max(relative_error(got[voxel].peak, exact.peak, 1e-6),
                    relative_error(got[voxel].score, exact.score)) <= 0x1p-23;
  });
}

Judgement judge(const Scan& scan, const Aifs& aifs, const ConstMaps& got, const ConstMaps& expected,
                double tolerance) {
  std::vector<std::size_t> doubtful;
  double worst = 0;
#pragma omp parallel reduction(max : worst)
  {
    std::vector<std::size_t> mine;
#pragma omp for schedule(static) nowait
    for (std::size_t voxel = 0; voxel < scan.voxels; ++voxel) {
      const double error = std::max(relative_error(got.cbf[voxel], expected.cbf[voxel]),
                                    relative_error(got.cbv[voxel], expected.cbv[voxel]));
      // The other half of the tolerance is left for the error of `expected`.
      if (error <= tolerance / 2 && got.tmax[voxel] == expected.tmax[voxel] &&
          got.status[voxel] == expected.status[voxel] && is_consistent(got, voxel)) {
        worst = std::max(worst, error);
      } else {
        mine.push_back(voxel);
      }
    }
#pragma omp critical
    doubtful.insert(doubtful.end(), mine.begin(), mine.end());
  }
  Judgement judgement = judge_voxels(scan, aifs, got, doubtful, tolerance);
  judgement.error = std::max(judgement.error, worst);
  return judgement;
}

}  // namespace warpmark::perfusion
