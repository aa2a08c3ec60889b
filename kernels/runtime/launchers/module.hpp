// What the two modules of directives have in common.
#pragma once

#include "kernels/runtime/launchers/directives.hpp"
#include "kernels/runtime/launchers/lane.hpp"
#include "kernels/runtime/launchers/module_math.hpp"
#include "kernels/runtime/launchers/table.hpp"

namespace warpmark {

using Region = Entry<void (*)(unsigned groups)>;

inline void run_region(std::string_view body, unsigned groups) { Region::named(body)(groups); }

template <class Arguments>
WARPMARK_BODY const Arguments& arguments_in(const LoopSlot& slot) {
  static_assert(sizeof(Arguments) <= sizeof slot.arguments);
  return *static_cast<const Arguments*>(static_cast<const void*>(slot.arguments));
}

}  // namespace warpmark

#define exp(x) warpmark::inline_exp(x)
#define fmin warpmark::inline_fmin
#define fmax warpmark::inline_fmax

#define WARPMARK_LOOP(body, Arguments) \
  static const warpmark::Region body##_entry(#body, warpmark::run_groups<Arguments, body>);
#define WARPMARK_MINIMUM WARPMARK_LOOP
