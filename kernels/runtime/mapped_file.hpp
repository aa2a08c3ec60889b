#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "kernels/runtime/host_arrays.hpp"

namespace warpmark {

/// Maps `bytes` of an open file, shared with every other process that maps it.
Buffer map_descriptor(int descriptor, std::size_t bytes, bool writable);

/// Throws an `InputError` that names the cause, unless the path is a readable regular file with some content.
void require_readable_file(const std::filesystem::path& path);

/// False for a file that cannot be read.
bool starts_with(const std::filesystem::path& path, std::string_view magic);

/// The regular files directly in a folder, by name, without hidden ones.
std::vector<std::filesystem::path> visible_files(const std::filesystem::path& folder);

/// A user's file, read-only.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);

  [[nodiscard]] std::string_view text() const {
    return {reinterpret_cast<const char*>(memory_.bytes.data()), memory_.bytes.size()};
  }

  /// Lets the pages of a part that has been read leave this process's memory. The text stays readable.
  void release(std::string_view part) const;

 private:
  Buffer memory_;
};

}  // namespace warpmark
