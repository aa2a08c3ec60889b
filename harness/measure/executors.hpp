// Says whether a variant's programming model can run here, and gives the variant that model's executor.
#pragma once

#include <memory>
#include <optional>

#include "harness/definitions.hpp"
#include "harness/measure/machine.hpp"
#include "kernels/runtime/models.hpp"

namespace warpmark {

/// A variant that has the name of its model.
inline Variant model_variant(ProgrammingModel model, Computation run) {
  return {std::string(name_of(model)), true, std::move(run), model};
}

/// Why the model can run nothing here.
std::optional<std::string> why_not_run(ProgrammingModel model, const Gpu& gpu);
/// Why it cannot run a problem of this size either.
std::optional<std::string> why_not_run(ProgrammingModel model, const Gpu& gpu, const Layout& layout);

/// What the variant runs on, once its device is selected.
Processor processor_of(const Variant& variant);
Json describe_processor(const Processor& processor);
/// The variant's name, with a warning if it is a device variant on a CPU.
std::string honest_name(const Variant& variant);

/// A device variant's measures `total` under the transfer, or `compute` if there is none.
std::unique_ptr<Executor> make_executor(const Variant& variant, const Layout& layout, const HostArrays& given,
                                        std::optional<Transfer> transfer);

}  // namespace warpmark
