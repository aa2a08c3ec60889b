#include "kernels/dijkstra/dijkstra.hpp"

#include "datasets/random.hpp"
#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

using dijkstra::kNoPath;
using dijkstra::kNoVertex;
using dijkstra::Vertex;
using testing::ElementsAre;

constexpr Array<Vertex> kOrder{2};

/// `weight` turns a random whole number into the text of a weight.
std::filesystem::path random_graph(int seed, int vertices, int arcs, auto&& weight) {
  const datasets::RandomField random(seed, 0);
  std::string text = fmt::format("p sp {} {}\n", vertices, arcs);
  for (std::uint64_t i = 0; i < static_cast<std::uint64_t>(arcs); ++i) {
    text += fmt::format("a {} {} {}\n", i == 0 ? 1 : random.between(3 * i, 1, vertices),
                        random.between(3 * i + 1, 1, vertices), weight(random.between(3 * i + 2, 0, 999)));
  }
  return write_file(fmt::format("random-{}.gr", seed), text);
}

TEST(Dijkstra, ReferenceMatchesAGraphWorkedOutByHand) {
  // 4 and 3 tie at 2, but 4 is reached first; 2 joins them by an arc of weight 0; 5 cannot be reached.
  const Instance instance(
      "dijkstra", {},
      write_file("hand.gr", "p sp 6 7\na 1 4 2\na 1 3 9\na 1 3 2\na 4 2 0\na 2 6 5\na 1 6 8\na 5 1 1\n"));
  EXPECT_THAT(instance.expected[Array<std::int32_t>{1}], ElementsAre(0, 2, 2, 2, kNoPath<std::int32_t>, 7));
  EXPECT_THAT(instance.expected[kOrder], ElementsAre(0, 2, 3, 1, 5, kNoVertex));
  EXPECT_EQ(instance.result(), Json({{"reached", 5}, {"max_distance", 7}, {"distance_sum", 13}}));
}

TEST(Dijkstra, DistancesPast32BitsStayExact) {
  const Instance instance("dijkstra", {}, write_file("heavy.wel", "0 1 4000000001\n1 2 4000000001\n"));
  EXPECT_EQ(instance.result().dump(),
            R"({"reached":3,"max_distance":8000000002,"distance_sum":12000000003})");
  EXPECT_THAT(refusal([] {
                Instance("dijkstra", {},
                         write_file("heavier.wel", "0 1 9000000000000000\n1 2 9000000000000001\n"));
              }),
              testing::HasSubstr("could overflow"));
}

TEST(Dijkstra, CheckRejectsRightDistancesInTheWrongOrder) {
  const Instance instance("dijkstra", {"vertices=50"});
  const auto swapped = [&](Context& context) {
    instance.variant("cpu")(context);
    std::swap(context[kOrder][20], context[kOrder][21]);
  };
  EXPECT_THAT(instance.fault_on_host(swapped), testing::StartsWith("order[20]"));
}

TEST_P(Agreement, DijkstraOnGeneratedGraphsOfOddSizes) {
  for (const int vertices : {1, 2, 15, 17, 257, 2051}) {
    expect_agreement({"dijkstra",
                      {fmt::format("vertices={}", vertices), fmt::format("source={}", vertices / 2),
                       vertices == 17 || vertices == 2051 ? "matrix=device" : "matrix=transfer"}});
  }
}

TEST_P(Agreement, DijkstraOnSeededGraphsWithTiesZeroWeightsAndUnreachableVertices) {
  for (int seed = 0; seed < 16; ++seed) {
    const int vertices = datasets::RandomField(seed, 1).between(0, 1, 330);
    const auto weight = [seed](int draw) {
      const std::array<double, 4> kinds{0.0, static_cast<double>(draw % 3), draw / 7.0, draw % 5 * 1e9};
      return fmt::format("{}", kinds[seed % 4]);
    };
    expect_agreement({"dijkstra", {}, random_graph(seed, vertices, vertices * (1 + seed / 4), weight)});
  }
}

/// Enough vertices for several CPU threads, and for more than one bid a lane on the GPU.
TEST_P(Agreement, DijkstraOnAWideGraph) {
  expect_agreement(
      {"dijkstra", {"matrix=device"}, random_graph(3, 8500, 9500, [](int draw) { return draw % 3; })});
  expect_agreement(
      {"dijkstra", {"matrix=device"}, random_graph(4, 1500, 3000, [](int draw) { return draw / 8.0; })});
}

template <class Weight>
void expect_agreement_without_clusters(const Instance& instance) {
  const auto vertices = static_cast<Vertex>(instance.expected[kOrder].size());
  const auto body = [&](Context& context) {
    if constexpr (kBuiltWithCuda) {
      dijkstra::cuda_without_clusters<Weight>({context[Array<const Weight>{0}].data(), vertices, 0},
                                              {context[Array<Weight>{1}].data(), context[kOrder].data()},
                                              context[Array<std::uint64_t>{3}].data(), context.stream());
    }
  };
  EXPECT_EQ(instance.fault_of(body, *make_compute_executor(instance.problem->layout, instance.given)), "");
}

TEST(DijkstraGpu, KernelWithoutClustersAgreesOnSmallGraphs) {
  if (!test_gpu().info) GTEST_SKIP() << test_gpu().why_absent;
  expect_agreement_without_clusters<std::int32_t>({"dijkstra", {"vertices=1"}});
  expect_agreement_without_clusters<std::int32_t>({"dijkstra", {"vertices=300"}});
  expect_agreement_without_clusters<double>(
      {"dijkstra", {}, random_graph(5, 50, 150, [](int draw) { return draw % 3 / 7.0; })});
}

TEST(DijkstraGpu, KernelWithoutClustersAgreesOnWideGraphs) {
  if (!test_gpu().info) GTEST_SKIP() << test_gpu().why_absent;
  expect_agreement_without_clusters<std::int32_t>(
      {"dijkstra", {}, random_graph(3, 8500, 9500, [](int draw) { return draw % 3; })});
  expect_agreement_without_clusters<double>(
      {"dijkstra", {}, random_graph(5, 2100, 5000, [](int draw) { return draw % 9 / 7.0; })});
}

}  // namespace
}  // namespace warpmark::test
