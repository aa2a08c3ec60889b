// A report's files. The folder may be the user's own, so a list kept in it says which files a report wrote.
#pragma once

#include <filesystem>

#include "harness/json.hpp"
#include "harness/names.hpp"

namespace warpmark::report {

/// The rows of each figure and table as `NAME.csv`.
void write_csv_files(const Json& document, const std::filesystem::path& folder);

/// Copies the files of `finished` into `folder`, removes what only an earlier report had, and returns their
/// paths. If one would replace a file that is not as a report left it, this throws an `InputError` first.
Names publish(const std::filesystem::path& finished, const std::filesystem::path& folder);

}  // namespace warpmark::report
