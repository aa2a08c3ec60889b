#pragma once

#include <string>
#include <string_view>

#include "harness/json.hpp"

namespace warpmark {

/// Also takes what benchmark tools write beyond the standard: a bare NaN or infinity is null, and of a
/// repeated key the first counts. Throws an `InputError` that names `file` and the line.
Json parse_json(std::string_view text, const std::string& file);

}  // namespace warpmark
