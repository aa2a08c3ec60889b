// Which programming models can run here, and on what. Asking starts none of them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "kernels/runtime/executor.hpp"

namespace warpmark {

inline constexpr std::array kProgrammingModels{ProgrammingModel::cuda, ProgrammingModel::openacc,
                                               ProgrammingModel::omp_target, ProgrammingModel::opencl};

constexpr std::string_view name_of(ProgrammingModel model) {
  constexpr std::array<std::string_view, 4> kNames{"cuda", "openacc", "omp-target", "opencl"};
  return kNames[static_cast<std::size_t>(model)];
}

/// OpenCL has devices of its own, where there is no card.
constexpr bool needs_card(ProgrammingModel model) { return model != ProgrammingModel::opencl; }

/// The file that holds the loops of OpenACC or OpenMP target, or a family's own source for that model.
std::string module_of(ProgrammingModel model, std::string_view family = {});

/// What software the model lacks, and how to get it.
std::optional<std::string> why_not_installed(ProgrammingModel model, bool has_card);
std::optional<std::string> why_model_cannot(ProgrammingModel model, Transfer transfer);

/// `select_device`, except that a model which needs no card goes on without one, and starts its own device.
void select_device_for(ProgrammingModel model, int index);
/// Whether the functions of `device.hpp` describe this processor.
bool is_selected_card(const Processor& processor);

/// JSON: the lines of source that each model needed, as counted at build time. `null` if they were not.
std::string_view model_lines();

}  // namespace warpmark
