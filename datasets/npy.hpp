// NumPy's .npy files: one array of numbers.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "kernels/runtime/mapped_file.hpp"

namespace warpmark::datasets {

using Shape = std::vector<std::size_t>;

/// By content, or else by name, so that a damaged file is reported as one.
bool is_npy(const std::filesystem::path& path);

/// Such as `3 x 4`.
std::string shape_text(const Shape& shape);
/// The index of an element in C order, such as `[2, 0]`.
std::string index_text(const Shape& shape, std::size_t position);

/// Holds booleans, integers or floats, in either byte order, and in C or Fortran order.
class NpyFile {
 public:
  explicit NpyFile(const std::filesystem::path& path);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// Never 0.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// NumPy's letter: `b`, `i`, `u` or `f`.
  [[nodiscard]] char kind() const { return kind_; }
  [[nodiscard]] std::size_t element_bytes() const { return element_bytes_; }

  /// Fills `values` in C order with whole slices along the first axis, from `first_slice` on. `T` is `float`,
  /// `double`, `std::uint8_t`, `std::uint16_t`, `std::int32_t` or `std::int64_t`; a value that an integer `T`
  /// cannot hold exactly is an `InputError`.
  template <class T>
  void read(std::span<T> values, std::size_t first_slice = 0) const;

  /// Throws an `InputError` that names the first NaN or infinity.
  void require_finite() const;

 private:
  void read_header();
  [[noreturn]] void fail(std::string_view message) const;

  template <class Stored, class T>
  void convert(std::span<T> values, std::size_t first_slice) const;

  std::filesystem::path path_;
  MappedFile file_;
  const char* data_ = nullptr;
  Shape shape_;
  std::size_t size_ = 1;
  char kind_ = 0;
  std::size_t element_bytes_ = 0;
  bool swapped_ = false;
  bool fortran_order_ = false;
};

/// Its length does not depend on the extents, so it can be rewritten in place.
std::string npy_header(char kind, std::size_t element_bytes, const Shape& shape);

template <class T>
std::string npy_header(const Shape& shape) {
  return npy_header(std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u', sizeof(T), shape);
}

template <class T>
std::string_view as_text(std::span<T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// `file` has `write(std::string_view)`.
template <class T>
void write_npy(auto& file, std::span<T> values, const Shape& shape) {
  file.write(npy_header<T>(shape));
  file.write(as_text(values));
}

}  // namespace warpmark::datasets
