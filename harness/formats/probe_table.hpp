#pragma once

#include <span>
#include <string>

#include "harness/formats/table_cells.hpp"

namespace warpmark {

/// The cases of one probe, a row each.
std::string format_probes(std::span<const Json> cases);

}  // namespace warpmark
