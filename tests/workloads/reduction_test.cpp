#include "kernels/reduction/reduction.hpp"

#include <numeric>
#include <random>

#include "tests/workloads/agreement.hpp"
#include "workloads/reduction_input.hpp"

namespace warpmark::test {
namespace {

using reduction::Level;
using reduction::Operation;
using testing::ElementsAre;

const Names kOperations{"sum", "product", "min", "max", "and", "or"};
const Names kTypes{"int32", "float", "double"};
const Names kLevels{"gang", "worker", "vector", "gang-worker", "worker-vector", "gang-vector", "all"};

Instance nest(const std::string& op, const std::string& type, const std::string& level,
              std::array<int, 3> loops) {
  return {"reduction",
          {fmt::format("op={}", op), fmt::format("type={}", type), fmt::format("level={}", level),
           fmt::format("gangs={}", loops[0]), fmt::format("workers={}", loops[1]),
           fmt::format("lanes={}", loops[2])}};
}

TEST(Reduction, ReferenceKeepsTheOtherAxesInOrder) {
  const auto reduced = [](Operation operation, Level level) {
    const std::array<std::int32_t, 12> values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, -11};
    reduction::Job job{{operation, reduction::Type::int32, level, 2, 2, 3}, values.data()};
    std::vector<std::int32_t> totals(job.results());
    job.totals = totals.data();
    reduction::reference(job);
    return totals;
  };
  EXPECT_THAT(reduced(Operation::sum, Level::gang), ElementsAre(6, 8, 10, 12, 14, -6));
  EXPECT_THAT(reduced(Operation::product, Level::worker), ElementsAre(0, 4, 10, 54, 70, -88));
  EXPECT_THAT(reduced(Operation::min, Level::vector), ElementsAre(0, 3, 6, -11));
  EXPECT_THAT(reduced(Operation::max, Level::gang_worker), ElementsAre(9, 10, 8));
  EXPECT_THAT(reduced(Operation::logical_and, Level::worker_vector), ElementsAre(0, 1));
  EXPECT_THAT(reduced(Operation::sum, Level::gang_vector), ElementsAre(24, 20));
  EXPECT_THAT(reduced(Operation::logical_or, Level::all), ElementsAre(1));
}

template <class T>
std::vector<T> elements_for(Operation operation, std::size_t length, std::size_t result) {
  const reduction::Input<T> input({.operation = operation, .lanes = length}, 1);
  std::vector<T> values(length);
  for (std::size_t i = 0; i < length; ++i) values[i] = input.at(result, i);
  return values;
}

template <class T>
void expect_exact_and_sensitive(std::size_t length) {
  std::mt19937 random(1);
  for (std::size_t result = 0; result < 3; ++result) {
    std::vector<T> terms = elements_for<T>(Operation::sum, length, result);
    std::vector<T> factors = elements_for<T>(Operation::product, length, result);
    EXPECT_EQ(std::ranges::count(terms, 0) + std::ranges::count(factors, 1), 0);
    const long double sum = std::accumulate(terms.begin(), terms.end(), 0.0L);
    const long double product = std::accumulate(factors.begin(), factors.end(), 1.0L, std::multiplies());
    EXPECT_TRUE(std::isnormal(static_cast<double>(product)));
    std::ranges::shuffle(terms, random);
    std::ranges::sort(factors);
    EXPECT_EQ(std::accumulate(terms.begin(), terms.end(), T{0}), sum);
    EXPECT_EQ(std::accumulate(factors.begin(), factors.end(), T{1}, std::multiplies()), product);
    const std::vector<T> rivals = elements_for<T>(Operation::min, length, result);
    EXPECT_EQ(std::ranges::count(rivals, std::ranges::min(rivals)), 1);
    EXPECT_EQ(std::ranges::count(elements_for<T>(Operation::logical_and, length, result), 0), 1 - result % 2);
    EXPECT_EQ(length - std::ranges::count(elements_for<T>(Operation::logical_or, length, result), 0),
              1 - result % 2);
  }
}

TEST(Reduction, InputsAreExactInAnyOrderAndNoElementIsNeutral) {
  for (const std::size_t length : {1, 2, 28, 120, 1016, 120 << 6}) {
    expect_exact_and_sensitive<std::int32_t>(length);
    expect_exact_and_sensitive<float>(length);
    expect_exact_and_sensitive<double>(length);
  }
}

TEST(Reduction, CheckRejectsADroppedElementAtEitherEnd) {
  constexpr Array<const float> kValues{0};
  for (std::size_t op = 0; op < kOperations.size(); ++op) {
    const Instance instance = nest(kOperations[op], "float", "vector", {4, 4, 1000});
    const auto without = [&](std::size_t lane) {
      return instance.fault_on_host([&](Context& context) {
        std::vector<float> kept;
        for (std::size_t i = 0; i < context[kValues].size(); ++i) {
          if (i % 1000 != lane) kept.push_back(context[kValues][i]);
        }
        reduction::reference(
            {{static_cast<Operation>(op), reduction::Type::float32, Level::vector, 4, 4, kept.size() / 16},
             kept.data(),
             context[Array<float>{1}].data()});
      });
    };
    EXPECT_EQ(without(1000), "") << instance.name;
    EXPECT_NE(without(0), "") << instance.name;
    EXPECT_NE(without(999), "") << instance.name;
  }
}

TEST_P(Agreement, ReductionTiny) {
  expect_agreement(nest("sum", "float", "all", {3, 5, 701}));
  expect_agreement(nest("max", "double", "gang-vector", {70, 3, 9}));
  expect_agreement(nest("or", "int32", "worker", {2, 70, 8}));
}

TEST_P(Agreement, ReductionOfEveryKind) {
  for (const std::string& op : kOperations) {
    for (const std::string& type : kTypes) {
      expect_agreement(nest(op, type, "gang-vector", {37, 3, 45}));
      expect_agreement(nest(op, type, "worker", {3, 37, 20}));
    }
  }
}

TEST_P(Agreement, ReductionAtEveryLevelAndOddShapes) {
  std::size_t turn = 0;
  for (const std::string& level : kLevels) {
    for (const std::array<int, 3> loops : {std::array{1, 1, 1}, {1100, 2, 3}, {30, 290, 1}, {9, 4, 36}})
      expect_agreement(nest(turn % 2 == 0 ? "sum" : "product", kTypes[turn % 3], level, loops)), ++turn;
  }
  expect_agreement(nest("sum", "double", "worker", {2, 520, 1100}));
  expect_agreement(nest("sum", "float", "vector", {3, 2, 70001}));
}

}  // namespace
}  // namespace warpmark::test
