// Judges a run against the expected one.
//
// Most runs agree in every value to rounding. The limiter amplifies it slowly and thin films at a shoreline
// quickly, so a run may instead agree about as closely as a twin of the expected run does from a nudged
// start. One that keeps its last step is also held to rounding where nothing can have amplified it: in its
// volume, and in that step, which the reference replays from the run's own state.
#pragma once

#include <optional>
#include <string>

#include "kernels/tsunami/tsunami.hpp"

namespace warpmark::tsunami {

/// Relative to the deepest or highest water.
inline constexpr double kTolerance = 1e-10;

using Fault = std::optional<std::string>;

struct Judgement {
  /// The largest of the errors that are held to the tolerance.
  double error = 0;
  Fault fault{};
  /// Values beyond the tolerance.
  std::size_t drifted = 0;
};

/// At which step and where a run stopped being finite, or its time step collapsed.
Fault breakdown(const Model& model, const HostArrays& run);

class Judge {
 public:
  using Variant = void (*)(const Model&, Context&);

  /// `trusted` is the variant that makes the expected run.
  Judge(const Model& model, Variant trusted) : model_(model), trusted_(trusted) {}

  /// `got` holds the inputs too.
  Judgement operator()(const HostArrays& got, const HostArrays& expected) const;
  /// Holds `cpu` to the reference over the first steps.
  [[nodiscard]] Fault compare_opening(const HostArrays& inputs, std::int64_t steps) const;

 private:
  /// The twin's largest error, and its mean one as a share of the mean motion.
  struct Sensitivity {
    double worst;
    double mean;
  };

  [[nodiscard]] Sensitivity measure_sensitivity(const HostArrays& inputs, const HostArrays& expected) const;

  const Model& model_;
  Variant trusted_;
  /// It costs a run, so it is found once, and only if it is needed.
  mutable std::optional<Sensitivity> sensitivity_;
};

}  // namespace warpmark::tsunami
