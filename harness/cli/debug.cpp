#include <fmt/ranges.h>
#include <omp.h>

#include "harness/cli/commands.hpp"
#include "harness/cli/single_problem.hpp"
#include "harness/debug/lock_step.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/measure/requests.hpp"
#include "harness/registry.hpp"

namespace warpmark::cli {
namespace {

/// NaN, infinities and records stay text.
Json as_number(const std::string& text) {
  const Json number = Json::parse(text, nullptr, false);
  return number.is_number() ? number : Json(text);
}

Json describe(const FieldDifference& found) {
  return {{"field", found.field},
          {"array", found.array},
          {"index", found.index},
          {"column", found.column},
          {"row", found.row},
          {"value", as_number(found.value)},
          {"expected", as_number(found.expected)},
          {"allowance", found.allowance},
          {"differing", found.differing},
          {"elements", found.elements}};
}

Json describe(const DebugReport& report) {
  return {{"verdict", report.verdict},
          {"message", report.message},
          {"step", report.stage.empty() ? Json() : Json(report.step)},
          {"stage", text_or_null(report.stage)},
          {"suspects", report.suspects},
          {"difference", report.difference ? describe(*report.difference) : Json()},
          {"compared_stages", report.compared_stages},
          {"compared_values", report.compared_values},
          {"uncompared", report.uncompared}};
}

void print(const DebugReport& report) {
  const auto line = [](std::string_view label, const std::string& text) {
    constexpr std::size_t kTextColumn = 14;
    fmt::print("{}", wrap(fmt::format("  {:<12}{}", label, text), kTextColumn));
  };
  line(report.verdict, report.message);
  if (const auto& found = report.difference) {
    line("element",
         fmt::format("{}[{}], the first of {} that differ among {}; rounding could explain {:.2g}",
                     found->array, found->index, found->differing, found->elements, found->allowance));
  }
  if (!report.suspects.empty() && report.suspects != Names{report.stage})
    line("suspects", fmt::format("the reference's stages since the last agreement: {}",
                                 fmt::join(report.suspects, ", ")));
  if (!report.uncompared.empty())
    line("uncompared",
         fmt::format("fields that the reference did not name: {}", fmt::join(report.uncompared, ", ")));
}

}  // namespace

int debug(const Options& options) {
  if (const double tolerance = options.tolerance.value_or(0); !std::isfinite(tolerance) || tolerance < 0)
    throw InputError("--tolerance must be a number from 0 up, not {}", tolerance);
  Selection selection = options.selection;
  if (selection.sizes.empty() && !selection.input) selection.sizes = {"small"};
  const Workload& workload = find_workload(selection.workloads.at(0));
  Request request = single_request(workload, selection, "debug");
  const Variant& variant = find_variant(workload, selection.variants.at(0));
  if (!selection.threads.empty()) omp_set_num_threads(selection.threads[0]);

  // The variant's, two references', and the values under comparison.
  constexpr double kCopies = 4;
  const LoadedProblem loaded(workload, request, kCopies);
  const Problem& problem = *loaded.problem;
  const DebugReport report = insist_on(variant, [&] {
    const auto executor = ExecutorSource(options.device).make(variant, problem.layout, loaded.given);
    const Body body = [&](Context& context) { variant.run(problem, context); };
    return debug_variant(workload, problem, loaded.given, body, *executor, options.tolerance);
  });

  if (options.json) {
    Json document{{"workload", workload.name}, {"variant", variant.name}, {"params", request.params}};
    document.update(describe(report));
    print_json(document);
  } else {
    fmt::print("{}", wrap(fmt::format("{}: {} against the reference", problem_name(workload, request, ""),
                                      variant.name)));
    print(report);
  }
  return report.verdict == "same" ? kExitFine : kExitBrokenCase;
}

}  // namespace warpmark::cli
