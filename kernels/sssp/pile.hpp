#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

namespace warpmark::sssp {

/// A list that can take elements without a branch: each is written, and the end moves on if it is wanted.
template <class T>
class Pile {
 public:
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::span<T> all() { return {elements_.get(), size_}; }

  /// Where up to `count` more can be written. `end_at` then says how far they went.
  T* extend(std::size_t count) {
    if (size_ + count > room_) [[unlikely]] {
      grow(2 * (size_ + count));
    }
    return elements_.get() + size_;
  }
  void end_at(const T* end) { size_ = end - elements_.get(); }
  void push(const T& element) {
    *extend(1) = element;
    ++size_;
  }
  void clear() { size_ = 0; }

 private:
  /// Spare room is left untouched, so that it takes no memory.
  [[gnu::noinline]] void grow(std::size_t room) {
    auto larger = std::make_unique_for_overwrite<T[]>(room);
    std::ranges::copy(all(), larger.get());
    elements_ = std::move(larger);
    room_ = room;
  }

  std::unique_ptr<T[]> elements_;
  std::size_t room_ = 0;
  std::size_t size_ = 0;
};

}  // namespace warpmark::sssp
