// `ssvd` in double precision by the method of rational_cut.hpp, with one voxel's matrix in each lane.
#if defined(WARPMARK_PERFUSION_TRIANGULAR_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPMARK_PERFUSION_TRIANGULAR_INL
#undef WARPMARK_PERFUSION_TRIANGULAR_INL
#else
#define WARPMARK_PERFUSION_TRIANGULAR_INL
#endif

#include <hwy/aligned_allocator.h>

#include "kernels/perfusion/curves-inl.hpp"
#include "kernels/perfusion/rational_cut.hpp"

HWY_BEFORE_NAMESPACE();
namespace warpmark::perfusion::HWY_NAMESPACE {

/// An array of vectors.
class Stack {
 public:
  explicit Stack(std::size_t count) : values_(hwy::AllocateAligned<double>(count * lanes<double>())) {
    if (!values_) throw std::bad_alloc();
  }

  HWY_INLINE Vector<double> operator[](std::size_t i) const {
    return hn::Load(Tag<double>(), values_.get() + i * lanes<double>());
  }
  HWY_INLINE void set(std::size_t i, Vector<double> value) {
    hn::Store(value, Tag<double>(), values_.get() + i * lanes<double>());
  }

 private:
  hwy::AlignedFreeUniquePtr<double[]> values_;
};

/// G = A'A for one vector of voxels, reduced to tridiagonal form by Householder reflections.
class Factorisation {
  using V = Vector<double>;

 public:
  explicit Factorisation(const Model& model)
      : size_(model.frames),
        threshold_(model.threshold),
        matrix_(size_ * (size_ + 1) / 2),
        diagonal_(size_),
        coupling_(size_),
        beta_(size_),
        aif_(size_),
        scalars_(2),
        p_(size_),
        w_(size_),
        steps_(4 * size_) {}

  void factorise(const Curves<double>& aifs, std::size_t at) {
    scalars_.set(kScale, aifs.normaliser(at));
    for (std::size_t n = 0; n < size_; ++n) aif_.set(n, hn::Mul(get(aifs.rows[n], at), scalars_[kScale]));
    // Each diagonal of G is a running sum, from its lower end.
    for (std::size_t offset = 0; offset < size_; ++offset) {
      V entry = all(0.0);
      for (std::size_t n = 0; n + offset < size_; ++n) {
        entry = hn::MulAdd(aif_[n], aif_[n + offset], entry);
        matrix_.set(row(size_ - 1 - n) + size_ - 1 - n - offset, entry);
      }
    }
    tridiagonalise();
    scalars_.set(kCut, place_cut(hn::Mul(all(threshold_ * threshold_), top_eigenvalue())));
  }

  /// Writes k to the same lanes of `residues`.
  void solve(const Rows<double>& tissue, std::size_t at, Rows<double>& residues) {
    for (std::size_t i = 0; i < size_; ++i) {
      V sum = all(0.0);
      for (std::size_t n = 0; n + i < size_; ++n) sum = hn::MulAdd(aif_[n], get(tissue[n + i], at), sum);
      p_.set(i, hn::Mul(sum, scalars_[kScale]));
      w_.set(i, all(0.0));
    }
    for (std::size_t k = size_ - 1; k > 0; --k) reflect(k, p_);
    for (const Pole& pole : cut_poles()) add_pole(pole);
    for (std::size_t k = 1; k < size_; ++k) reflect(k, w_);
    for (std::size_t i = 0; i < size_; ++i) put(residues[i], at, w_[i]);
  }

 private:
  static constexpr std::size_t kScale = 0;
  static constexpr std::size_t kCut = 1;

  /// Only the lower triangle is stored.
  static std::size_t row(std::size_t i) { return i * (i + 1) / 2; }

  /// Turns row k, left of the diagonal, into the reflection I - beta v v' that clears all but its last
  /// element.
  void make_reflection(std::size_t k) {
    V square = all(0.0);
    for (std::size_t j = 0; j < k; ++j) square = hn::MulAdd(matrix_[row(k) + j], matrix_[row(k) + j], square);
    const auto matters = hn::Gt(square, all(kNegligible));
    const V last = matrix_[row(k) + k - 1];
    const V norm = hn::IfThenElseZero(matters, hn::CopySign(hn::Sqrt(square), last));
    beta_.set(k, hn::IfThenElseZero(matters, hn::Div(all(1.0), hn::MulAdd(norm, last, square))));
    matrix_.set(row(k) + k - 1, hn::Add(last, norm));
    diagonal_.set(k, matrix_[row(k) + k]);
    coupling_.set(k, hn::Neg(norm));
  }

  /// Works up from the last row. One pass over the matrix applies a reflection and multiplies by the next.
  void tridiagonalise() {
    for (std::size_t i = 0; i < size_; ++i) w_.set(i, all(0.0));
    for (std::size_t k = size_ - 1; k > 0; --k) {
      const std::size_t applied = row(std::min(k + 1, size_ - 1));
      for (std::size_t j = 0; j <= k; ++j) matrix_.set(row(k) + j, updated(k, j, applied));
      make_reflection(k);
      for (std::size_t i = 0; i < k; ++i) update_and_multiply(i, applied, row(k));
      V dot = all(0.0);
      for (std::size_t i = 0; i < k; ++i) dot = hn::MulAdd(matrix_[row(k) + i], p_[i], dot);
      dot = hn::Mul(dot, hn::Mul(beta_[k], all(0.5)));
      for (std::size_t i = 0; i < k; ++i)
        w_.set(i, hn::Mul(beta_[k], hn::NegMulAdd(dot, matrix_[row(k) + i], p_[i])));
    }
    diagonal_.set(0, updated(0, 0, row(1)));
    coupling_.set(0, all(0.0));
  }

  [[nodiscard]] HWY_INLINE V updated(std::size_t i, std::size_t j, std::size_t applied) const {
    return hn::NegMulAdd(matrix_[applied + i], w_[j],
                         hn::NegMulAdd(w_[i], matrix_[applied + j], matrix_[row(i) + j]));
  }

  /// Row i also stands for column i, and so adds to every earlier element of the product.
  HWY_INLINE void update_and_multiply(std::size_t i, std::size_t applied, std::size_t next) {
    const V old_v = matrix_[applied + i];
    const V old_w = w_[i];
    const V v = matrix_[next + i];
    const V corner = updated(i, i, applied);
    matrix_.set(row(i) + i, corner);
    V sum = hn::Mul(corner, v);
    for (std::size_t j = 0, here = row(i); j < i; ++j, ++here) {
      const V entry = hn::NegMulAdd(old_v, w_[j], hn::NegMulAdd(old_w, matrix_[applied + j], matrix_[here]));
      matrix_.set(here, entry);
      sum = hn::MulAdd(entry, matrix_[next + j], sum);
      p_.set(j, hn::MulAdd(entry, v, p_[j]));
    }
    p_.set(i, sum);
  }

  void reflect(std::size_t k, Stack& x) const {
    V dot = all(0.0);
    for (std::size_t j = 0; j < k; ++j) dot = hn::MulAdd(matrix_[row(k) + j], x[j], dot);
    dot = hn::Mul(dot, beta_[k]);
    for (std::size_t j = 0; j < k; ++j) x.set(j, hn::NegMulAdd(dot, matrix_[row(k) + j], x[j]));
  }

  /// Sturm's count of the eigenvalues below `x`.
  [[nodiscard]] V count_below(V x) const {
    V count = all(0.0);
    V pivot = all(1.0);
    for (std::size_t n = 0; n < size_; ++n) {
      pivot = hn::Sub(hn::Sub(diagonal_[n], x), hn::Div(hn::Mul(coupling_[n], coupling_[n]), pivot));
      pivot = hn::IfThenElse(hn::Lt(hn::Abs(pivot), all(kNegligible)), all(-kNegligible), pivot);
      count = hn::Add(count, hn::IfThenElseZero(hn::Lt(pivot, all(0.0)), all(1.0)));
    }
    return count;
  }

  /// The AIF's scale puts it between 1 / size and 1.
  [[nodiscard]] V top_eigenvalue() const {
    const auto size = static_cast<double>(size_);
    V low = all(0.0);
    double width = 1 + kTopAccuracy;
    while (!hn::AllFalse(Tag<double>(), hn::Gt(all(width / kTopAccuracy), hn::Max(low, all(1 / size))))) {
      width /= 2;
      const V middle = hn::Add(low, all(width));
      low = hn::IfThenElse(hn::Lt(count_below(middle), all(size)), middle, low);
    }
    return hn::Add(low, all(width / 2));
  }

  /// The first of a falling series of cuts that has no eigenvalue within the gap.
  [[nodiscard]] V place_cut(V cut) const {
    for (std::size_t moves = 0; moves < size_; ++moves) {
      const auto clear =
          hn::Eq(count_below(hn::Mul(cut, all(1 + kCutGap))), count_below(hn::Mul(cut, all(1 - kCutGap))));
      if (hn::AllTrue(Tag<double>(), clear)) break;
      cut = hn::IfThenElse(clear, cut, hn::Mul(cut, all(1 - 2 * kCutGap)));
    }
    return cut;
  }

  /// Solves (T - cut * pole) x = p by elimination, and adds x's share to w. Pivots keep the sign of their
  /// imaginary part, so none vanishes.
  void add_pole(const Pole& pole) {
    const V shift[2] = {hn::Mul(scalars_[kCut], all(pole.real)),
                        hn::Mul(scalars_[kCut], all(pole.imaginary))};
    V inverse[2] = {all(0.0), all(0.0)};
    V y[2] = {all(0.0), all(0.0)};
    for (std::size_t n = 0; n < size_; ++n) {
      const V above = coupling_[n];
      const V square = hn::Mul(above, above);
      const V real = hn::NegMulAdd(square, inverse[0], hn::Sub(diagonal_[n], shift[0]));
      const V minus_imaginary = hn::MulAdd(square, inverse[1], shift[1]);
      const V scale = hn::Div(all(1.0), hn::MulAdd(real, real, hn::Mul(minus_imaginary, minus_imaginary)));
      inverse[0] = hn::Mul(real, scale);
      inverse[1] = hn::Mul(minus_imaginary, scale);
      const V rest[2] = {hn::NegMulAdd(above, y[0], p_[n]), hn::Neg(hn::Mul(above, y[1]))};
      y[0] = hn::MulSub(rest[0], inverse[0], hn::Mul(rest[1], inverse[1]));
      y[1] = hn::MulAdd(rest[0], inverse[1], hn::Mul(rest[1], inverse[0]));
      for (std::size_t part = 0; part < 2; ++part) {
        steps_.set(4 * n + part, inverse[part]);
        steps_.set(4 * n + 2 + part, y[part]);
      }
    }
    V below[2] = {all(0.0), all(0.0)};
    for (std::size_t n = size_; n-- > 0;) {
      const V real =
          hn::MulAdd(steps_[4 * n + 1], below[1], hn::NegMulAdd(steps_[4 * n], below[0], steps_[4 * n + 2]));
      const V imaginary = hn::NegMulAdd(steps_[4 * n + 1], below[0],
                                        hn::NegMulAdd(steps_[4 * n], below[1], steps_[4 * n + 3]));
      w_.set(n, hn::MulAdd(all(pole.weight), real, w_[n]));
      below[0] = hn::Mul(coupling_[n], real);
      below[1] = hn::Mul(coupling_[n], imaginary);
    }
  }

  std::size_t size_;
  double threshold_;
  /// Element n of `coupling_` joins rows n - 1 and n.
  Stack matrix_, diagonal_, coupling_, beta_, aif_, scalars_, p_, w_, steps_;
};

}  // namespace warpmark::perfusion::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
