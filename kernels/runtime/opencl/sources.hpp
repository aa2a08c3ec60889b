// The source that OpenCL compiles at run time: the families' `.h` and `.cl` files, embedded at build time.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace warpmark::opencl {

struct SourceFile {
  /// From the repository's root, as an `#include` names it.
  std::string_view path;
  std::string_view text;
};

/// Defined by a file that the build generates.
std::span<const SourceFile> embedded_sources();

/// The launcher's own source and then this file, as one text with the embedded includes in place.
std::string program_text(std::string_view path);

/// The path of the `.cl` file that defines a routine. If a macro makes its name, it must start with the
/// family's.
std::string_view file_of_routine(std::string_view name);

}  // namespace warpmark::opencl
