#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

#include "kernels/runtime/unavailable.hpp"

namespace warpmark {

/// A mistake in what the user asked for or supplied. It ends the program with exit status 2.
class InputError : public std::runtime_error {
 public:
  template <class... Arguments>
  explicit InputError(fmt::format_string<Arguments...> format, Arguments&&... arguments)
      : std::runtime_error(fmt::format(format, std::forward<Arguments>(arguments)...)) {}
};

}  // namespace warpmark
