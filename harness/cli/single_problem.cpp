#include "harness/cli/single_problem.hpp"

#include "harness/measure/executors.hpp"
#include "harness/measure/requests.hpp"

namespace warpmark::cli {

Request single_request(const Workload& workload, const Selection& selection, std::string_view command) {
  if (workload.probe)
    throw InputError("'{}' has no answer to give; measure it with `warpmark probe`", workload.name);
  Choices choices{.input = selection.input, .settings = parse_settings(selection.settings, {&workload})};
  if (!selection.sizes.empty())
    choices.size = index_by_name(selection.sizes[0], names_of(kSizeNames), "size");
  const std::vector<Request> requests = expand_requests(workload, choices);
  if (std::max({requests.size(), selection.workloads.size(), selection.sizes.size(),
                selection.variants.size(), selection.threads.size()}) > 1) {
    throw InputError("{} takes one workload and one value for each option; `run` sweeps lists", command);
  }
  return requests[0];
}

LoadedProblem::LoadedProblem(const Workload& workload, Request& request, double copies) {
  if (request.has_files()) workload.open(request);
  problem = workload.make(request);
  require_host_memory(copies * static_cast<double>(problem->layout.host_bytes()),
                      request.input ? request.input->string() : problem_name(workload, request, ""));
  given = allocate_given(problem->layout);
  problem->fill(request, given);
}

const Gpu& ExecutorSource::gpu() {
  if (!gpu_) gpu_ = traced("start CUDA", [&] { return find_gpu(device_); });
  return *gpu_;
}

std::unique_ptr<Executor> ExecutorSource::make(const Variant& variant, const Layout& layout,
                                               const HostArrays& given) {
  if (variant.on_gpu) {
    if (const auto reason = why_not_run(variant.model, gpu(), layout)) throw Unavailable(*reason);
    select_device_for(variant.model, device_);
  }
  return make_executor(variant, layout, given, Transfer::pageable);
}

}  // namespace warpmark::cli
