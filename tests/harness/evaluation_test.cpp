// Probes, the roofline, energy and break-even.
#include <atomic>
#include <thread>

#include "harness/analysis/crossing.hpp"
#include "harness/analysis/roofline.hpp"
#include "harness/measure/energy.hpp"
#include "harness/measure/sampler.hpp"
#include "harness/measure/sizing.hpp"
#include "harness/registry.hpp"
#include "kernels/runtime/stopwatch.hpp"
#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

/// Each probe's trial passes its own check, and fails it when the timed part does nothing.
TEST_P(Agreement, TinyProbesProveTheirWork) {
  int checked = 0;
  for (const Workload& workload : workloads()) {
    if (!workload.probe || workload.variants[0].on_gpu != (GetParam() == Side::gpu)) continue;
    const std::vector<Setting> settings{{"folder", {testing::TempDir()}},
                                        {"memory", {"pageable", "pinned", "zero-copy", "managed"}}};
    for (const Request& request :
         expand_requests(workload, {.size = 0, .settings = settings, .sweeps = true})) {
      const auto problem = workload.make(request);
      const HostArrays given = allocate_given(problem->layout);
      const HostArrays expected = make_expected(workload, *problem, given).arrays;
      Variant variant = workload.variants[0];
      Sampler sampler(*problem, variant, given, expected, {.threads = 2});
      const std::string name = problem_name(workload, request, "");
      sampler.run_once();
      EXPECT_TRUE(sampler.check()) << name << ": " << sampler.fault();
      variant.run = [](const Problem& /*problem*/, Context& /*context*/) {};
      sampler.run_once();
      EXPECT_FALSE(sampler.check()) << name;
      ++checked;
    }
  }
  EXPECT_GE(checked, 10);
}

Json gpu_case(double bytes, double operations, double seconds) {
  return {{"transfer", "pinned"},
          {"seconds", {{"compute", seconds}}},
          {"work",
           {{"bytes", bytes}, {"operations", operations}, {"arithmetic", "fp64"}, {"working_set", bytes}}}};
}

TEST(Roofline, NamesTheCeilingThatBindsAndFlagsWhatPassesIt) {
  const Ceilings ceilings{
      {"gpu.memory", 1e12}, {"gpu.copy", 0.9e12}, {"gpu.fp64", 1e13}, {"cpu.memory", 1e11}};
  const Json machine{{"gpu", {{"l2_bytes", 5e7}}}};
  const Json streaming = roofline_of(gpu_case(1e9, 1e9, 2e-3), machine, ceilings);
  EXPECT_EQ(streaming["bound"], "gpu.memory");
  EXPECT_DOUBLE_EQ(streaming["share"], 0.5);
  EXPECT_EQ(streaming["fits_in_cache"], false);
  EXPECT_EQ(streaming["above_roof"], false);

  const Json dense = roofline_of(gpu_case(1e6, 3e10, 2e-3), machine, ceilings);
  EXPECT_EQ(dense["bound"], "gpu.fp64");
  EXPECT_DOUBLE_EQ(dense["share"], 1.5);
  EXPECT_EQ(dense["fits_in_cache"], true);
  EXPECT_EQ(dense["above_roof"], true);

  EXPECT_TRUE(roofline_of(gpu_case(1e9, 1e9, 2e-3), machine, {{"cpu.memory", 1e11}}).is_null());
}

TEST(Roofline, TakesNoCeilingFromASharedCard) {
  Ceilings ceilings;
  Json probe{{"probe", {{"ceiling", "gpu.memory"}, {"rate", 3e12}}}};
  note_ceiling(ceilings, probe);
  probe["probe"]["rate"] = 1e12;
  probe["sampling"]["contended"] = true;
  note_ceiling(ceilings, probe);
  EXPECT_EQ(ceilings, (Ceilings{{"gpu.memory", 3e12}}));
}

TEST(BreakEven, IsTheSizeFromWhichTheGpuKeepsWinning) {
  const auto points = [](std::initializer_list<double> totals) {
    std::vector<SizePoint> all;
    for (const double total : totals)
      all.push_back({.params = {}, .cpu = 1, .total = total, .first_call = 9});
    return all;
  };
  EXPECT_EQ(find_crossing(points({3, 0.9, 1.1, 0.8, 0.5}), Call::steady), 3);
  EXPECT_EQ(find_crossing(points({0.9, 0.5}), Call::steady), 0);
  EXPECT_EQ(find_crossing(points({0.9, 0.5, 1.2}), Call::steady), std::nullopt);
  EXPECT_EQ(find_crossing(points({0.9, 0.5}), Call::first), std::nullopt);
}

TEST(BreakEven, CountsTheUsesThatRepayOneCopy) {
  // The copy costs 9, and each use gains 3: three uses only draw level.
  SizePoint point{.params = {}, .cpu = 4, .total = 10, .compute = 1, .cpu_first_call = 5, .first_call = 36};
  EXPECT_EQ(repaying_uses(point, Call::steady), 4);
  EXPECT_EQ(repaying_uses(point, Call::first), 12);
  point.compute = 4;
  EXPECT_EQ(repaying_uses(point, Call::steady), std::nullopt);
  point.total = 3.9;
  EXPECT_EQ(repaying_uses(point, Call::steady), 1);
  EXPECT_DOUBLE_EQ(program_speedup(10, 0.5), 1 / 0.55);
}

TEST(SizeLine, LeadsFromEveryWorkloadsUsualSizeToBothEnds) {
  for (const Workload& workload : workloads()) {
    if (workload.probe) continue;
    const SizeLine line(workload, expand_requests(workload, {}).at(0), {});
    const double usual = line.bytes_at(line.usual()).value_or(0);
    const double larger = line.bytes_at(line.step(line.usual(), 4).value_or(0)).value_or(0);
    EXPECT_GE(larger, 4 * usual) << workload.name;
    EXPECT_LT(larger, 9 * usual) << workload.name;
    std::int64_t smallest = line.usual();
    while (const auto next = line.step(smallest, 0.25)) smallest = *next;
    EXPECT_LE(line.bytes_at(smallest).value_or(usual), usual / 2) << workload.name;
  }
}

/// A card that draws 100 W at rest and 500 W at work, and whose counter moves every 50 ms.
class SimulatedCard {
 public:
  void work(int milliseconds) {
    const Stopwatch busy;
    std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds));
    busy_seconds_ += busy.seconds();
  }

  std::optional<double> read() {
    if (const double now = clock_.seconds(); now > next_step_) {
      joules_ = 100 * now + 400 * busy_seconds_;
      next_step_ = now + 0.05;
    }
    return joules_;
  }

 private:
  Stopwatch clock_;
  std::atomic<double> busy_seconds_ = 0;
  double joules_ = 0;
  double next_step_ = 0;
};

TEST(Energy, SpansSeveralStepsOfTheCounterAndLeavesOutTheResets) {
  SimulatedCard card;
  const Json energy = measure_energy({[&] { return card.read(); }, [&] { card.work(1); },
                                      [] { std::this_thread::sleep_for(std::chrono::milliseconds(2)); }});
  EXPECT_GE(energy["window_seconds"], 0.19);
  // With the resets left in it would be 700 W, and as a plain mean 233 W.
  EXPECT_NEAR(energy["watts"], 500, 150);
  EXPECT_GT(energy["joules"], 0.3);
}

TEST(Energy, IsAbsentWithoutACounter) {
  EXPECT_TRUE(measure_energy({[] { return std::optional<double>(); }, [] {}}).is_null());
}

}  // namespace
}  // namespace warpmark::test
