#include "kernels/runtime/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <fstream>

#include "kernels/runtime/descriptor.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {

Buffer map_descriptor(int descriptor, std::size_t bytes, bool writable) {
  if (bytes == 0) return {};
  void* memory =
      mmap(nullptr, bytes, writable ? PROT_READ | PROT_WRITE : PROT_READ, MAP_SHARED, descriptor, 0);
  if (memory == MAP_FAILED) throw std::system_error(errno, std::generic_category(), "mapping memory");
  return {{static_cast<std::byte*>(memory), bytes}, {memory, [bytes](void* start) { munmap(start, bytes); }}};
}

void require_readable_file(const std::filesystem::path& path) {
  if (access(path.c_str(), R_OK) != 0) {
    throw InputError("{}: {}", path.string(), std::generic_category().message(errno));
  }
  if (!is_regular_file(path)) throw InputError("{}: not a regular file", path.string());
  if (file_size(path) == 0) throw InputError("{}: the file is empty", path.string());
}

bool starts_with(const std::filesystem::path& path, std::string_view magic) {
  std::string start(magic.size(), '\0');
  // Opening a pipe would wait for its writer.
  if (is_regular_file(path)) std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == magic;
}

std::vector<std::filesystem::path> visible_files(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::directory_entry& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.')) files.push_back(entry);
  }
  std::ranges::sort(files);
  return files;
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  require_readable_file(path);
  const Descriptor file(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), path.c_str()));
  memory_ = map_descriptor(file.get(), file_size(path), false);
}

void MappedFile::release(std::string_view part) const {
  const auto page = static_cast<std::size_t>(getpagesize());
  const auto offset = static_cast<std::size_t>(part.data() - text().data());
  madvise(&memory_.bytes[offset - offset % page], part.size() + offset % page, MADV_DONTNEED);
}

}  // namespace warpmark
