// The arrays of a problem: their roles and sizes, apart from any memory that holds them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace warpmark {

enum class Role : std::uint8_t {
  input,
  /// An input that goes to the card during setup and stays there, whatever the transfer.
  resident,
  output,
  /// Read and written; restored to its first values before every sample.
  state,
  /// Working memory. It is allocated when a variant first uses it, and copied only when a variant asks.
  scratch,
  /// Scratch for one kind of variant; the other kind sees an empty array.
  host_scratch,
  device_scratch,
};

enum class ElementKind : std::uint8_t { real, signed_integer, unsigned_integer, record };

/// An array's length in terms of the items that a problem splits into: `elements` for each item, then `halo`
/// more, so that the view of a chunk of items reaches `halo` elements into the next chunk.
struct PerItem {
  std::size_t elements = 1;
  std::size_t halo = 0;
};

struct ArraySpec {
  std::string name;
  Role role = Role::input;
  ElementKind kind = ElementKind::record;
  std::size_t element_bytes = 0;
  std::size_t count = 0;
  /// Zero for an array that every chunk sees whole.
  std::size_t bytes_per_item = 0;

  [[nodiscard]] std::size_t bytes() const { return count * element_bytes; }
  [[nodiscard]] bool is_scratch() const { return role >= Role::scratch; }
  [[nodiscard]] bool is_given() const { return role != Role::output && !is_scratch(); }
  [[nodiscard]] bool is_result() const { return role == Role::output || role == Role::state; }
  [[nodiscard]] bool is_read_only() const { return is_given() && !is_result(); }
};

/// A typed handle to one array of a layout. Inputs have a const element type.
template <class T>
struct Array {
  std::size_t index = 0;
};

class Layout {
 public:
  Layout() = default;
  /// Declares that the work splits into independent items, which the `overlapped` transfer needs.
  explicit Layout(std::size_t items) : items_(items) {}

  /// `length` is a count of elements or a `PerItem`.
  template <class T>
  Array<const T> input(std::string name, auto length, Role role = Role::input) {
    return add<const T>(std::move(name), role, length);
  }
  template <class T>
  Array<T> output(std::string name, auto length) {
    return add<T>(std::move(name), Role::output, length);
  }
  template <class T>
  Array<T> state(std::string name, auto length) {
    return add<T>(std::move(name), Role::state, length);
  }
  template <class T>
  Array<T> scratch(std::string name, auto length) {
    return add<T>(std::move(name), Role::scratch, length);
  }
  template <class T>
  Array<T> host_scratch(std::string name, auto length) {
    return add<T>(std::move(name), Role::host_scratch, length);
  }
  template <class T>
  Array<T> device_scratch(std::string name, auto length) {
    return add<T>(std::move(name), Role::device_scratch, length);
  }

  [[nodiscard]] const std::vector<ArraySpec>& arrays() const { return arrays_; }
  [[nodiscard]] std::size_t items() const { return items_; }
  [[nodiscard]] bool has_state() const {
    return std::ranges::count(arrays_, Role::state, &ArraySpec::role) > 0;
  }
  /// Of the inputs and results.
  [[nodiscard]] std::size_t bytes() const { return bytes_with({}); }
  [[nodiscard]] std::size_t host_bytes() const { return bytes_with({Role::scratch, Role::host_scratch}); }
  [[nodiscard]] std::size_t device_bytes() const { return bytes_with({Role::scratch, Role::device_scratch}); }

 private:
  [[nodiscard]] std::size_t bytes_with(std::initializer_list<Role> scratch) const {
    std::size_t sum = 0;
    for (const ArraySpec& array : arrays_) {
      if (!array.is_scratch() || std::ranges::count(scratch, array.role) > 0) sum += array.bytes();
    }
    return sum;
  }

  template <class T>
  Array<T> add(std::string name, Role role, std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T>, "array elements are copied as bytes");
    const ElementKind kind = std::is_floating_point_v<T> ? ElementKind::real
                             : std::is_signed_v<T>       ? ElementKind::signed_integer
                             : std::is_unsigned_v<T>     ? ElementKind::unsigned_integer
                                                         : ElementKind::record;
    arrays_.push_back({std::move(name), role, kind, sizeof(T), count, 0});
    return {arrays_.size() - 1};
  }

  template <class T>
  Array<T> add(std::string name, Role role, PerItem length) {
    const Array<T> array = add<T>(std::move(name), role, items_ * length.elements + length.halo);
    arrays_.back().bytes_per_item = length.elements * sizeof(T);
    return array;
  }

  std::vector<ArraySpec> arrays_;
  std::size_t items_ = 0;
};

}  // namespace warpmark
