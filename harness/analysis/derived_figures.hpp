// Figures that need more than a case's own measurements.
#pragma once

#include <optional>
#include <vector>

#include "harness/analysis/roofline.hpp"

namespace warpmark {

/// Adds `roofline`, by the probes among `cases` or else by `ceilings`; and with a `fraction`,
/// `speedup.program`.
void add_derived_figures(std::vector<Json>& cases, const Json& machine, Ceilings ceilings,
                         std::optional<double> fraction);

}  // namespace warpmark
