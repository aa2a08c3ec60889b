#include "kernels/runtime/host_arrays.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

#include "kernels/runtime/portability.hpp"

namespace warpmark {
namespace {

constexpr std::size_t kPage = 4096;
constexpr std::size_t kHugePage = std::size_t{2} << 20;

Buffer allocate_aligned(std::size_t bytes, std::size_t alignment) {
  void* memory = std::aligned_alloc(alignment, round_up(std::max<std::size_t>(bytes, 1), alignment));
  if (memory == nullptr) throw std::bad_alloc();
  return {{static_cast<std::byte*>(memory), bytes}, {memory, std::free}};
}

void for_each_piece(std::size_t bytes, auto&& action) {
  constexpr std::size_t kPiece = std::size_t{64} << 10;
#pragma omp parallel for schedule(static) if (bytes > 2 * kPiece)
  for (std::size_t offset = 0; offset < bytes; offset += kPiece) {
    action(offset, std::min(kPiece, bytes - offset));
  }
}

}  // namespace

Buffer allocate_pageable(std::size_t bytes) { return allocate_aligned(bytes, kPage); }

Buffer allocate_huge(std::size_t bytes) {
  if (bytes < kHugePage) return allocate_pageable(bytes);
  Buffer buffer = allocate_aligned(bytes, kHugePage);
  madvise(buffer.bytes.data(), bytes, MADV_HUGEPAGE);
  return buffer;
}

void copy_bytes(Bytes from, Bytes to) {
  for_each_piece(from.size(), [&](std::size_t offset, std::size_t size) {
    std::memcpy(&to[offset], &from[offset], size);
  });
}

void fill_bytes(Bytes bytes, std::byte value) {
  for_each_piece(bytes.size(), [&](std::size_t offset, std::size_t size) {
    std::memset(&bytes[offset], std::to_integer<int>(value), size);
  });
}

HostArrays allocate_given(const Layout& layout) {
  HostArrays arrays;
  for (const ArraySpec& array : layout.arrays()) {
    arrays.buffers.push_back(array.is_given() ? allocate_huge(array.bytes()) : Buffer{});
  }
  return arrays;
}

}  // namespace warpmark
