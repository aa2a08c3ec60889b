#include "tests/workloads/agreement.hpp"

#include <hwy/targets.h>
#include <omp.h>

#include <set>

#include "harness/measure/executors.hpp"
#include "harness/measure/requests.hpp"
#include "harness/measure/sampler.hpp"
#include "harness/registry.hpp"

namespace warpmark::test {
namespace {

void expect_cpu_agreement(const Instance& instance, const Variant& variant) {
  const int usual_threads = omp_get_max_threads();
  int threads = 0;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    omp_set_num_threads(threads++ % 3 + 1);
    EXPECT_EQ(instance.fault_on_host(instance.variant(variant.name)), "")
        << instance.name << "/" << variant.name << " on " << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
  omp_set_num_threads(usual_threads);
}

/// The other models share CUDA's executors, so for them it is enough to try the transfer that splits the
/// work.
bool is_worth_testing(const Variant& variant, Transfer transfer, const Layout& layout) {
  if (transfer == Transfer::overlapped) return layout.items() != 0;
  return variant.model == ProgrammingModel::cuda && !test_gpu().why_not(transfer);
}

/// Without a card OpenCL runs on the CPU, and its tests with the CPU's.
Side side_of(const Variant& variant) {
  return variant.on_gpu && (needs_card(variant.model) || test_gpu().info) ? Side::gpu : Side::cpu;
}

void expect_device_agreement(const Instance& instance, const Variant& variant) {
  const Layout& layout = instance.problem->layout;
  if (const auto reason = why_not_run(variant.model, test_gpu(), layout)) throw Unavailable(*reason);
  const Body body = instance.variant(variant.name);
  EXPECT_EQ(instance.fault_of(body, *make_executor(variant, layout, instance.given, {})), "")
      << instance.name << "/" << variant.name << " resident";
  for (std::size_t i = 0; i < kTransferNames.size(); ++i) {
    const auto transfer = static_cast<Transfer>(i);
    if (!is_worth_testing(variant, transfer, layout)) continue;
    EXPECT_EQ(instance.fault_of(body, *make_executor(variant, layout, instance.given, transfer)), "")
        << instance.name << "/" << variant.name << "/" << name_of(transfer);
  }
}

}  // namespace

Instance::Instance(std::string_view workload_name, const Names& settings,
                   std::optional<std::filesystem::path> input)
    : workload(find_workload(workload_name)) {
  Request request = expand_requests(workload, {.input = std::move(input),
                                               .settings = parse_settings(settings, {&workload})})
                        .at(0);
  if (request.has_files()) workload.open(request);
  name = problem_name(workload, request, request.input.value_or("").filename());
  problem = workload.make(request);
  given = allocate_given(problem->layout);
  problem->fill(request, given);
  expected = make_expected(workload, *problem, given).arrays;
}

Body Instance::variant(std::string_view variant_name) const {
  return [this, &found = find_variant(workload, variant_name)](Context& context) {
    found.run(*problem, context);
  };
}

std::string Instance::fault_of(const Body& body, Executor& executor) const {
  executor.reset(std::byte{0xff});
  executor.run(body);
  return problem->check(executor.results(), expected, workload.accuracy.tolerance).fault.value_or("");
}

std::string Instance::fault_on_host(const Body& body) const {
  return fault_of(body, *make_host_executor(problem->layout, given));
}

const Gpu& test_gpu() {
  static const Gpu gpu = find_gpu(0);
  return gpu;
}

void Agreement::SetUp() {
  if (GetParam() == Side::gpu && !test_gpu().info) GTEST_SKIP() << test_gpu().why_absent;
}

void Agreement::expect_agreement(const Instance& instance) {
  for (const Variant& variant : instance.workload.variants) {
    if (variant.name == kReference || side_of(variant) != GetParam()) continue;
    try {
      (variant.on_gpu ? expect_device_agreement : expect_cpu_agreement)(instance, variant);
    } catch (const Unavailable& reason) {
      // Only a library's baseline or an optional model may decline a problem.
      EXPECT_FALSE(variant.name == "cpu" || variant.name.starts_with("cuda")) << instance.name;
      static std::set<std::string> said;
      const std::string line =
          fmt::format("SKIPPED {}/{}: {}\n", instance.workload.name, variant.name, reason.what());
      if (said.insert(line).second) fmt::print("{}", line);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Agreement, testing::Values(Side::cpu, Side::gpu),
                         [](const auto& side) { return side.param == Side::cpu ? "Cpu" : "Gpu"; });

}  // namespace warpmark::test
