#include "kernels/linreg/linreg.hpp"

#include <fmt/ranges.h>

#include "datasets/random.hpp"
#include "datasets/regression_generator.hpp"
#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

using testing::HasSubstr;

constexpr Array<const double> kTable{0};
constexpr Array<linreg::Estimate> kEstimates{1};
constexpr Array<linreg::Summary> kSummary{2};

Instance generated(int rows, int predictors, std::string_view conditioning, Names more = {}) {
  more.insert(more.end(), {fmt::format("rows={}", rows), fmt::format("predictors={}", predictors),
                           fmt::format("conditioning={}", conditioning)});
  return {"linreg", more};
}

/// `change` gets each row of uniform numbers, and its index.
Instance from_file(int rows, int columns, const Names& settings, auto change) {
  const datasets::RandomField field(7, 0);
  std::string text;
  std::vector<double> cells(columns);
  for (int row = 0; row < rows; ++row) {
    for (int i = 0; i < columns; ++i)
      cells[i] = static_cast<double>(field.bits(row * columns + i)) * 0x1p-63 - 1;
    change(cells, row);
    text += fmt::format("{}\n", fmt::join(cells, " "));
  }
  return {"linreg", settings, write_file("table.txt", text)};
}

/// `spoil` may change the table before the fit.
Body cpu_fit(int rows, int columns, auto spoil) {
  return [=](Context& context) {
    std::vector<double> cells(context[kTable].begin(), context[kTable].end());
    spoil(cells);
    linreg::cpu({{.rows = rows, .columns = columns, .target = columns - 1}, cells.data()},
                {context[kEstimates].data(), context[kSummary].data()});
  };
}

TEST(Linreg, ReferenceMatchesValuesWorkedOutByHand) {
  // The residuals of y = 1.25 + 1.9 x are -0.15, 0.45, -0.45 and 0.15.
  const Json result =
      Instance("linreg", {}, write_file("line.csv", "x,y\n1,3\n2,5.5\n3,6.5\n4,9\n")).result();
  EXPECT_NEAR(result["coefficients"][0], 1.25, 1e-14);
  EXPECT_NEAR(result["coefficients"][1], 1.9, 1e-14);
  EXPECT_NEAR(result["standard_errors"][1], std::sqrt(0.45 / 2 / 5), 1e-14);
  EXPECT_NEAR(result["r_squared"], 1 - 0.45 / 18.5, 1e-14);
}

TEST(Linreg, FindsTheGeneratorsCoefficients) {
  for (const char* conditioning : {"well", "ill"}) {
    const Json result = generated(20'000, 9, conditioning).result();
    for (int i = 0; i < 10; ++i) {
      const double truth = i == 0 ? datasets::kGeneratedIntercept : datasets::generated_slope(i - 1);
      EXPECT_NEAR(result["coefficients"][i], truth, 4 * result["standard_errors"][i].get<double>());
    }
  }
}

TEST(Linreg, ReadsTheTableAgainOnlyIfItIsIllConditioned) {
  for (const auto& [conditioning, passes] : {std::pair{"well", 1}, std::pair{"ill", 2}}) {
    const Instance instance = generated(5000, 32, conditioning);
    const auto executor = make_host_executor(instance.problem->layout, instance.given);
    executor->run(instance.variant("cpu"));
    EXPECT_EQ(instance.problem->result(executor->results())["passes"], passes);
  }
}

TEST(Linreg, CheckRejectsASkippedRowAndSinglePrecision) {
  for (const char* conditioning : {"well", "ill"}) {
    const Instance instance = generated(10'000, 8, conditioning);
    const auto as_given = [](std::vector<double>& /*cells*/) {};
    const auto rounded = [](std::vector<double>& cells) {
      for (double& cell : cells) cell = static_cast<float>(cell);
    };
    EXPECT_EQ(instance.fault_on_host(cpu_fit(10'000, 9, as_given)), "");
    EXPECT_THAT(instance.fault_on_host(cpu_fit(9999, 9, as_given)), HasSubstr(", not "));
    EXPECT_THAT(instance.fault_on_host(cpu_fit(10'000, 9, rounded)), HasSubstr(", not "));
    EXPECT_THAT(instance.fault_on_host([](Context& /*context*/) {}), HasSubstr("the rank"));
  }
}

/// One launch for each way that shared memory is used, since a race checker slows them greatly.
TEST_P(Agreement, LinregTinyInEveryKernel) {
  for (const auto& [rows, predictors] : {std::pair{301, 2}, {701, 17}, {301, 63}}) {
    const Instance instance = generated(rows, predictors, "ill");
    if (GetParam() == Side::cpu) {
      expect_agreement(instance);
    } else {
      const auto executor = make_compute_executor(instance.problem->layout, instance.given);
      EXPECT_EQ(instance.fault_of(instance.variant("cuda"), *executor), "") << instance.name;
    }
  }
}

TEST_P(Agreement, LinregAtEveryWidth) {
  for (const int predictors : {1, 3, 6, 7, 15, 23, 32, 41, 54, 62, 63, 100, 127, 158, 175}) {
    for (const char* conditioning : {"well", "ill"}) {
      expect_agreement(generated(401 + 3000 / predictors, predictors, conditioning));
    }
  }
}

TEST_P(Agreement, LinregAtOddHeights) {
  for (const int rows : {2, 3, 33, 400'003}) expect_agreement(generated(rows, 1, "well"));
  for (const int rows : {11, 12, 70'001}) expect_agreement(generated(rows, 10, "ill", {"intercept=false"}));
  expect_agreement(generated(263, 262, "well"));
}

TEST_P(Agreement, LinregWithPowers) {
  for (const auto& [predictors, degree] :
       {std::pair{1, 1}, {1, 2}, {1, 3}, {2, 3}, {1, 14}, {5, 4}, {22, 3}}) {
    for (const char* intercept : {"intercept=true", "intercept=false"}) {
      expect_agreement(generated(777, predictors, "well", {fmt::format("degree={}", degree), intercept}));
    }
  }
}

TEST_P(Agreement, LinregWithDependentColumnsAndTheTargetAnywhere) {
  for (const int columns : {7, 30, 80}) {
    for (const char* target : {"target=1", "target=7"}) {
      const Instance instance =
          from_file(333, columns, {target}, [](std::vector<double>& cells, int /*row*/) {
            cells[1] += 1.7e9;
            cells[3] = cells[1] - 0.3 * cells[2];
            cells[4] = 0;
          });
      EXPECT_EQ(instance.result()["dependent"], Json({"column 4", "column 5"}));
      expect_agreement(instance);
    }
  }
}

TEST_P(Agreement, LinregNearTheRankCutoff) {
  expect_agreement(from_file(500, 5, {}, [](std::vector<double>& cells, int /*row*/) {
    cells[1] = cells[0] + 1e-12 * cells[1];
    cells[3] = cells[2] + 1e-7 * cells[3];
  }));
  const Instance binary = from_file(500, 3, {"degree=3"}, [](std::vector<double>& cells, int row) {
    cells[0] = row % 2;
    cells[2] = cells[0] + cells[1];
  });
  EXPECT_EQ(binary.result()["dependent"], Json({"column 1^2", "column 1^3"}));
  expect_agreement(binary);
}

TEST_P(Agreement, LinregKeepsAColumnThatIsOnlyCloseToADependentOne) {
  const Instance instance = from_file(20, 12, {}, [](std::vector<double>& cells, int /*row*/) {
    for (int i = 2; i < 10; i += 2) {
      cells[i] = 0.7 * cells[i - 1] + cells[i - 2];
      cells[i + 1] = 1e-3 * cells[i + 1] + cells[i];
    }
    cells[10] = cells[0] + 1e-11 * cells[10];
  });
  EXPECT_EQ(instance.result()["rank"], 8);
  expect_agreement(instance);
}

TEST_P(Agreement, LinregOfLowRank) {
  const Instance instance = from_file(400, 181, {}, [](std::vector<double>& cells, int /*row*/) {
    for (int i = 10; i < 180; ++i) cells[i] = cells[i % 10] * 0.1 * i + cells[i % 7] - cells[i % 3];
  });
  EXPECT_EQ(instance.result()["rank"], 11);
  expect_agreement(instance);
}

/// More rows than one batch of the wide kernel, or of the baseline, can hold.
TEST_P(Agreement, LinregInSeveralBatches) {
  if (GetParam() == Side::cpu) GTEST_SKIP() << "only the GPU variants work in batches";
  expect_agreement(generated(460'001, 18, "well", {"degree=4"}));
  expect_agreement(generated(460'001, 72, "ill"));
}

}  // namespace
}  // namespace warpmark::test
