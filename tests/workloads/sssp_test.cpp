#include "kernels/sssp/sssp.hpp"

#include <omp.h>

#include <cmath>

#include "datasets/npy.hpp"
#include "datasets/random.hpp"
#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

using sssp::kNoPath;
using sssp::kNoVertex;
using sssp::Vertex;
using testing::ElementsAre;
using testing::HasSubstr;
using Link = sssp::Link<std::int32_t>;

constexpr Array<std::int32_t> kDistance{0};
constexpr std::int32_t kFar = kNoPath<std::int32_t>;

/// Rows of `from, to, weight`.
class Edges {
 public:
  void add(int from, int to, double weight) { values_.insert(values_.end(), {1.0 * from, 1.0 * to, weight}); }

  [[nodiscard]] Instance instance(const Names& settings = {}) const {
    const std::string bytes = datasets::npy_header<double>({values_.size() / 3, 3}) +
                              std::string(datasets::as_text(std::span(values_)));
    return {"sssp", settings, write_file("edges.npy", bytes)};
  }

 private:
  std::vector<double> values_;
};

/// All zero, many ties, fractions, too heavy for 32 bits, and spread over 60 powers of two.
constexpr int kKindsOfWeight = 5;
double weight_of(int kind, int draw) {
  const std::array<double, kKindsOfWeight> weights{0.0, static_cast<double>(draw % 3), draw / 7.0, draw * 1e9,
                                                   std::ldexp(1 + draw / 1000.0, draw % 60 - 30)};
  return weights.at(kind);
}

Edges random_edges(int seed, int vertices, int arcs, int kind) {
  const datasets::RandomField random(seed, 0);
  Edges edges;
  for (std::uint64_t i = 0; i < static_cast<std::uint64_t>(arcs); ++i) {
    edges.add(i < 2 ? 0 : random.between(3 * i, 0, vertices - 1), random.between(3 * i + 1, 0, vertices - 1),
              weight_of(kind, random.between(3 * i + 2, 0, 999)));
  }
  return edges;
}

/// The other tests compare with certified distances, so this pins the reference to the certificate as well.
Instance with_reference_checked(Instance instance) {
  EXPECT_EQ(instance.fault_on_host(instance.variant("reference")), "") << instance.name;
  return instance;
}

TEST(Sssp, MatchesAGraphWorkedOutByHand) {
  // 3 has parallel arcs; 2 is joined by an arc of weight 0; 5 cannot be reached.
  const Instance instance = with_reference_checked(
      {"sssp",
       {},
       write_file("hand.gr", "p sp 6 7\na 1 4 2\na 1 3 9\na 1 3 2\na 4 2 0\na 2 6 5\na 1 6 8\na 5 1 1\n")});
  EXPECT_THAT(instance.expected[kDistance], ElementsAre(0, 2, 2, 2, kFar, 7));
  EXPECT_EQ(instance.result(), Json({{"reached", 5}, {"max_distance", 7}, {"distance_sum", 13}}));
}

TEST(Sssp, CertificateAcceptsOnlyTheShortestDistances) {
  // 0 leads to 1, which forms a cycle of weight 0 with 2; nothing leads to 3.
  const std::array<sssp::ArcIndex, 5> offsets{0, 1, 2, 3, 3};
  const std::array<Link, 3> links{{{1, 5}, {2, 0}, {1, 0}}};
  const sssp::Sparse<std::int32_t> graph{offsets.data(), links.data(), links.size(), 4, 0};
  const auto judge = [&](std::array<std::int32_t, 4> distance) {
    return sssp::certify(graph, distance.data());
  };

  EXPECT_EQ(judge({0, 5, 5, kFar}).fault, std::nullopt);
  EXPECT_THAT(judge({0, 5, 5, kFar}).predecessor, ElementsAre(kNoVertex, 0, 1, kNoVertex));
  EXPECT_EQ(judge({1, 6, 6, kFar}).fault, "the source's distance is 1");
  EXPECT_EQ(judge({0, 5, 6, kFar}).fault, "vertex 2 has distance 6, but 5 by way of 1");
  EXPECT_EQ(judge({0, 4, 4, kFar}).fault, "vertex 1 has distance 4, but no path of that length");
  EXPECT_EQ(judge({0, 5, 5, 9}).fault, "vertex 3 has distance 9, but no path of that length");
  EXPECT_NE(judge({0, 5, kFar, kFar}).fault, std::nullopt);
}

TEST(Sssp, CheckRejectsASkippedArc) {
  const Instance instance("sssp", {"graph=grid", "scale=6"});
  const auto without_last_step = [&](Context& context) {
    const auto offsets = context[Array<const sssp::ArcIndex>{2}];
    const auto given = context[Array<const Link>{3}];
    std::vector<Link> links(given.begin(), given.end());
    const sssp::Sparse<std::int32_t> graph{offsets.data(), links.data(), links.size(), 64, 0};
    const Vertex before_last = sssp::certify(graph, instance.expected[kDistance].data()).predecessor.back();
    links[offsets[before_last + 1] - 1].to = before_last;
    sssp::reference(graph, context[kDistance].data());
  };
  EXPECT_THAT(instance.fault_on_host(without_last_step), HasSubstr("distance[63]"));
}

TEST(Sssp, GeneratedGraphsDoNotDependOnTheNumberOfThreads) {
  const int usual_threads = omp_get_max_threads();
  for (const char* graph : {"graph=grid", "graph=kron"}) {
    omp_set_num_threads(1);
    const Instance alone("sssp", {graph, "scale=12"});
    omp_set_num_threads(3);
    const Instance together("sssp", {graph, "scale=12"});
    for (std::size_t input = 1; input <= 3; ++input) {
      EXPECT_TRUE(std::ranges::equal(alone.given.buffers[input].bytes, together.given.buffers[input].bytes));
    }
  }
  omp_set_num_threads(usual_threads);
}

TEST(Sssp, KroneckerSourceLiesInTheLargestComponent) {
  for (int seed = 1; seed <= 8; ++seed) {
    EXPECT_GT(Instance("sssp", {"graph=kron", "scale=10", fmt::format("seed={}", seed)}).result()["reached"],
              512);
  }
}

TEST_P(Agreement, SsspOnTinyGraphs) {
  for (const char* graph : {"graph=grid", "graph=kron", "graph=dense"}) {
    for (const char* scale : {"scale=1", "scale=7"}) expect_agreement({"sssp", {graph, scale}});
  }
  expect_agreement(random_edges(1, 60, 200, 2).instance());
  expect_agreement(random_edges(2, 19, 200, 2).instance());
}

TEST_P(Agreement, SsspOnGeneratedGraphsOfOddSizes) {
  expect_agreement(with_reference_checked({"sssp", {"graph=grid", "scale=15", "source=16000"}}));
  expect_agreement(with_reference_checked({"sssp", {"graph=kron", "scale=13"}}));
  expect_agreement(with_reference_checked({"sssp", {"graph=dense", "scale=17", "source=1447"}}));
}

TEST_P(Agreement, SsspOnSeededGraphsWithEveryKindOfWeight) {
  for (int kind = 0; kind < kKindsOfWeight; ++kind) {
    for (const auto [vertices, arcs] :
         {std::array{333, 500}, {9001, 40'000}, {301, 30'000}, {1201, 150'000}}) {
      expect_agreement(with_reference_checked(random_edges(kind, vertices, arcs, kind).instance()));
    }
  }
}

TEST_P(Agreement, SsspOnPathsStarsAndFans) {
  constexpr int kSpokes = 5001;
  Edges path;
  Edges star;
  Edges fan;
  for (int v = 1; v <= kSpokes; ++v) {
    path.add(v - 1, v, v % 7);
    star.add(0, v, v % 100 / 8.0);
    // Each spoke's end improves again and again along the rim.
    fan.add(0, v, 3 * v);
    fan.add(v - 1, v, 1);
  }
  expect_agreement(path.instance({"edges=undirected", "source=2000"}));
  expect_agreement(star.instance({"edges=undirected", "source=5"}));
  expect_agreement(fan.instance());
}

TEST_P(Agreement, SsspOnAMatrixWhosePathsPassEveryVertex) {
  constexpr int kSide = 150;
  Edges edges;
  for (int i = 0; i < kSide * kSide; ++i) edges.add(i / kSide, i % kSide, std::pow(i / kSide - i % kSide, 2));
  const Instance instance = edges.instance();
  EXPECT_EQ(instance.result()["max_distance"], kSide - 1);
  expect_agreement(instance);
}

/// These reach what only size reaches: full lists, full rounds of pieces, the longest rows, and a second
/// tile.
TEST(SsspGpu, AgreesOnLargeGraphs) {
  if (!test_gpu().info) GTEST_SKIP() << test_gpu().why_absent;
  const auto expect_cuda_agrees = [](const Instance& instance) {
    const auto executor = make_compute_executor(instance.problem->layout, instance.given);
    EXPECT_EQ(instance.fault_of(instance.variant("cuda"), *executor), "") << instance.name;
  };
  expect_cuda_agrees({"sssp", {"graph=kron", "scale=20"}});
  expect_cuda_agrees({"sssp", {"graph=dense", "scale=25"}});
  Edges star;
  for (int v = 1; v < 4'500'000; ++v) star.add(0, v, v % 1000 / 8.0);
  expect_cuda_agrees(star.instance({"edges=undirected", "source=9"}));
}

}  // namespace
}  // namespace warpmark::test
