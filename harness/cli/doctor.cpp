#include "harness/build_stamp.hpp"
#include "harness/cli/commands.hpp"
#include "harness/cli/plotter.hpp"
#include "harness/formats/units.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/measure/warnings.hpp"
#include "harness/registry.hpp"
#include "kernels/runtime/built_with.hpp"
#include "kernels/runtime/models.hpp"

namespace warpmark::cli {
namespace {

Json finding(std::string_view name, bool present, const std::string& detail) {
  return {{"name", name}, {"status", present ? "ok" : "missing"}, {"detail", detail}};
}

Json describe_gpu(const Gpu& gpu) {
  if (!gpu.info) return finding("gpu", false, gpu.why_absent + "; GPU cases will be skipped");
  const DeviceInfo& card = *gpu.info;
  return finding("gpu", true,
                 fmt::format("{}, compute capability {}, {} free, driver {} for CUDA {}", card.name,
                             card.compute_capability, format_bytes(static_cast<double>(card.free_bytes)),
                             card.driver, card.cuda_driver));
}

Json examine_model(ProgrammingModel model, const Gpu& gpu) {
  const std::optional<std::string> lack = why_not_installed(model, gpu.info.has_value());
  if (lack) return finding(name_of(model), false, *lack);
  if (gpu.info) return finding(name_of(model), true, "installed");
  return finding(
      name_of(model), !needs_card(model),
      needs_card(model) ? "installed, but it needs a GPU" : "installed; cases that run on a CPU are marked");
}

Json examine_plots() {
  try {
    return finding("plots", true, find_python());
  } catch (const InputError& error) {
    return finding("plots", false, error.what());
  }
}

}  // namespace

int doctor(const Options& options) {
  const Gpu gpu = examine_gpu(options.device);
  const BuildStamp& stamp = build_stamp();
  Json checks = Json::array({finding("cpu", true,
                                     fmt::format("{}, {} usable cores, {} of memory free", cpu_model(),
                                                 usable_cores(), format_bytes(available_host_memory()))),
                             finding("build", true, fmt::format("{}, {}", stamp.build_type, stamp.compiler)),
                             finding("cuda toolkit", kBuiltWithCuda,
                                     kBuiltWithCuda ? std::string(stamp.cuda_compiler)
                                                    : "put CUDA 12 or 13's nvcc on PATH and build again"),
                             describe_gpu(gpu), examine_plots()});
  for (const ProgrammingModel model : kProgrammingModels) {
    if (model != ProgrammingModel::cuda) checks.push_back(examine_model(model, gpu));
  }
  for (const Workload& workload : workloads()) {
    for (const Dependency& dependency : workload.dependencies) {
      const std::optional<std::string> reason = dependency.why_missing();
      checks.push_back(finding(dependency.name, !reason, reason.value_or("for " + workload.name)));
    }
  }
  const std::vector<std::string> warnings = measurement_warnings(gpu, options.selection.threads);

  if (options.json) {
    print_json({{"machine", describe_machine(gpu, "")},
                {"software", describe_software()},
                {"checks", checks},
                {"warnings", warnings}});
  } else {
    constexpr std::size_t kDetailColumn = 27;
    for (const Json& check : checks) {
      fmt::print("{}", wrap(fmt::format("{:<9}{:<18}{}", plain_text(check["status"]),
                                        plain_text(check["name"]), plain_text(check["detail"])),
                            kDetailColumn));
    }
    for (const std::string& warning : warnings)
      fmt::print("{}", wrap(fmt::format("{:<9}{}", "warning", warning), 9));
  }
  return options.requires_gpu && !gpu.info ? kExitBrokenCase : kExitFine;
}

}  // namespace warpmark::cli
