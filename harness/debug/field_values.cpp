#include "harness/debug/field_values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace warpmark {
namespace {

double finite_size(double value) { return std::isfinite(value) ? std::abs(value) : 0; }

}  // namespace

FieldValues::FieldValues(const ArraySpec& array, Bytes memory, FieldWindow window)
    : array_(&array),
      memory_(memory),
      window_(window.columns == 0 ? FieldWindow{.columns = array.count} : window) {
  const std::size_t held = memory.size() / array.element_bytes;
  if (size() > 0 && index_of(size() - 1) >= held) {
    throw std::out_of_range(fmt::format("a field reaches element {} of the array '{}', which has {}",
                                        index_of(size() - 1), array.name, held));
  }
}

std::size_t FieldValues::index_of(std::size_t position) const {
  return window_.first + position % columns() * window_.stride + position / columns() * window_.pitch;
}

Bytes FieldValues::element(std::size_t position) const {
  return memory_.subspan(index_of(position) * array_->element_bytes, array_->element_bytes);
}

double FieldValues::epsilon() const {
  return array_->element_bytes == sizeof(float) ? std::numeric_limits<float>::epsilon()
                                                : std::numeric_limits<double>::epsilon();
}

void FieldValues::for_each_real(auto visit) const {
  const auto walk = [&](auto values) {
    for (std::size_t row = 0; row < rows(); ++row) {
      const std::size_t first = window_.first + row * window_.pitch;
      for (std::size_t column = 0; column < columns(); ++column)
        visit(row * columns() + column, values[first + column * window_.stride]);
    }
  };
  array_->element_bytes == sizeof(float) ? walk(elements_of<float>(memory_))
                                         : walk(elements_of<double>(memory_));
}

std::vector<double> FieldValues::read() const {
  std::vector<double> values(size());
  for_each_real([&](std::size_t position, auto value) { values[position] = value; });
  return values;
}

void FieldValues::write(std::span<const double> values) const {
  for_each_real(
      [&]<class Real>(std::size_t position, Real& value) { value = static_cast<Real>(values[position]); });
}

bool FieldValues::resembles(const FieldValues& other) const {
  return size() == other.size() && (rows() == other.rows() || std::min(rows(), other.rows()) == 1) &&
         is_real() == other.is_real() && (is_real() || array_->element_bytes == other.array_->element_bytes);
}

void RoundingJudge::note_input(std::span<const double> values) {
  for (const double value : values) largest_ = std::max(largest_, finite_size(value));
}

void RoundingJudge::nudge(std::span<double> values, double epsilon) {
  // Always away from zero, so that a whole number still truncates to itself.
  constexpr unsigned kMostUnits = 8;
  for (double& value : values) {
    const double moved = value * (1 + epsilon * static_cast<double>(1 + random_() % kMostUnits));
    if (std::isfinite(moved)) value = moved;
  }
}

/// The largest value that depends on the inputs. A constant such as 1e30 for "no limit" says nothing of them.
double RoundingJudge::scale_of(std::span<const double> expected, std::span<const double> nudged) {
  double of_all = 0;
  double of_moved = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    of_all = std::max(of_all, finite_size(expected[i]));
    if (!nudged.empty() && nudged[i] != expected[i]) of_moved = std::max(of_moved, finite_size(expected[i]));
  }
  largest_ = std::max(largest_, of_moved);
  return of_moved > 0 ? of_moved : of_all;
}

/// How far nudging moves most of the values that it moves. In a field that cancels to nothing, such as the
/// momentum of a lake at rest, this is the only scale there is.
double RoundingJudge::noise_of(std::span<const double> expected, std::span<const double> nudged,
                               double epsilon) const {
  // A larger move is a branch that went the other way.
  const double most_noise = std::sqrt(epsilon) * largest_;
  std::vector<double> moves;
  for (std::size_t i = 0; i < nudged.size(); ++i) {
    const double move = std::abs(nudged[i] - expected[i]);
    if (move > 0 && move <= most_noise) moves.push_back(move);
  }
  if (moves.empty()) {
    // `a * b - a * b` is zero whatever the inputs, but not as a fused multiply-add.
    return std::ranges::count(expected, 0.0) == std::ssize(expected) ? epsilon * largest_ : 0;
  }
  const auto high = moves.begin() + std::ssize(moves) * 9 / 10;
  std::ranges::nth_element(moves, high);
  return *high;
}

Mismatch RoundingJudge::compare(std::span<const double> got, std::span<const double> expected,
                                std::span<const double> nudged, double epsilon) {
  constexpr double kNoiseMargin = 16;
  const double usual_tolerance = epsilon > std::numeric_limits<double>::epsilon() ? 1e-5 : 1e-11;
  const double tolerance = tolerance_.value_or(usual_tolerance);
  const double scale = scale_of(expected, nudged);
  std::optional<double> noise;
  Mismatch found;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (got[i] == expected[i] || (std::isnan(got[i]) && std::isnan(expected[i]))) continue;
    const double difference = std::abs(got[i] - expected[i]);
    double allowance = tolerance * std::max(scale, finite_size(expected[i]));
    if (difference <= allowance) continue;
    if (!noise) noise = noise_of(expected, nudged, epsilon);
    const double own_move = nudged.empty() ? 0 : finite_size(nudged[i] - expected[i]);
    allowance += kNoiseMargin * tolerance / usual_tolerance * (*noise + own_move);
    if (difference <= allowance) continue;
    if (found.count == 0) found = {.position = i, .allowance = allowance};
    ++found.count;
  }
  return found;
}

Mismatch compare_exactly(const FieldValues& got, const FieldValues& expected) {
  Mismatch found;
  for (std::size_t i = 0; i < got.size(); ++i) {
    if (std::ranges::equal(got.element(i), expected.element(i))) continue;
    if (found.count == 0) found.position = i;
    ++found.count;
  }
  return found;
}

}  // namespace warpmark
