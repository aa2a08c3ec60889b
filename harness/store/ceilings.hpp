#pragma once

#include <string>

#include "harness/analysis/roofline.hpp"
#include "harness/store/store.hpp"

namespace warpmark {

/// The newest measurement of each of a machine's ceilings; empty if it was never probed.
Ceilings stored_ceilings(Store& store, const std::string& machine);

}  // namespace warpmark
