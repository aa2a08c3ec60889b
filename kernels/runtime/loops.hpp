// Runs element-wise bodies (see `body.h`) under one programming model. A computation that is written against
// this interface is compiled once and runs under all of them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace warpmark {

using Index = std::int64_t;

enum class ProgrammingModel : std::uint8_t { cuda, openacc, omp_target, opencl };

/// Neighbouring columns go to neighbouring threads.
struct LoopExtent {
  Index columns = 0;
  Index rows = 1;
};

template <class Arguments>
struct Loop {
  std::string_view body;
};

template <class Arguments>
struct Minimum {
  std::string_view body;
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
    launch(loop.body, &arguments, sizeof arguments, extent);
  }

  /// Waits for the least of the values that the body returns. A body must not return NaN.
  template <class Arguments>
  double least(Minimum<Arguments> loop, const Arguments& arguments, LoopExtent extent) {
    return minimise(loop.body, &arguments, sizeof arguments, extent);
  }

 private:
  virtual void launch(std::string_view body, const void* arguments, std::size_t bytes, LoopExtent extent) = 0;
  virtual double minimise(std::string_view body, const void* arguments, std::size_t bytes,
                          LoopExtent extent) = 0;
};

}  // namespace warpmark
