// A layout's arrays in host memory.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "kernels/runtime/layout.hpp"

namespace warpmark {

using Bytes = std::span<std::byte>;

template <class T>
std::span<T> elements_of(Bytes bytes) {
  return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// Memory of any kind, which knows how to free itself. A buffer without an owner is borrowed.
struct Buffer {
  Bytes bytes;
  std::shared_ptr<void> owner;
};

/// Page-aligned memory, as `malloc` gives it.
Buffer allocate_pageable(std::size_t bytes);
/// The same on huge pages where the system offers them, which is what tuned CPU code runs on.
Buffer allocate_huge(std::size_t bytes);

/// Large ranges are shared among threads the way a static OpenMP loop would, which also places their pages.
void copy_bytes(Bytes from, Bytes to);
void fill_bytes(Bytes bytes, std::byte value);

/// One buffer for each array of a layout. Copies share the memory.
struct HostArrays {
  std::vector<Buffer> buffers;

  template <class T>
  std::span<const T> operator[](Array<T> array) const {
    return elements_of<const T>(buffers[array.index].bytes);
  }
  template <class T>
  std::span<std::remove_const_t<T>> operator[](Array<T> array) {
    return elements_of<std::remove_const_t<T>>(buffers[array.index].bytes);
  }
};

/// Room for a layout's inputs and state; its other arrays stay empty.
HostArrays allocate_given(const Layout& layout);

}  // namespace warpmark
