// The launchers and executors by themselves. This file keeps clear of the harness, whose headers are slow.
#include <gtest/gtest.h>

#include <optional>

#include "kernels/runtime/device.hpp"
#include "kernels/runtime/launchers/module_math.hpp"
#include "kernels/runtime/models.hpp"
#include "kernels/runtime/stages.hpp"
#include "kernels/runtime/unavailable.hpp"
#include "tests/support/bodies.h"

namespace warpmark::test {
namespace {

constexpr std::byte kPoison{0xff};

/// A grid of distinct values of both signs, with a column of padding.
struct Grid {
  explicit Grid(LoopExtent size) : extent(size) {
    const std::span<double> values = given[input];
    for (std::size_t i = 0; i < cells; ++i) values[i] = static_cast<double>((i * 7919 + 5) % 1000003) - 5e5;
    std::ranges::fill(given[sums], 1.0);
  }

  [[nodiscard]] TestGrid between(Context& context, auto from, Array<double> to) const {
    return {context[from].data(), context[to].data(), extent.columns + 1};
  }
  [[nodiscard]] bool is_inside(std::size_t cell) const {
    return static_cast<Index>(cell) % (extent.columns + 1) < extent.columns;
  }

  LoopExtent extent;
  std::size_t cells = static_cast<std::size_t>((extent.columns + 1) * extent.rows);
  Layout layout;
  Array<const double> input = layout.input<double>("input", cells);
  Array<double> sums = layout.state<double>("sums", cells);
  Array<double> negated = layout.scratch<double>("negated", cells);
  /// No machine could allocate it.
  Array<std::byte> unused = layout.scratch<std::byte>("unused", std::size_t{1} << 60);
  HostArrays given = allocate_given(layout);
};

/// The parameter is a model, or none for the host.
class Launchers : public testing::TestWithParam<std::optional<ProgrammingModel>> {
 protected:
  void SetUp() override {
    const std::optional<ProgrammingModel> model = GetParam();
    if (!model) return;
    try {
      select_device_for(*model, 0);
    } catch (const NoDevice& absent) {
      GTEST_SKIP() << absent.what();
    } catch (const Unavailable& reason) {
      GTEST_SKIP() << reason.what();
    }
    if (const auto reason = why_not_installed(*model, true)) GTEST_SKIP() << *reason;
  }

  static std::unique_ptr<Executor> resident_executor(const Grid& grid) {
    const std::optional<ProgrammingModel> model = GetParam();
    return model ? make_compute_executor(grid.layout, grid.given, *model)
                 : make_host_executor(grid.layout, grid.given);
  }

  static std::vector<std::unique_ptr<Executor>> executors(const Grid& grid) {
    std::vector<std::unique_ptr<Executor>> all;
    const std::optional<ProgrammingModel> model = GetParam();
    all.push_back(resident_executor(grid));
    if (!model) return all;
    for (const Transfer transfer : {Transfer::pageable, Transfer::pinned, Transfer::zero_copy}) {
      if (!why_model_cannot(*model, transfer))
        all.push_back(make_transfer_executor(grid.layout, grid.given, transfer, *model));
    }
    return all;
  }

  /// Subtracts the input from the sums by way of scratch, and finds the least of the negated input.
  static Timing expect_subtraction(const Grid& grid, Executor& executor, Residence residence) {
    double least = 0;
    executor.reset(kPoison);
    const Timing timing = executor.run([&](Context& context) {
      Stages stages(context, residence);
      const Field input("input", grid.input);
      const Field negated("negated", grid.negated);
      const Field sums("sums", grid.sums);
      const TestGrid adding = grid.between(context, grid.negated, grid.sums);
      stages.run("negate", test_negate_loop, grid.between(context, grid.input, grid.negated), grid.extent,
                 {input}, {negated});
      stages.run("add", test_add_loop, adding, grid.extent, {negated, sums, sums}, {sums});
      least = stages.least(test_value_loop, adding, grid.extent, {negated});
    });
    const std::span<const double> sums = executor.results()[grid.sums];
    double expected_least = std::numeric_limits<double>::infinity();
    std::size_t wrong = 0;
    for (std::size_t i = 0; i < grid.cells; ++i) {
      const double value = grid.given[grid.input][i];
      wrong += sums[i] == (grid.is_inside(i) ? 1 - value : 1) ? 0 : 1;
      if (grid.is_inside(i)) expected_least = std::min(expected_least, -value);
    }
    EXPECT_EQ(wrong, 0) << grid.extent.columns << " x " << grid.extent.rows;
    EXPECT_EQ(least, expected_least) << grid.extent.columns << " x " << grid.extent.rows;
    return timing;
  }
};

TEST_P(Launchers, VisitEachElementOnceInTinyLoops) {
  for (const LoopExtent extent : {LoopExtent{1, 1}, {0, 3}, {257, 1}, {3, 200}, {131, 5}}) {
    const Grid grid(extent);
    for (const auto& executor : executors(grid)) expect_subtraction(grid, *executor, Residence::resident);
  }
}

TEST_P(Launchers, VisitEachElementOnceInLongAndTallLoops) {
  for (const LoopExtent extent : {LoopExtent{1'000'003, 1}, {65, 131'075}}) {
    const Grid grid(extent);
    expect_subtraction(grid, *resident_executor(grid), Residence::resident);
  }
}

TEST_P(Launchers, RoundTripsCopyEachArrayOfAStageOnce) {
  const Grid grid({40, 9});
  const auto all = executors(grid);
  for (std::size_t i = 0; i < all.size(); ++i) {
    expect_subtraction(grid, *all[i], Residence::round_trip);
    const Timing timing = expect_subtraction(grid, *all[i], Residence::round_trip);
    if (i != 1 && i != 2) continue;
    // Beside the stages' copies, input and state go in at the start and state comes back at the end.
    EXPECT_EQ(timing.h2d.count, 4 + 2);
    EXPECT_EQ(timing.d2h.count, 2 + 1);
    EXPECT_EQ(timing.d2h.bytes, 3 * grid.cells * sizeof(double));
  }
}

TEST_P(Launchers, ScratchIsPoisonedAtItsFirstUseAndAtEachReset) {
  const Grid grid({5, 5});
  for (const auto& executor : executors(grid)) {
    EXPECT_TRUE(executor->needs_reset());
    for (int run = 0; run < 2; ++run) {
      executor->reset(kPoison);
      executor->run([&](Context& context) {
        EXPECT_TRUE(std::isnan(context.to_host(grid.negated)[7]));
        context.host(grid.negated)[7] = 2;
        context.to_device(grid.negated);
        context.loops().for_each(test_add_loop, grid.between(context, grid.negated, grid.sums), grid.extent);
      });
      EXPECT_EQ(executor->results()[grid.sums][7], 3);
    }
  }
}

template <class Real>
void expect_exp_within_two_units(Real reach) {
  using Limits = std::numeric_limits<Real>;
  for (int i = -20'000; i <= 20'000; ++i) {
    const Real x = reach * static_cast<Real>(i) / 20'011;
    const Real exact = std::exp(x);
    if (std::isinf(exact)) {
      ASSERT_EQ(inline_exp(x), exact) << x;
    } else {
      ASSERT_LE(std::abs(inline_exp(x) - exact), 2 * (std::nextafter(exact, Limits::infinity()) - exact))
          << x;
    }
  }
  EXPECT_TRUE(std::isnan(inline_exp(Limits::quiet_NaN())));
  EXPECT_EQ(inline_exp(-Limits::infinity()), 0);
}

TEST(ModuleMath, AgreesWithTheCLibrary) {
  expect_exp_within_two_units(130.0F);
  expect_exp_within_two_units(800.0);
  EXPECT_EQ(inline_fmin(NAN, 2.0F), 2);
  EXPECT_EQ(inline_fmax(-1.0F, NAN), -1);
}

INSTANTIATE_TEST_SUITE_P(Host, Launchers, testing::Values(std::nullopt), [](const auto&) { return "Cpu"; });
INSTANTIATE_TEST_SUITE_P(Cuda, Launchers, testing::Values(ProgrammingModel::cuda),
                         [](const auto&) { return "Gpu"; });
INSTANTIATE_TEST_SUITE_P(OpenAcc, Launchers, testing::Values(ProgrammingModel::openacc),
                         [](const auto&) { return "Gpu"; });
INSTANTIATE_TEST_SUITE_P(OmpTarget, Launchers, testing::Values(ProgrammingModel::omp_target),
                         [](const auto&) { return "Gpu"; });
INSTANTIATE_TEST_SUITE_P(OpenCl, Launchers, testing::Values(ProgrammingModel::opencl),
                         [](const auto&) { return "AnyDevice"; });

}  // namespace
}  // namespace warpmark::test
