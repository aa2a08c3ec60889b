// Relative debugging: runs a variant beside the reference, and finds the first stage at which they differ.
// After each stage the reference takes over the variant's values, so rounding never accumulates.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/definitions.hpp"
#include "kernels/runtime/executor.hpp"

namespace warpmark {

/// The first element of a field that differs by more than rounding.
struct FieldDifference {
  std::string field;
  /// The variant's array, and the place in it.
  std::string array;
  std::size_t index = 0;
  /// In the field, from 0.
  std::size_t column = 0;
  std::size_t row = 0;
  std::string value;
  std::string expected;
  double allowance = 0;
  /// Of the field's elements.
  std::size_t differing = 0;
  std::size_t elements = 0;
};

struct DebugReport {
  /// `same`; `different` for a field; `diverged` for other stages or shapes than the reference's; `failed`
  /// for an error in the variant; or `wrong` for results that fail the workload's check.
  std::string verdict = "same";
  /// The verdict in a sentence.
  std::string message;
  /// The last stage that the variant reached; empty if none.
  std::string stage;
  std::size_t step = 0;
  /// The reference's stages since the comparison before. For a fused variant the fault is in any of them.
  std::vector<std::string> suspects;
  std::optional<FieldDifference> difference;

  std::size_t compared_stages = 0;
  std::size_t compared_values = 0;
  /// Fields that the variant named and the reference did not.
  std::set<std::string> uncompared;
};

/// Runs `variant` once on `executor`. Throws what the reference throws, and the variant's `Unavailable`.
/// `tolerance` is relative to a field's scale; 0 allows no rounding.
DebugReport debug_variant(const Workload& workload, const Problem& problem, const HostArrays& given,
                          const Body& variant, Executor& executor, std::optional<double> tolerance = {});

}  // namespace warpmark
