// OpenCL, as the rest of the runtime sees it. A build without OpenCL's headers defines none of this.
#pragma once

#include <optional>
#include <string>

#include "kernels/runtime/backend.hpp"

namespace warpmark::opencl {

/// Looks for a driver without starting one.
std::optional<std::string> why_no_driver(bool has_card);

/// On the selected card. Without one it takes OpenCL's GPU of this number, and without any, a CPU.
Backend& backend(int index);

}  // namespace warpmark::opencl
