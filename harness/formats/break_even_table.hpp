#pragma once

#include <string>

#include "harness/json.hpp"

namespace warpmark {

/// A run's `break_even`, a table for each problem.
std::string format_break_even(const Json& entries);

}  // namespace warpmark
