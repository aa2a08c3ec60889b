#include "harness/measure/shared_arrays.hpp"

#include <sys/mman.h>

#include "kernels/runtime/mapped_file.hpp"
#include "kernels/runtime/portability.hpp"

namespace warpmark {
namespace {

constexpr std::size_t kAlignment = 4096;

std::size_t stored_bytes(const ArraySpec& array, Contents contents) {
  return (contents == Contents::given ? array.is_given() : array.is_result()) ? array.bytes() : 0;
}

std::size_t file_bytes(const Layout& layout, Contents contents) {
  std::size_t bytes = 0;
  for (const ArraySpec& array : layout.arrays()) bytes += round_up(stored_bytes(array, contents), kAlignment);
  return bytes;
}

}  // namespace

Descriptor create_shared_arrays(const Layout& layout, Contents contents) {
  Descriptor file(checked(memfd_create("warpmark-arrays", 0), "creating shared memory"));
  checked(ftruncate(file.get(), static_cast<off_t>(file_bytes(layout, contents))), "sizing shared memory");
  return file;
}

HostArrays map_shared_arrays(int descriptor, const Layout& layout, Contents contents, bool writable) {
  const Buffer whole = map_descriptor(descriptor, file_bytes(layout, contents), writable);
  HostArrays arrays;
  std::size_t offset = 0;
  for (const ArraySpec& array : layout.arrays()) {
    const std::size_t bytes = stored_bytes(array, contents);
    arrays.buffers.push_back({whole.bytes.subspan(offset, bytes), whole.owner});
    offset += round_up(bytes, kAlignment);
  }
  return arrays;
}

}  // namespace warpmark
