#include "harness/measure/sampler.hpp"

#include "harness/workload.hpp"
#include "kernels/runtime/stopwatch.hpp"
#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

struct OneOutput : Problem {
  Array<std::int32_t> value = layout.output<std::int32_t>("value", std::size_t{1});

  void fill(const Request& /*request*/, HostArrays& /*arrays*/) const override {}
  [[nodiscard]] Work work() const override { return {}; }
  [[nodiscard]] Json result(const HostArrays& /*arrays*/) const override { return {}; }
};

TEST(Sampler, CatchesAnUnwrittenPoisonValueWhenOnlyTwoRunsAreChecked) {
  const OneOutput problem;
  HostArrays expected{{allocate_pageable(sizeof(std::int32_t))}};
  expected[problem.value][0] = -1;
  // The durations give an odd or an even number of unchecked warm-up runs between the two.
  for (const double seconds : {0.8e-3, 1.5e-3, 3e-3}) {
    const Variant writes_nothing = cpu_variant<OneOutput>("idle", [seconds](const OneOutput&, Context&) {
      for (const Stopwatch clock; clock.seconds() < seconds;) {
      }
    });
    const Measurement found =
        Sampler(problem, writes_nothing, allocate_given(problem.layout), expected, {.budget_seconds = 1e-9})
            .measure();
    EXPECT_THAT(found.fault, testing::StartsWith("value[0]")) << seconds;
  }
}

}  // namespace
}  // namespace warpmark::test
