#include "harness/measure/check.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

namespace warpmark {
namespace {

template <class Real>
Real relative_error(Real got, Real expected) {
  const Real error = got == expected ? 0 : std::abs(got - expected) / std::abs(expected);
  return std::isnan(error) ? std::numeric_limits<Real>::infinity() : error;
}

template <class Real>
double worst_real_error(Bytes got_bytes, Bytes expected_bytes) {
  const std::span<const Real> got = elements_of<const Real>(got_bytes);
  const std::span<const Real> expected = elements_of<const Real>(expected_bytes);
  Real worst = 0;
#pragma omp simd reduction(max : worst)
  for (std::size_t i = 0; i < got.size(); ++i) {
    const Real error = relative_error(got[i], expected[i]);
    worst = error > worst ? error : worst;
  }
  return worst;
}

template <class T>
std::string show_as(Bytes element) {
  return fmt::format("{}", elements_of<const T>(element)[0]);
}

class ArrayCheck {
 public:
  ArrayCheck(const ArraySpec& array, Bytes got, Bytes expected)
      : array_(array), got_(got), expected_(expected) {}

  [[nodiscard]] double worst_error() const {
    constexpr std::size_t kPiece = std::size_t{1} << 14;
    double worst = 0;
#pragma omp parallel for schedule(static) reduction(max : worst) if (array_.count > 2 * kPiece)
    for (std::size_t first = 0; first < array_.count; first += kPiece) {
      worst = std::max(worst, error_in(first, std::min(kPiece, array_.count - first)));
    }
    return worst;
  }

  [[nodiscard]] std::string describe_fault(double tolerance) const {
    std::size_t first = array_.count;
    std::size_t wrong = 0;
#pragma omp parallel for schedule(static) reduction(min : first) reduction(+ : wrong)
    for (std::size_t i = 0; i < array_.count; ++i) {
      if (error_in(i, 1) <= tolerance) continue;
      first = std::min(first, i);
      ++wrong;
    }
    return fmt::format("{}[{}] is {}, expected {}; {} of {} elements wrong", array_.name, first,
                       show_element(array_, part(got_, first, 1)),
                       show_element(array_, part(expected_, first, 1)), wrong, array_.count);
  }

 private:
  [[nodiscard]] Bytes part(Bytes whole, std::size_t first, std::size_t count) const {
    return whole.subspan(first * array_.element_bytes, count * array_.element_bytes);
  }

  /// Any difference in elements that must be exact is an infinite error.
  [[nodiscard]] double error_in(std::size_t first, std::size_t count) const {
    const Bytes got = part(got_, first, count);
    const Bytes expected = part(expected_, first, count);
    if (array_.kind != ElementKind::real) {
      return std::memcmp(got.data(), expected.data(), got.size()) == 0
                 ? 0
                 : std::numeric_limits<double>::infinity();
    }
    return array_.element_bytes == sizeof(float) ? worst_real_error<float>(got, expected)
                                                 : worst_real_error<double>(got, expected);
  }

  const ArraySpec& array_;
  Bytes got_;
  Bytes expected_;
};

}  // namespace

std::string show_element(const ArraySpec& array, Bytes element) {
  const bool wide = element.size() == 8;
  if (array.kind == ElementKind::record || (!wide && element.size() != 4)) {
    return fmt::format("bytes {:02x}", fmt::join(elements_of<const std::uint8_t>(element), " "));
  }
  if (array.kind == ElementKind::real) return wide ? show_as<double>(element) : show_as<float>(element);
  if (array.kind == ElementKind::signed_integer) {
    return wide ? show_as<std::int64_t>(element) : show_as<std::int32_t>(element);
  }
  return wide ? show_as<std::uint64_t>(element) : show_as<std::uint32_t>(element);
}

Verdict check_results(const Layout& layout, const HostArrays& got, const HostArrays& expected,
                      double tolerance) {
  Verdict verdict;
  for (std::size_t i = 0; i < layout.arrays().size() && !verdict.fault; ++i) {
    if (!layout.arrays()[i].is_result()) continue;
    const ArrayCheck check(layout.arrays()[i], got.buffers[i].bytes, expected.buffers[i].bytes);
    verdict.error = std::max(verdict.error, check.worst_error());
    if (verdict.error > tolerance) verdict.fault = check.describe_fault(tolerance);
  }
  return verdict;
}

}  // namespace warpmark
