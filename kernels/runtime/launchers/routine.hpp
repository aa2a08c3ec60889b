// Lets a family's `openacc.cpp` or `omp_target.cpp` offer a function to `Loops::call`. Each is a module by
// itself, as is an `openacc-PART.cpp`, for which `FAMILY-PART` takes the place of the family's name.
#pragma once

#include <functional>

#include "kernels/runtime/launchers/table.hpp"

namespace warpmark {

/// Its name is the family's, or that and an underscore and more. The function is called once all earlier work
/// is done, and must have finished its own when it returns.
class OwnRoutine : public Entry<std::function<void(const void*)>> {
 public:
  template <class Arguments>
  OwnRoutine(std::string_view name, void (*function)(const Arguments&))
      : Entry(name,
              [function](const void* arguments) { function(*static_cast<const Arguments*>(arguments)); }) {}
};

}  // namespace warpmark

extern "C" [[gnu::used, gnu::visibility("default")]] inline void warpmark_call_routine(
    std::string_view name, const void* arguments) {
  warpmark::OwnRoutine::named(name)(arguments);
}
