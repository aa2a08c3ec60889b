// What a stage of a computation reads or writes, so that it can be copied, or compared with the reference's.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "kernels/runtime/layout.hpp"

namespace warpmark {

/// The elements of an array that hold a field's values: element (column, row) is at
/// `first + column * stride + row * pitch`. Ghost cells and padding lie outside it.
struct FieldWindow {
  std::size_t first = 0;
  /// Zero stands for the whole array.
  std::size_t columns = 0;
  std::size_t rows = 1;
  std::size_t pitch = 0;
  std::size_t stride = 1;
};

/// Two variants may keep the field of one name in different arrays and windows.
struct Field {
  template <class T>
  Field(std::string_view field_name, Array<T> holder, FieldWindow place = {})
      : name(field_name), array{holder.index}, window(place) {}

  std::string_view name;
  Array<std::byte> array;
  FieldWindow window;
};

using Fields = std::span<const Field>;

class Context;

/// Is told of each stage that a variant completes.
class StageWatcher {
 public:
  StageWatcher() = default;
  StageWatcher(const StageWatcher&) = delete;
  StageWatcher& operator=(const StageWatcher&) = delete;
  virtual ~StageWatcher() = default;

  virtual void reached(Context& context, std::size_t step, std::string_view stage, Fields written) = 0;
};

}  // namespace warpmark
