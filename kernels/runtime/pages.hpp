#pragma once

#include "kernels/runtime/host_arrays.hpp"

namespace warpmark {

/// Reading one byte of each page brings all of a migrated array home.
inline void touch_pages(Bytes bytes) {
  constexpr std::size_t kPage = 4096;
  const volatile std::byte* memory = bytes.data();
  for (std::size_t offset = 0; offset < bytes.size(); offset += kPage) {
    [[maybe_unused]] const std::byte value = memory[offset];
  }
}

}  // namespace warpmark
