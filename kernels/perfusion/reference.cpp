// Each method writes k as a sum of one term for each singular value, and keeps the terms above the cut.
#include "kernels/perfusion/reference.hpp"

#include <Eigen/Eigenvalues>
#include <complex>
#include <memory>
#include <numbers>

namespace warpmark::perfusion {
namespace {

using Values = std::vector<double>;

class Decomposition {
 public:
  Decomposition() = default;
  Decomposition(const Decomposition&) = delete;
  Decomposition& operator=(const Decomposition&) = delete;
  virtual ~Decomposition() = default;

  virtual void add_term(std::size_t term, const Values& tissue, Values& residue) const = 0;

  Values singular_values;
};

/// The triangular Toeplitz matrix is symmetric once its columns are reversed. Its singular values are then
/// the moduli of the eigenvalues, and the eigenvectors give k in reverse.
class Triangular final : public Decomposition {
 public:
  explicit Triangular(const Values& aif) : size_(std::ssize(aif)) {
    Eigen::MatrixXd reversed = Eigen::MatrixXd::Zero(size_, size_);
    for (Eigen::Index i = 0; i < size_; ++i) {
      for (Eigen::Index j = 0; j <= i; ++j) reversed(i, size_ - 1 - j) = aif[i - j];
    }
    eigen_.compute(reversed);
    for (const double value : eigen_.eigenvalues()) singular_values.push_back(std::abs(value));
  }

  void add_term(std::size_t term, const Values& tissue, Values& residue) const override {
    const auto column = static_cast<Eigen::Index>(term);
    const auto vector = eigen_.eigenvectors().col(column);
    double projection = 0;
    for (Eigen::Index n = 0; n < size_; ++n) projection += vector[n] * tissue[n];
    projection /= eigen_.eigenvalues()[column];
    for (Eigen::Index n = 0; n < size_; ++n) residue[size_ - 1 - n] += projection * vector[n];
  }

 private:
  Eigen::Index size_;
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen_;
};

using Roots = std::vector<std::complex<double>>;

/// A circulant matrix's singular values are the moduli of its first column's Fourier transform. A bin and
/// its conjugate make one term.
class Circulant final : public Decomposition {
 public:
  Circulant(const Values& aif, Roots roots) : roots_(std::move(roots)) {
    for (std::size_t bin = 0; bin <= aif.size(); ++bin) {
      spectrum_.push_back(transform(aif, bin));
      singular_values.push_back(std::abs(spectrum_.back()));
    }
  }

  void add_term(std::size_t bin, const Values& tissue, Values& residue) const override {
    const double copies = bin == 0 || bin == tissue.size() ? 1 : 2;
    const std::complex<double> ratio =
        transform(tissue, bin) / spectrum_[bin] * (copies / static_cast<double>(residue.size()));
    for (std::size_t n = 0; n < residue.size(); ++n) {
      const std::complex<double> root = roots_[bin * n % roots_.size()];
      residue[n] += ratio.real() * root.real() - ratio.imag() * root.imag();
    }
  }

 private:
  [[nodiscard]] std::complex<double> transform(const Values& curve, std::size_t bin) const {
    std::complex<double> sum = 0;
    for (std::size_t n = 0; n < curve.size(); ++n) sum += curve[n] * roots_[bin * n % roots_.size()];
    return std::conj(sum);
  }

  Roots roots_;
  std::vector<std::complex<double>> spectrum_;
};

/// The sum of the terms above the cut, with each choice of those that are within the slack of it.
std::vector<Values> truncations(const Decomposition& matrix, const Values& tissue, int lags, double cut,
                                double slack) {
  constexpr std::size_t kMostChoices = 64;
  const double largest = std::ranges::max(matrix.singular_values);
  std::vector<Values> sums(1, Values(lags));
  for (std::size_t term = 0; term < matrix.singular_values.size(); ++term) {
    const double margin = matrix.singular_values[term] / largest - cut;
    const std::size_t count = sums.size();
    const bool tied = std::abs(margin) < slack && count < kMostChoices;
    for (std::size_t i = 0; i < count && (tied || margin >= 0); ++i) {
      if (tied) sums.push_back(sums[i]);
      matrix.add_term(term, tissue, sums[i]);
    }
  }
  return sums;
}

/// Infinite unless k has a positive peak.
double oscillation_index(const Values& k) {
  double sum = 0;
  for (std::size_t n = 2; n < k.size(); ++n) sum += std::abs(k[n] - 2 * k[n - 1] + k[n - 2]);
  const double peak = std::ranges::max(k);
  return peak > 0 ? sum / (static_cast<double>(k.size()) * peak) : HUGE_VAL;
}

class Solver {
 public:
  Solver(const Scan& scan, const Aifs& aifs) : scan_(scan), aifs_(aifs), frames_(scan.model.frames) {
    for (int n = 0; n < 2 * scan.model.frames; ++n) {
      roots_.push_back(std::polar(1.0, std::numbers::pi * n / scan.model.frames));
    }
    if (aifs.supply == Supply::shared) shared_ = prepare(0);
  }

  Solution operator()(std::size_t voxel, const Slack& slack) const {
    const Model& model = scan_.model;
    const Curve tissue(model.conversion, {scan_.curve(voxel), frames_});
    if (tissue.status != Status::valid) return {.status = tissue.status};
    const Prepared aif = shared_.matrix ? shared_ : prepare(voxel);
    Solution solution{Status::valid, tissue.area() / aif.area, tissue.absolute_sum() / aif.area};
    bool may_climb = true;
    for (int rung = 0; may_climb; ++rung) {
      const bool is_last = rung + 1 == model.rungs();
      may_climb = false;
      for (Values& k : truncations(*aif.matrix, tissue.values, model.lags(), model.cut(rung), slack.cut)) {
        const double excess = is_last ? -1 : oscillation_index(k) / model.threshold - 1;
        may_climb = may_climb || excess >= -slack.oscillation;
        if (excess < slack.oscillation) solution.residues.push_back(std::move(k));
      }
    }
    return solution;
  }

 private:
  struct Prepared {
    std::shared_ptr<const Decomposition> matrix;
    double area = 0;
  };

  [[nodiscard]] Prepared prepare(std::size_t voxel) const {
    const Curve aif = aifs_.supply == Supply::blended ? blend(voxel) : given(voxel);
    if (scan_.model.method == Method::ssvd) return {std::make_shared<Triangular>(aif.values), aif.area()};
    return {std::make_shared<Circulant>(aif.values, roots_), aif.area()};
  }

  [[nodiscard]] Curve given(std::size_t voxel) const {
    Curve aif(aifs_.conversion, {aifs_.curves + voxel * frames_, frames_});
    if (aifs_.smooth) aif.smooth();
    return aif;
  }

  [[nodiscard]] Curve blend(std::size_t voxel) const {
    const Point here = scan_.grid.position(voxel);
    Curve aif({}, std::vector<float>(frames_));
    double share = 0;
    for (int i = 0; i < aifs_.site_count; ++i) {
      const Point there = aifs_.sites[i].position;
      const double weight = blend_weight(here.x - there.x, here.y - there.y, here.z - there.z);
      const float* artery = aifs_.curves + i * artery_pitch(scan_.model.frames);
      for (std::size_t n = 0; n < frames_; ++n) aif.values[n] += weight * artery[n];
      share += weight * aifs_.sites[i].share;
    }
    for (double& value : aif.values) value /= share;
    return aif;
  }

  Scan scan_;
  Aifs aifs_;
  std::size_t frames_;
  Roots roots_;
  Prepared shared_;
};

}  // namespace

VoxelSolver reference_solver(const Scan& scan, const Aifs& aifs) { return Solver(scan, aifs); }

void reference(const Scan& scan, const Aifs& aifs, const Maps& maps) {
  const Solver solve(scan, aifs);
  for (std::size_t voxel = 0; voxel < scan.voxels; ++voxel) {
    const Solution solution = solve(voxel, {});
    const Values k = solution.residues.empty() ? Values{0} : solution.residues.front();
    const auto peak = std::ranges::max_element(k);
    store_voxel(scan.model, maps, voxel, solution.status, static_cast<float>(*peak),
                static_cast<int>(peak - k.begin()), static_cast<float>(solution.area_ratio));
  }
}

void reference_traits(const Scan& scan, Traits* traits) {
  for (std::size_t voxel = 0; voxel < scan.voxels; ++voxel) {
    const Curve curve(scan.model.conversion, {scan.curve(voxel), scan.curve(voxel + 1)});
    double sum = 0;
    double positive = 0;
    double moment = 0;
    for (int n = 0; n < scan.model.frames; ++n) {
      sum += curve.values[n];
      positive += std::max(curve.values[n], 0.0);
      moment += n * std::max(curve.values[n], 0.0);
    }
    traits[voxel] = traits_of(curve.status, std::ranges::max(curve.values), sum, positive, moment);
  }
}

}  // namespace warpmark::perfusion
