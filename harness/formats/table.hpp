#pragma once

#include <string>

#include "harness/formats/run_document.hpp"

namespace warpmark {

/// A run that this program has just made, for a terminal of 120 columns.
std::string format_table(const RunRecord& record);

}  // namespace warpmark
