// Runs the Python package that draws the figures.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/json.hpp"

namespace warpmark::cli {

/// The folder of the package, beside the program.
std::string plots_package();

/// The first interpreter that has the plotting libraries: `WARPMARK_PYTHON` if set, or else each `python3` on
/// the path and then the system's. Throws an `InputError` that says what to install.
std::string find_python();

/// Writes the figures and the page into `folder`, which must exist.
void draw_report(const Json& document, const std::filesystem::path& folder);

}  // namespace warpmark::cli
