#include "kernels/triad/triad.hpp"

#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

constexpr Array<float> kA{0};
constexpr Array<const float> kB{1};
constexpr Array<const float> kC{2};

TEST(Triad, ReferenceMatchesValuesWorkedOutByHand) {
  std::array<float, 2> a{};
  triad::reference({a, std::array{1.0F, -2.0F}, std::array{4.0F, 8.0F}, 0.5F});
  EXPECT_THAT(a, testing::ElementsAre(3.0F, 2.0F));
}

TEST_P(Agreement, TriadAtOddSizes) {
  for (const int n : {1, 2, 3, 5, 255, 1025, 32771, 6'000'011}) {
    expect_agreement({"triad", {fmt::format("n={}", n), fmt::format("seed={}", n)}});
  }
}

TEST_P(Agreement, TriadOnUnalignedArrays) {
  const Instance instance("triad", {"n=1001"});
  const auto in_two_parts = [](auto&& kernel) {
    return [kernel](Context& context) {
      kernel(triad::Operands{context[kA].first(1), context[kB].first(1), context[kC].first(1), 0.3F},
             context);
      kernel(triad::Operands{context[kA].subspan(1), context[kB].subspan(1), context[kC].subspan(1), 0.3F},
             context);
    };
  };
  if (GetParam() == Side::cpu) {
    EXPECT_EQ(instance.fault_on_host(in_two_parts([](const auto& part, Context&) { triad::cpu(part); })), "");
  } else if constexpr (kBuiltWithCuda) {
    const auto body =
        in_two_parts([](const auto& part, Context& context) { triad::cuda(part, context.stream()); });
    EXPECT_EQ(instance.fault_of(body, *make_compute_executor(instance.problem->layout, instance.given)), "");
  }
}

TEST(Triad, CheckRejectsASkippedMultiplication) {
  const Instance instance("triad", {"n=100"});
  const auto unscaled = [](Context& context) { triad::cpu({context[kA], context[kB], context[kC], 1.0F}); };
  EXPECT_THAT(instance.fault_on_host(unscaled), testing::HasSubstr("100 of 100 elements wrong"));
}

}  // namespace
}  // namespace warpmark::test
