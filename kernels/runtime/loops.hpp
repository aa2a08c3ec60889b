// Runs element-wise bodies (see `body.h`) under one programming model. A computation that is written against
// this interface is compiled once and runs under all of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string_view>

namespace warpmark {

using Index = std::int64_t;

enum class ProgrammingModel : std::uint8_t { cuda, openacc, omp_target, opencl };

/// Neighbouring columns go to neighbouring threads.
struct LoopExtent {
  Index columns = 0;
  Index rows = 1;

  [[nodiscard]] constexpr bool is_empty() const { return columns <= 0 || rows <= 0; }
};

template <class Arguments>
struct Loop {
  std::string_view body;
};

template <class Arguments>
struct Minimum {
  std::string_view body;
};

/// Source that a family has written for one model alone: a function of its `openacc*.cpp` or
/// `omp_target*.cpp`, or a kernel of its `opencl*.cl`.
template <class Arguments>
struct Routine {
  std::string_view name;
  /// For OpenCL: options such as `-DT=float`. The family's source is compiled once for each value.
  std::string_view options{};
};

/// The one-dimensional range of an OpenCL kernel.
struct WorkGroups {
  Index count = 1;
  Index size = 1;
};

/// Loops run in the order of the calls. The arguments' pointers are those that the context gave.
class Loops {
 public:
  Loops() = default;
  Loops(const Loops&) = delete;
  Loops& operator=(const Loops&) = delete;
  virtual ~Loops() = default;

  /// May return before the loop has run.
  template <class Arguments>
  void for_each(Loop<Arguments> loop, const Arguments& arguments, LoopExtent extent) {
    if (!extent.is_empty()) launch(loop.body, &arguments, sizeof arguments, extent);
  }

  /// Waits for the least of the values that the body returns. A body must not return NaN.
  template <class Arguments>
  double least(Minimum<Arguments> loop, const Arguments& arguments, LoopExtent extent) {
    if (extent.is_empty()) return std::numeric_limits<double>::infinity();
    return minimise(loop.body, &arguments, sizeof arguments, extent);
  }

  /// May return before the routine has run.
  template <class Arguments>
  void call(Routine<Arguments> routine, const Arguments& arguments, WorkGroups groups = {}) {
    invoke(Routine<void>{routine.name, routine.options}, &arguments, sizeof arguments, groups);
  }

 private:
  virtual void launch(std::string_view body, const void* arguments, std::size_t bytes, LoopExtent extent) = 0;
  virtual double minimise(std::string_view body, const void* arguments, std::size_t bytes,
                          LoopExtent extent) = 0;
  virtual void invoke(Routine<void> /*routine*/, const void* /*arguments*/, std::size_t /*bytes*/,
                      WorkGroups /*groups*/) {
    throw std::logic_error("this model's own source is called directly");
  }
};

}  // namespace warpmark
