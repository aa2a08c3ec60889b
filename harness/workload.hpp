// The one header that a workload needs. `workloads/triad.cpp` is the smallest example.
#pragma once

#include "harness/definitions.hpp"
#include "kernels/runtime/built_with.hpp"

namespace warpmark {

/// `body` takes a `const Derived&` and a `Context&`.
template <class Derived>
Computation computation(auto body) {
  return [body](const Problem& problem, Context& context) {
    body(static_cast<const Derived&>(problem), context);
  };
}

template <class Derived>
Variant cpu_variant(std::string name, auto body) {
  return {std::move(name), false, computation<Derived>(body)};
}

/// A build without CUDA drops `body`, so it may call kernels that do not exist there.
template <class Derived>
Variant gpu_variant(std::string name, [[maybe_unused]] auto body) {
  if constexpr (kBuiltWithCuda) {
    return {std::move(name), true, computation<Derived>(body)};
  } else {
    return {std::move(name), true, {}};
  }
}

template <class Derived>
std::unique_ptr<Problem> make_problem(const Request& request) {
  return std::make_unique<Derived>(request);
}

}  // namespace warpmark
