#include "datasets/npy.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/portability.hpp"

namespace warpmark::datasets {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr char kOwnOrder = std::endian::native == std::endian::little ? '<' : '>';

struct Half {
  std::uint16_t bits;
};

float widened(Half half) {
  const std::uint32_t magnitude = (half.bits & 0x7fffU) << 13;
  const float value = magnitude >= (0x7c00U << 13) ? std::bit_cast<float>(magnitude | 0x7f800000U)
                                                   : std::bit_cast<float>(magnitude) * 0x1p112F;
  return (half.bits & 0x8000U) != 0 ? -value : value;
}
auto widened(auto number) { return number; }

template <class Stored>
auto load(const char* data, std::size_t position, bool swapped) {
  std::array<char, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), data + position * sizeof(Stored), sizeof(Stored));
  if (swapped) std::ranges::reverse(bytes);
  return widened(std::bit_cast<Stored>(bytes));
}

template <class T, class Number>
bool fits(Number value) {
  if constexpr (std::is_floating_point_v<T>) {
    return true;
  } else if constexpr (std::is_floating_point_v<Number>) {
    constexpr auto kPastLargest = static_cast<Number>(std::uint64_t{1} << std::numeric_limits<T>::digits);
    return value >= static_cast<Number>(std::numeric_limits<T>::min()) && value < kPastLargest &&
           value == std::floor(value);
  } else {
    return std::in_range<T>(value);
  }
}

/// Where Fortran order puts the element that C order puts at `position` of the first slice.
std::size_t fortran_offset(const Shape& shape, std::size_t position) {
  std::size_t offset = 0;
  for (std::size_t axis = shape.size() - 1; axis > 0; position /= shape[axis--])
    offset = (offset + position % shape[axis]) * shape[axis - 1];
  return offset;
}

/// What follows `'key':` in the header, which is a Python dictionary.
std::string_view entry(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) return {};
  return header.substr(std::min(header.size(), header.find_first_not_of(' ', colon + 1)));
}

}  // namespace

bool is_npy(const std::filesystem::path& path) {
  return starts_with(path, kMagic) || path.extension() == ".npy";
}

std::string shape_text(const Shape& shape) {
  return shape.empty() ? "a single number" : fmt::format("{}", fmt::join(shape, " x "));
}

std::string index_text(const Shape& shape, std::size_t position) {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; position /= shape[axis])
    index[axis] = position % shape[axis];
  return fmt::format("[{}]", fmt::join(index, ", "));
}

NpyFile::NpyFile(const std::filesystem::path& path) : path_(path), file_(path) {
  read_header();
  const std::size_t stored = (file_.text().data() + file_.text().size() - data_) / element_bytes_;
  if (std::ranges::count(shape_, 0) > 0)
    fail(fmt::format("the array is empty: it is {}", shape_text(shape_)));
  for (const std::size_t extent : shape_) {
    if (__builtin_mul_overflow(size_, extent, &size_)) size_ = std::numeric_limits<std::size_t>::max();
  }
  if (size_ > stored) {
    fail(fmt::format("the file is truncated: the array is {}, but it ends after {} values",
                     shape_text(shape_), stored));
  }
}

void NpyFile::read_header() {
  constexpr std::size_t kMostAxes = 64;
  const std::string_view text = file_.text();
  if (!text.starts_with(kMagic) || text.size() < 12) fail("not a NumPy .npy file; save it with numpy.save");
  const std::size_t start = text[6] == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t i = start; i-- > 8;) length = length << 8 | static_cast<unsigned char>(text[i]);
  if (length > text.size() - start) fail("the file is truncated inside its header");
  const std::string_view header = text.substr(start, length);
  data_ = text.data() + start + length;

  const std::string_view type = entry(header, "descr");
  const std::string_view code = type.size() > 5 && type[0] == type[4] ? type.substr(2, 2) : "  ";
  constexpr std::array<std::string_view, 12> kCodes{"b1", "i1", "i2", "i4", "i8", "u1",
                                                    "u2", "u4", "u8", "f2", "f4", "f8"};
  if (std::ranges::count(kCodes, code) == 0) {
    fail(fmt::format("the array must hold booleans, integers or floats of up to 64 bits, not {:?}",
                     type.substr(0, std::min<std::size_t>(type.find(','), 20))));
  }
  kind_ = code[0];
  element_bytes_ = code[1] - '0';
  swapped_ = (type[1] == '<' || type[1] == '>') && type[1] != kOwnOrder;
  fortran_order_ = entry(header, "fortran_order").starts_with("True");

  std::string_view extents = entry(header, "shape");
  if (!extents.starts_with('(')) fail("the header gives no shape");
  while (true) {
    extents.remove_prefix(std::min(extents.size(), extents.find_first_not_of("(, L")));
    if (extents.starts_with(')')) break;
    const auto [end, error] =
        std::from_chars(extents.data(), extents.data() + extents.size(), shape_.emplace_back());
    if (error != std::errc() || shape_.size() > kMostAxes) fail("the header's shape is damaged");
    extents.remove_prefix(end - extents.data());
  }
}

void NpyFile::fail(std::string_view message) const { throw InputError("{}: {}", path_.string(), message); }

template <class Stored, class T>
void NpyFile::convert(std::span<T> values, std::size_t first_slice) const {
  constexpr std::size_t kPiece = 4096;
  // A Fortran array is turned over this many slices at a time, so that it is read in whole cache lines.
  constexpr std::size_t kSlices = 16;
  const std::size_t slice_size = shape_.empty() ? 1 : size_ / shape_[0];
  const std::size_t slices = values.size() / slice_size;
  const std::size_t offset = first_slice * slice_size;
  std::size_t misfit = size_;
  const auto move = [&](std::size_t from, std::size_t to, std::size_t& first_misfit) {
    const auto value = load<Stored>(data_, from, swapped_);
    if (!fits<T>(value)) first_misfit = std::min(first_misfit, offset + to);
    values[to] = fits<T>(value) ? static_cast<T>(value) : T{};
  };

  if (!fortran_order_ || shape_.size() < 2) {
#pragma omp parallel for schedule(static) reduction(min : misfit) if (values.size() > 16 * kPiece)
    for (std::size_t first = 0; first < values.size(); first += kPiece) {
      const std::size_t count = std::min(kPiece, values.size() - first);
      if (std::is_same_v<Stored, T> && !swapped_) {
        std::memcpy(&values[first], data_ + (offset + first) * sizeof(T), count * sizeof(T));
      } else {
        for (std::size_t i = first; i < first + count; ++i) move(offset + i, i, misfit);
      }
    }
  } else {
#pragma omp parallel for collapse(2) schedule(static) reduction(min : misfit)
    for (std::size_t first = 0; first < slices; first += kSlices) {
      for (std::size_t within = 0; within < slice_size; ++within) {
        const std::size_t from = fortran_offset(shape_, within);
        for (std::size_t slice = first; slice < std::min(slices, first + kSlices); ++slice) {
          move(from + first_slice + slice, slice * slice_size + within, misfit);
        }
      }
    }
  }
  if (!fortran_order_) file_.release({data_ + offset * sizeof(Stored), values.size() * sizeof(Stored)});
  if (misfit == size_) return;
  fail(fmt::format("element {} must be a whole number from {} to {}", index_text(shape_, misfit),
                   std::numeric_limits<T>::lowest(), std::numeric_limits<T>::max()));
}

template <class T>
void NpyFile::read(std::span<T> values, std::size_t first_slice) const {
  const auto as_one_of = [&]<class... Stored>() {
    ((sizeof(Stored) == element_bytes_ ? convert<Stored>(values, first_slice) : void()), ...);
  };
  if (kind_ == 'f') {
    as_one_of.template operator()<Half, float, double>();
  } else if (kind_ == 'i') {
    as_one_of.template operator()<std::int8_t, std::int16_t, std::int32_t, std::int64_t>();
  } else {
    as_one_of.template operator()<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>();
  }
}

template void NpyFile::read(std::span<float>, std::size_t) const;
template void NpyFile::read(std::span<double>, std::size_t) const;
template void NpyFile::read(std::span<std::uint8_t>, std::size_t) const;
template void NpyFile::read(std::span<std::uint16_t>, std::size_t) const;
template void NpyFile::read(std::span<std::int32_t>, std::size_t) const;
template void NpyFile::read(std::span<std::int64_t>, std::size_t) const;

void NpyFile::require_finite() const {
  std::size_t first = size_;
  const auto search = [&]<class Stored>() {
    if (kind_ != 'f' || sizeof(Stored) != element_bytes_) return;
    constexpr std::size_t kPiece = 1 << 18;
#pragma omp parallel for schedule(static) reduction(min : first) if (size_ > kPiece)
    for (std::size_t start = 0; start < size_; start += kPiece) {
      const std::size_t end = std::min(size_, start + kPiece);
      std::size_t i = start;
      while (i < end && std::isfinite(load<Stored>(data_, i, swapped_))) ++i;
      if (i < end) first = std::min(first, i);
      file_.release({data_ + start * sizeof(Stored), data_ + end * sizeof(Stored)});
    }
  };
  search.operator()<Half>();
  search.operator()<float>();
  search.operator()<double>();
  if (first == size_) return;
  std::size_t position = fortran_order_ ? 0 : first;
  for (std::size_t axis = 0; fortran_order_ && axis < shape_.size(); first /= shape_[axis++]) {
    position = position * shape_[axis] + first % shape_[axis];
  }
  fail(
      fmt::format("element {} should be a finite number, not NaN or infinite", index_text(shape_, position)));
}

std::string npy_header(char kind, std::size_t element_bytes, const Shape& shape) {
  constexpr std::size_t kPrefix = 10;
  constexpr std::size_t kLongestExtent = 22;
  const std::size_t length = round_up<std::size_t>(80 + kLongestExtent * shape.size(), 64) - kPrefix;
  const std::string entries =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': False, 'shape': ({}{})}}", kOwnOrder, kind,
                  element_bytes, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  return fmt::format("{}\x01{}{}{}{:<{}}\n", kMagic, '\0', static_cast<char>(length & 0xff),
                     static_cast<char>(length >> 8), entries, length - 1);
}

}  // namespace warpmark::datasets
