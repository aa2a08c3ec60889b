#include <fmt/ranges.h>
#include <omp.h>

#include "harness/cli/commands.hpp"
#include "harness/cli/plot_file.hpp"
#include "harness/cli/single_problem.hpp"
#include "harness/formats/trace_file.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/measure/executors.hpp"
#include "harness/measure/requests.hpp"
#include "harness/registry.hpp"

namespace warpmark::cli {
namespace {

/// Whether the GPU would finish sooner although it must first be started and sent the data. The rates are
/// rough, which matters only where the two take about as long.
bool gpu_would_pay(const Problem& problem, double parts) {
  constexpr double kStartSeconds = 0.4;
  constexpr double kCopyBytesPerSecond = 7e9;
  constexpr double kCpuBytesPerSecond = 15e9;
  constexpr double kCpuOperationsPerThreadSecond = 1.5e11;
  const Work work = problem.work();
  const double cpu = std::max(work.bytes / kCpuBytesPerSecond,
                              work.operations / (kCpuOperationsPerThreadSecond * omp_get_max_threads()));
  return parts * cpu >
         kStartSeconds + parts * static_cast<double>(problem.layout.bytes()) / kCopyBytesPerSecond;
}

class Solver final : public PartSolver {
 public:
  Solver(const Workload& workload, const Options& options, TraceRecorder* recorder)
      : workload_(workload), executors_(options.device), recorder_(recorder) {
    if (!options.selection.variants.empty())
      variant_ = &find_variant(workload, options.selection.variants[0]);
  }

  HostArrays solve(const Problem& problem, const HostArrays& given, double parts) override {
    if (variant_ == nullptr) variant_ = &fastest_variant(problem, parts);
    return insist_on(*variant_, [&] {
      const auto executor =
          traced("setup", [&] { return executors_.make(*variant_, problem.layout, given); });
      if (recorder_ != nullptr && variant_->on_gpu && needs_card(variant_->model))
        traced("start tracing", [&] { recorder_->watch_device(); });
      traced("reset", [&] { executor->reset(std::byte{0xff}); });
      const TraceRange range(kSampleRange);
      executor->run([&](Context& context) { variant_->run(problem, context); });
      return executor->results();
    });
  }

  [[nodiscard]] const Variant& variant() const { return *variant_; }

 private:
  const Variant& fastest_variant(const Problem& problem, double parts) {
    const auto has = [&](std::string_view name) {
      return std::ranges::count(workload_.variants, name, &Variant::name) > 0;
    };
    if (has("cuda") && (!has("cpu") || gpu_would_pay(problem, parts)) &&
        !executors_.gpu().why_no_room(problem.layout)) {
      return find_variant(workload_, "cuda");
    }
    return find_variant(workload_, has("cpu") ? "cpu" : kReference);
  }

  const Workload& workload_;
  ExecutorSource executors_;
  TraceRecorder* recorder_;
  const Variant* variant_ = nullptr;
};

Json solve_whole(const Workload& workload, Request& request, PartSolver& solver, Output* output,
                 Picture* picture) {
  const auto [problem, given] = traced("load", [&] { return LoadedProblem(workload, request); });
  const HostArrays solved = solver.solve(*problem, given, 1);
  const TraceRange range("answer");
  // It comes first because it may refuse the answer.
  Json result = problem->result(solved);
  if (output != nullptr) problem->write(request, solved, *output);
  if (picture != nullptr) problem->draw(request, solved, *picture);
  return result;
}

constexpr std::size_t kMostShown = 100;

std::string note_on_rest(const Json& values) {
  return values.size() > kMostShown ? fmt::format(" ... ({} in all; see --json)", values.size()) : "";
}

std::string in_brief(const Json& value) {
  if (!value.is_array()) return plain_text(value);
  Names shown;
  for (std::size_t i = 0; i < std::min(kMostShown, value.size()); ++i) shown.push_back(plain_text(value[i]));
  return fmt::format("{}{}", fmt::join(shown, " "), note_on_rest(value));
}

// NOLINTNEXTLINE(misc-no-recursion)
void print_entries(const Json& object, std::string_view first_lead, std::string_view lead) {
  for (const auto& item : object.items()) {
    const Json& value = item.value();
    if (value.is_null() || (value.is_array() && value.empty())) continue;
    const bool has_objects = value.is_array() && value[0].is_object();
    const std::string text = has_objects ? note_on_rest(value) : " " + in_brief(value);
    fmt::print("{}", wrap(fmt::format("{}{}:{}", std::exchange(first_lead, lead), item.key(), text),
                          lead.size() + 4));
    for (std::size_t i = 0; has_objects && i < std::min(kMostShown, value.size()); ++i) {
      print_entries(value[i], "  - ", "    ");
    }
  }
}

}  // namespace

int solve(const Options& options) {
  const Selection& selection = options.selection;
  const Workload& workload = find_workload(selection.workloads.at(0));
  Request request = single_request(workload, selection, "solve");
  if (!selection.threads.empty()) omp_set_num_threads(selection.threads[0]);
  const auto recorder = options.trace ? std::make_unique<TraceRecorder>() : nullptr;
  Solver solver(workload, options, recorder.get());

  require_distinct_outputs({options.output, options.plot, options.trace});
  std::unique_ptr<Output> output;
  if (options.output) {
    if (workload.writes.empty()) throw InputError("workload '{}' has no --output", workload.name);
    output = std::make_unique<Output>(*options.output, workload.writes_folder, sources_of(request));
  }
  std::unique_ptr<PlotFile> figure;
  if (options.plot) {
    if (workload.draws.empty()) throw InputError("workload '{}' has no --plot", workload.name);
    figure = std::make_unique<PlotFile>(*options.plot, sources_of(request));
  }
  const auto trace =
      options.trace ? std::make_unique<TraceFile>(*options.trace, sources_of(request)) : nullptr;

  Picture* const picture = figure ? &figure->picture : nullptr;
  const Json result = request.input && workload.solve_in_parts
                          ? workload.solve_in_parts(request, solver, output.get(), picture)
                          : solve_whole(workload, request, solver, output.get(), picture);
  if (output) traced("write", [&] { output->commit(); });
  const std::string heading =
      fmt::format("{} by {}", problem_name(workload, request, ""), honest_name(solver.variant()));
  if (figure) {
    const TraceRange range("plot");
    figure->draw(request.input ? fmt::format("{}, from {}", heading,
                                             weakly_canonical(*request.input).filename().string())
                               : heading);
  }
  if (trace) {
    trace->add(heading, recorder->take());
    if (!solver.variant().on_gpu)
      trace->note(
          fmt::format("'{}' runs on the host, so there is no GPU work to show", solver.variant().name));
    else if (!needs_card(solver.variant().model))
      trace->note("OpenCL's device work is not traced");
    trace->commit();
  }

  if (options.json) {
    print_json({{"workload", workload.name},
                {"variant", solver.variant().name},
                {"device", describe_processor(processor_of(solver.variant()))},
                {"params", request.params},
                {"result", result}});
    return kExitFine;
  }
  fmt::print("{}", wrap(heading));
  print_entries(result, "  ", "  ");
  return kExitFine;
}

}  // namespace warpmark::cli
