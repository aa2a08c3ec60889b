#include "kernels/runtime/models.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "kernels/runtime/backend.hpp"
#include "kernels/runtime/built_with.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/opencl/opencl.hpp"
#include "kernels/runtime/shared_library.hpp"
#include "kernels/runtime/unavailable.hpp"

namespace warpmark {
namespace {

constexpr bool kBuiltWithOpenCl = WARPMARK_HAS_OPENCL != 0;
constexpr const char* kNoOpenCl = "built without OpenCL: install opencl-c-headers and build again";

std::optional<std::string> why_no_directives(ProgrammingModel model) {
  if (!kBuiltWithCuda) return "built without the CUDA toolkit, whose memory this model works on";
  const std::filesystem::path prefix =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  if (!exists(prefix / "lib" / module_of(model))) {
    return fmt::format("lib/{} is missing: install gcc-{}-offload-nvptx and build again with GCC",
                       module_of(model), __GNUC__ < 12 ? 12 : __GNUC__);
  }
  try {
    const SharedLibrary plugin("libgomp-plugin-nvptx.so.1");
  } catch (const Unavailable& reason) {
    return fmt::format("{}: install libgomp-plugin-nvptx1", reason.what());
  }
  return std::nullopt;
}

/// The first call's `index` stands.
Backend& opencl_backend([[maybe_unused]] int index) {
  if constexpr (kBuiltWithOpenCl)
    return opencl::backend(index);
  else
    throw Unavailable(kNoOpenCl);
}

}  // namespace

std::string module_of(ProgrammingModel model, std::string_view family) {
  return fmt::format("libwarpmark_{}{}{}.so", model == ProgrammingModel::openacc ? "openacc" : "omp_target",
                     family.empty() ? "" : "_", family);
}

std::optional<std::string> why_not_installed(ProgrammingModel model, bool has_card) {
  if (model == ProgrammingModel::cuda) return std::nullopt;
  if (model != ProgrammingModel::opencl) return why_no_directives(model);
  if constexpr (kBuiltWithOpenCl)
    return opencl::why_no_driver(has_card);
  else
    return kNoOpenCl;
}

std::optional<std::string> why_model_cannot(ProgrammingModel model, Transfer transfer) {
  const bool shares_memory =
      transfer == Transfer::zero_copy || transfer == Transfer::managed || transfer == Transfer::system;
  if (model != ProgrammingModel::opencl || !shares_memory) return std::nullopt;
  return "OpenCL kernels here read only device memory, which takes explicit copies";
}

void select_device_for(ProgrammingModel model, int index) {
  try {
    select_device(index);
  } catch (const NoDevice&) {
    if (needs_card(model)) throw;
  }
  if (!needs_card(model)) opencl_backend(index);
}

bool is_selected_card(const Processor& processor) { return processor.is_gpu && selected_card(); }

Backend& backend_of(ProgrammingModel model) {
  return needs_card(model) ? cuda_backend(model) : opencl_backend(0);
}

}  // namespace warpmark
