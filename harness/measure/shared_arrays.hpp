// A problem's input and expected output, made once and mapped into every worker. They live in anonymous
// memory files, which vanish with the last process that holds them.
#pragma once

#include <cstdint>

#include "kernels/runtime/descriptor.hpp"
#include "kernels/runtime/host_arrays.hpp"

namespace warpmark {

enum class Contents : std::uint8_t { given, expected };

/// Workers that start later inherit the descriptor.
Descriptor create_shared_arrays(const Layout& layout, Contents contents);

HostArrays map_shared_arrays(int descriptor, const Layout& layout, Contents contents, bool writable);

}  // namespace warpmark
