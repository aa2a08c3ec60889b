// Compares and copies one field's values, wherever each side keeps them.
#pragma once

#include <optional>
#include <random>
#include <string>
#include <vector>

#include "kernels/runtime/field.hpp"
#include "kernels/runtime/host_arrays.hpp"

namespace warpmark {

/// Positions count the window's elements, row by row.
class FieldValues {
 public:
  /// Throws if the window leaves `memory`, which is the whole array.
  FieldValues(const ArraySpec& array, Bytes memory, FieldWindow window = {});

  [[nodiscard]] const ArraySpec& array() const { return *array_; }
  [[nodiscard]] bool is_real() const { return array_->kind == ElementKind::real; }
  [[nodiscard]] std::size_t columns() const { return window_.columns; }
  [[nodiscard]] std::size_t rows() const { return window_.rows; }
  [[nodiscard]] std::size_t size() const { return columns() * rows(); }
  /// In the array.
  [[nodiscard]] std::size_t index_of(std::size_t position) const;
  [[nodiscard]] Bytes element(std::size_t position) const;

  // For a real field, of either precision.
  [[nodiscard]] double epsilon() const;
  [[nodiscard]] std::vector<double> read() const;
  void write(std::span<const double> values) const;

  /// Whether the two hold as many values, of types that can be compared.
  [[nodiscard]] bool resembles(const FieldValues& other) const;

 private:
  void for_each_real(auto visit) const;

  const ArraySpec* array_;
  Bytes memory_;
  FieldWindow window_;
};

struct Mismatch {
  /// The first position.
  std::size_t position = 0;
  std::size_t count = 0;
  /// What rounding could explain there.
  double allowance = 0;
};

/// Tells real differences from rounding. An `epsilon` is that of the coarser type involved.
class RoundingJudge {
 public:
  /// `tolerance` is relative to a field's scale. The default depends on the type.
  explicit RoundingJudge(std::optional<double> tolerance) : tolerance_(tolerance) {}

  /// Learns how large the problem's numbers are.
  void note_input(std::span<const double> values);
  /// Moves values by a few units in their last place, as another order of operations might have.
  void nudge(std::span<double> values, double epsilon);
  /// `nudged` is what the reference gives from nudged inputs; it may be empty.
  Mismatch compare(std::span<const double> got, std::span<const double> expected,
                   std::span<const double> nudged, double epsilon);

 private:
  double scale_of(std::span<const double> expected, std::span<const double> nudged);
  [[nodiscard]] double noise_of(std::span<const double> expected, std::span<const double> nudged,
                                double epsilon) const;

  std::optional<double> tolerance_;
  std::minstd_rand random_;
  /// Of the inputs, and of what has come from them so far.
  double largest_ = 0;
};

Mismatch compare_exactly(const FieldValues& got, const FieldValues& expected);

}  // namespace warpmark
