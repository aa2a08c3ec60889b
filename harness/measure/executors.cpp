#include "harness/measure/executors.hpp"

#include "kernels/runtime/backend.hpp"

namespace warpmark {

std::optional<std::string> why_not_run(ProgrammingModel model, const Gpu& gpu) {
  if (needs_card(model) && !gpu.info) return gpu.why_absent;
  return why_not_installed(model, gpu.info.has_value());
}

std::optional<std::string> why_not_run(ProgrammingModel model, const Gpu& gpu, const Layout& layout) {
  if (auto reason = why_not_run(model, gpu)) return reason;
  if (auto reason = gpu.info ? gpu.why_no_room(layout) : std::nullopt) return reason;
  if (model != ProgrammingModel::opencl) return std::nullopt;
  // Its device memory lies in host memory, or has a shadow there, beside the input and the staging buffers.
  return why_no_host_memory(static_cast<double>(layout.device_bytes() + 2 * layout.bytes()));
}

Processor processor_of(const Variant& variant) {
  static const Processor kHost{.is_gpu = false, .name = cpu_model()};
  return variant.on_gpu ? backend_of(variant.model).processor() : kHost;
}

Json describe_processor(const Processor& processor) {
  return {{"kind", processor.is_gpu ? "gpu" : "cpu"}, {"name", processor.name}};
}

std::string honest_name(const Variant& variant) {
  return variant.name + (variant.on_gpu && !processor_of(variant).is_gpu ? " (CPU)" : "");
}

std::unique_ptr<Executor> make_executor(const Variant& variant, const Layout& layout, const HostArrays& given,
                                        std::optional<Transfer> transfer) {
  if (!variant.on_gpu) return make_host_executor(layout, given);
  return transfer ? make_transfer_executor(layout, given, *transfer, variant.model)
                  : make_compute_executor(layout, given, variant.model);
}

}  // namespace warpmark
