#include <omp.h>

#include "harness/debug/lock_step.hpp"
#include "kernels/hydro/bodies.h"
#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

using testing::HasSubstr;

Instance blasts(int columns, int rows, int steps, std::string_view walls = "mirror") {
  return {"hydro",
          {"setup=blasts", fmt::format("x_cells={}", columns), fmt::format("y_cells={}", rows),
           fmt::format("steps={}", steps), fmt::format("walls={}", walls)}};
}

Body staged(const Instance& instance) {
  return [&](Context& context) { instance.workload.portable(*instance.problem, context); };
}

DebugReport debug_on_host(const Instance& instance, const Body& body) {
  return debug_variant(instance.workload, *instance.problem, instance.given, body,
                       *make_host_executor(instance.problem->layout, instance.given));
}

/// Plants a bug in the staged form: one of its loops, counted from 0, covers only half of its rows.
// NOLINTNEXTLINE(misc-multiple-inheritance): it stands between the variant and all three.
class Saboteur final : public Context, private Loops, private StageWatcher {
 public:
  Saboteur(Context& inner, std::size_t victim) : inner_(inner), victim_(victim) { watch(this); }

  Loops& loops() override { return *this; }

 private:
  Bytes compute_view(std::size_t index) override { return inner_[Array<std::byte>{index}]; }
  Bytes host_view(std::size_t index) override { return inner_.host(Array<std::byte>{index}); }

  void reached(Context& /*context*/, std::size_t step, std::string_view stage, Fields written) override {
    if (written.size() == 1) return inner_.reached(step, stage, {written[0]});
    inner_.reached(step, stage, {written[0], written[1]});
  }

  template <class Arguments>
  void pass_on(std::string_view body, const void* arguments, std::size_t bytes, LoopExtent extent) {
    if (bytes == sizeof(Arguments) && extent.rows > 0)
      inner_.loops().for_each(Loop<Arguments>{body}, *static_cast<const Arguments*>(arguments), extent);
  }

  void launch(std::string_view body, const void* arguments, std::size_t bytes, LoopExtent extent) override {
    static_assert(sizeof(HydroLagrange) != sizeof(HydroSweep));
    if (launches_++ == victim_) extent.rows /= 2;
    pass_on<HydroLagrange>(body, arguments, bytes, extent);
    pass_on<HydroSweep>(body, arguments, bytes, extent);
    pass_on<HydroClockRecord>(body, arguments, bytes, extent);
  }

  double minimise(std::string_view body, const void* arguments, std::size_t /*bytes*/,
                  LoopExtent extent) override {
    return inner_.loops().least(Minimum<HydroLagrange>{body}, *static_cast<const HydroLagrange*>(arguments),
                                extent);
  }

  Context& inner_;
  std::size_t victim_;
  std::size_t launches_ = 0;
};

Body sabotaged(const Instance& instance, std::size_t victim) {
  return [&instance, victim](Context& context) {
    Saboteur saboteur(context, victim);
    staged(instance)(saboteur);
  };
}

constexpr std::array kStagesOfAnEvenStep{"gas",
                                         "viscosity",
                                         "timestep",
                                         "predictor",
                                         "acceleration",
                                         "volume_flux",
                                         "corrector",
                                         "y_cell_flux",
                                         "y_cell_update",
                                         "y_node_flux",
                                         "y_momentum_flux",
                                         "y_momentum_update",
                                         "x_cell_flux",
                                         "x_cell_update",
                                         "x_node_flux",
                                         "x_momentum_flux",
                                         "x_momentum_update"};

/// These run thousands of short loops, whose barriers are slow on a busy machine.
class Hydro : public testing::Test {
 protected:
  void SetUp() override { omp_set_num_threads(1); }
  void TearDown() override { omp_set_num_threads(usual_threads_); }

 private:
  int usual_threads_ = omp_get_max_threads();
};

TEST_P(Agreement, HydroTiny) { expect_agreement(blasts(9, 5, 2)); }

TEST_P(Agreement, HydroOnGridsNarrowerThanItsStencil) {
  expect_agreement(blasts(1, 1, 1));
  expect_agreement(blasts(40, 1, 3));
  expect_agreement(blasts(2, 37, 3, "cloverleaf"));
}

TEST_P(Agreement, HydroAcrossTiles) {
  expect_agreement(blasts(117, 23, 4));
  expect_agreement(blasts(530, 70, 3));
}

TEST_P(Agreement, HydroWithCloverLeafsWalls) {
  expect_agreement(blasts(32, 33, 4, "cloverleaf"));
  expect_agreement(blasts(125, 47, 5, "cloverleaf"));
}

TEST_F(Hydro, TheStagedAndFusedFormsAreCleanUnderDebug) {
  for (const char* walls : {"mirror", "cloverleaf"}) {
    for (const auto& [columns, rows] : {std::pair(45, 38), {3, 1}}) {
      const Instance instance = blasts(columns, rows, 13, walls);
      for (const Body& body : {staged(instance), instance.variant("cpu")}) {
        const DebugReport report = debug_on_host(instance, body);
        EXPECT_EQ(report.verdict, "same") << instance.name << ": " << report.message;
        EXPECT_EQ(report.step, 13);
        EXPECT_THAT(report.uncompared, testing::IsEmpty());
      }
    }
  }
}

TEST_F(Hydro, ABugInAnyOneStageIsPinnedToItAndFailsTheCheck) {
  const Instance instance = blasts(150, 24, 3);
  for (std::size_t stage = 0; stage < kStagesOfAnEvenStep.size(); ++stage) {
    const std::string_view name = kStagesOfAnEvenStep[stage];
    const Body body = sabotaged(instance, kStagesOfAnEvenStep.size() + stage);
    const DebugReport report = debug_on_host(instance, body);
    EXPECT_EQ(report.verdict, "different") << name << ": " << report.message;
    EXPECT_EQ(report.stage, name);
    EXPECT_EQ(report.step, 2) << name;
    // That loop only records the time step.
    if (name == "timestep") continue;
    EXPECT_NE(instance.fault_on_host(body), "") << name;
  }
}

TEST_F(Hydro, TheCheckRejectsASkippedStepAndOneWrongValue) {
  const Instance instance = blasts(30, 20, 6);
  const Instance shorter = blasts(30, 20, 5);
  EXPECT_THAT(instance.fault_on_host(shorter.variant("cpu")), HasSubstr("in 5 steps, expected"));
  for (const double error : {1e-8, std::nan("")}) {
    const std::string fault = instance.fault_on_host([&](Context& context) {
      instance.variant("cpu")(context);
      const std::span<double> density = context[Array<double>{0}];
      density[density.size() / 2 + 30] += error;
    });
    EXPECT_THAT(fault, HasSubstr(std::isnan(error) ? "not finite in cell (8, 11)" : "density(8, 11)"));
  }
}

TEST_F(Hydro, TheCheckExcusesAmplifiedRoundingButNotASkippedStage) {
  constexpr int kSteps = 60;
  const Instance instance = blasts(240, 240, kSteps);
  const auto executor = make_host_executor(instance.problem->layout, instance.given);
  EXPECT_EQ(instance.fault_of(instance.variant("cpu"), *executor), "");
  EXPECT_GT(instance.problem->check(executor->results(), instance.expected, 1e-13).ties, 0);
  EXPECT_NE(instance.fault_on_host(sabotaged(instance, kSteps * kStagesOfAnEvenStep.size() - 1)), "");
}

}  // namespace
}  // namespace warpmark::test
