#pragma once

#include <filesystem>
#include <string_view>

#include "kernels/runtime/host_arrays.hpp"

namespace warpmark {

/// Maps `bytes` of an open file, shared with every other process that maps it.
Buffer map_descriptor(int descriptor, std::size_t bytes, bool writable);

/// Throws an `InputError` that names the cause, unless the path is a readable regular file with some content.
void require_readable_file(const std::filesystem::path& path);

/// A user's file, read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);

  [[nodiscard]] std::string_view text() const {
    return {reinterpret_cast<const char*>(memory_.bytes.data()), memory_.bytes.size()};
  }

 private:
  Buffer memory_;
};

}  // namespace warpmark
