// Gives a variant the executor of its programming model.
#pragma once

#include <memory>
#include <optional>

#include "harness/definitions.hpp"
#include "kernels/runtime/executor.hpp"

namespace warpmark {

/// A device variant's measures `total` under the transfer, or `compute` if there is none.
inline std::unique_ptr<Executor> make_executor(const Variant& variant, const Layout& layout,
                                               const HostArrays& given, std::optional<Transfer> transfer) {
  if (!variant.on_gpu) return make_host_executor(layout, given);
  return transfer ? make_transfer_executor(layout, given, *transfer, variant.model)
                  : make_compute_executor(layout, given, variant.model);
}

}  // namespace warpmark
