// Planning and reporting for a card that is only described, so these run on any machine.
#include "harness/measure/plan.hpp"

#include <sstream>

#include "harness/analysis/case_records.hpp"
#include "harness/formats/table.hpp"
#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

Plan plan_for(const Selection& selection, std::size_t free_bytes = std::size_t{80} << 30) {
  DeviceInfo card;
  card.free_bytes = card.total_bytes = free_bytes;
  card.pages_on_demand = true;
  return make_plan(selection, [&] { return Gpu{.info = card}; });
}

/// Case names without the problem's part.
Names cases_of(const PlannedProblem& planned) {
  return names_of(planned.cases, [&](const Case& each) { return each.name.substr(planned.name.size() + 1); });
}

TEST(Plan, ACaseTooLargeForTheCardIsSkippedInASuiteAndRefusedOtherwise) {
  constexpr std::size_t kFree = 300'000'000;
  const Plan plan = plan_for({.workloads = {"triad"}, .suite = "nightly"}, kFree);
  const Json records = case_records(plan.problems.at(0));
  ASSERT_EQ(records.size(), 1);
  EXPECT_EQ(records[0]["status"], "skipped");
  EXPECT_EQ(records[0]["params"]["n"], 1 << 24);
  EXPECT_THAT(records[0]["reason"], AllOf(HasSubstr("needs 469762048 bytes"), HasSubstr("300000000 bytes")));

  EXPECT_THAT(refusal([] { plan_for({.workloads = {"triad"}}, kFree); }), HasSubstr("device memory"));
  EXPECT_EQ(refusal([] { plan_for({.workloads = {"triad"}, .variants = {"cpu"}}, kFree); }), "(accepted)");
}

TEST(Plan, NightlyIsCpuAndPinnedCudaPlusTheTransferStudy) {
  for (const PlannedProblem& planned : plan_for({.suite = "nightly", .threads = {2}}).problems) {
    if (planned.workload->probe) {
      EXPECT_EQ(planned.cases.size(), 1);
      EXPECT_THAT(planned.workload->name,
                  testing::Not(testing::AnyOf("probe-storage", "probe-false-sharing")));
      continue;
    }
    EXPECT_EQ(planned.size, "medium");
    if (planned.workload->name == "dijkstra") {
      EXPECT_THAT(cases_of(planned), testing::IsSupersetOf({"cuda/managed", "cuda-roundtrip/zero-copy"}));
    } else {
      EXPECT_THAT(cases_of(planned), testing::ElementsAre("cpu/threads=2", "cuda/pinned"));
    }
  }
}

TEST(Plan, QuickRunsOtherGpuVariantsOnceAndPinned) {
  const Plan plan = plan_for({.workloads = {"snn"}, .suite = "quick"});
  EXPECT_THAT(cases_of(plan.problems.front()), testing::IsSupersetOf({"cuda/managed", "openacc/pinned"}));
  EXPECT_THAT(cases_of(plan.problems.front()), testing::Not(testing::Contains("openacc/managed")));
  EXPECT_THAT(cases_of(plan.problems.back()), testing::Contains("cuda/managed"));
  EXPECT_THAT(cases_of(plan.problems.back()), testing::Not(testing::Contains("openacc/pinned")));
}

/// Gives each task three processes whose medians are 0.9, 1 and 1.2 times its entry in `seconds`.
void pretend_measured(PlannedProblem& planned, const std::vector<double>& seconds) {
  ASSERT_EQ(planned.tasks.size(), seconds.size());
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    for (const double factor : {0.9, 1.0, 1.2}) {
      Measurement& measured = planned.tasks[i].processes.emplace_back();
      // Pooling the samples would give another median than taking each process's first.
      measured.seconds.assign(factor > 1 ? 9 : 1, factor * seconds[i]);
      measured.h2d = {{0.5 * seconds[i]}, 800, 2};
      measured.d2h = {{0.25 * seconds[i]}, 400, 1};
    }
  }
}

RunRecord pretend_run(const std::vector<double>& seconds) {
  Plan plan = plan_for({.workloads = {"triad"},
                        .variants = {"cuda"},
                        .transfers = {"pinned", "overlapped", "system"},
                        .threads = {1, 4}});
  pretend_measured(plan.problems.at(0), seconds);
  const Json run{{"id", "r"},
                 {"commit", nullptr},
                 {"dirty", false},
                 {"machine", {{"name", "m"}}},
                 {"warnings", Json::array()}};
  return {run, case_records(plan.problems[0])};
}

TEST(CaseRecords, DerivesEachFigureAsDefined) {
  // One thread, four threads, compute, pinned, overlapped, system.
  const std::vector<Json> cases = pretend_run({64, 32, 1, 8, 4, 0}).cases;
  const Json& pinned = cases.at(2);
  EXPECT_EQ(pinned["seconds"],
            Json({{"total", 8}, {"compute", 1}, {"h2d", 4}, {"d2h", 2}, {"other", 1}, {"setup", 0}}));
  EXPECT_EQ(pinned["copy_overhead"], 0.875);
  EXPECT_EQ(pinned["speedup"]["total"], 4);
  EXPECT_EQ(pinned["speedup"]["compute"], 32);
  EXPECT_EQ(pinned["speedup"]["one_core"], 8);
  EXPECT_EQ(pinned["speedup"]["baseline"]["threads"], 4);
  EXPECT_EQ(cases.at(3)["seconds"]["compute"], 1);
  EXPECT_TRUE(cases.at(3)["seconds"]["other"].is_null());
  EXPECT_EQ(cases.at(4)["status"], "skipped");
  EXPECT_TRUE(cases.at(0)["copy_overhead"].is_null());
}

TEST(Table, SaysWhoWinsAndFitsTheTerminal) {
  EXPECT_THAT(
      format_table(pretend_run({64, 32, 1, 8, 4, 0})),
      HasSubstr("triad: cuda overlapped wins end to end: 8.00x as fast as the baseline, cpu 4 threads"));
  const std::string losing = format_table(pretend_run({1.11e-7, 2.22e-7, 1e-9, 0.123, 999.9, 0}));
  EXPECT_THAT(losing,
              HasSubstr("triad: cpu 1 thread wins end to end: the best GPU case, cuda pinned, takes"));
  std::istringstream lines(losing);
  for (std::string line; std::getline(lines, line);) {
    EXPECT_LE(std::ranges::count_if(line, [](unsigned char byte) { return (byte & 0xc0) != 0x80; }), 120)
        << line;
  }
}

}  // namespace
}  // namespace warpmark::test
