#include <cmath>
#include <set>

#include "datasets/triangle_mesh.hpp"
#include "harness/debug/lock_step.hpp"
#include "kernels/tsunami/solution.hpp"
#include "kernels/tsunami/verify.hpp"
#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

using testing::HasSubstr;

/// An uneven beach in map coordinates, with clockwise triangles, triangles with one, two and three boundary
/// edges, a puddle among dry triangles, and an inlet on its deep side.
Instance beach(Names settings) {
  constexpr int kSide = 9;
  constexpr int kVertices = kSide * kSide;
  std::string text = fmt::format("{} 2\n", kVertices + 3);
  for (int i = 0; i < kVertices; ++i) {
    const int column = i % kSide;
    const int row = i / kSide;
    const double bed = 0.15 * column - 0.8 + 0.2 * std::sin(1.7 * i);
    text += fmt::format("{} {} {} {} {}\n", i, 7e5 + column + 0.2 * std::sin(3 * i),
                        6e6 + row + 0.2 * std::cos(5 * i), bed,
                        column < 3                 ? 0.4
                        : column > 6 && i % 5 == 0 ? 1.3
                                                   : 0);
  }
  text += fmt::format(
      "{} 700000 6000020 -1 0\n{} 700001 6000020 -1 0\n{} 700000 6000021 -1 0\nelevation\nstage\n{}\n",
      kVertices, kVertices + 1, kVertices + 2, 2 * (kSide - 1) * (kSide - 1) + 1);
  int count = 0;
  for (int i = 0; i < kVertices - kSide; ++i) {
    if (i % kSide == kSide - 1) continue;
    text += fmt::format("{} {} {} {}\n{} {} {} {}\n", count, i, i + 1, i + kSide, count + 1, i + 1, i + kSide,
                        i + kSide + 1);
    count += 2;
  }
  text += fmt::format("{} {} {} {}\n4\n0 0 9 open\n1 9 18 open\n2 36 27 open\n3 {} {} open\n", count,
                      kVertices, kVertices + 1, kVertices + 2, kVertices, kVertices + 1);
  settings.push_back("wave=" + write_file("tide.txt", "0 0\n0.5 0.5\n1 -0.3\n1.5 0.1\n").string());
  settings.push_back("gauges=" + write_file("gauges.txt", "700002 6000003\n700006 6000004\n").string());
  return {"tsunami", settings, write_file("beach.tsh", text)};
}

void run_staged(const Instance& instance, Context& context) {
  instance.workload.portable(*instance.problem, context);
}

TEST_P(Agreement, TsunamiOnAnUnevenBeach) {
  expect_agreement(beach({"frames=3", "time=1", "manning=0.04"}));
  expect_agreement(beach({"scheme=de1", "order=shuffled", "time=0.6", "interval=0.11"}));
}

TEST_P(Agreement, TsunamiOnManyTiles) {
  expect_agreement({"tsunami", {"columns=1", "steps=1"}});
  expect_agreement({"tsunami", {"columns=37", "rows=29", "steps=7", "scheme=de1", "order=input", "seed=2"}});
  expect_agreement({"tsunami", {"case=thacker", "columns=23", "steps=8", "order=shuffled", "manning=0.01"}});
}

void expect_fused_agreement(const Instance& instance, Side side) {
  const Layout& layout = instance.problem->layout;
  const auto executor = side == Side::gpu ? make_compute_executor(layout, instance.given)
                                          : make_host_executor(layout, instance.given);
  EXPECT_EQ(instance.fault_of(instance.variant(side == Side::gpu ? "cuda" : "cpu"), *executor), "")
      << instance.name;
}

// More tiles than a card has room for blocks, and more passes than a launch takes.
TEST_P(Agreement, TsunamiOnLongLoops) {
  expect_fused_agreement({"tsunami", {"columns=201", "steps=3", "scheme=de1"}}, GetParam());
  expect_fused_agreement({"tsunami", {"columns=2", "steps=17000"}}, GetParam());
}

TEST_P(Agreement, TsunamiTinyMeshes) {
  expect_fused_agreement(beach({"scheme=de1", "time=0.1"}), GetParam());
  expect_fused_agreement({"tsunami", {"columns=60", "steps=2", "order=shuffled"}}, GetParam());
}

TEST(Tsunami, TheStagedFormAgreesOnTheHost) {
  for (const char* scheme : {"scheme=de0", "scheme=de1"}) {
    const Instance instance = beach({scheme, "frames=4", "manning=0.02"});
    EXPECT_EQ(instance.fault_on_host([&](Context& context) { run_staged(instance, context); }), "");
  }
}

// The real schemes' steps are too short to drain a triangle below its bed.
TEST_P(Agreement, TsunamiTalliesTheWaterThatRecklessStepsAdd) {
  const Instance bowl("tsunami", {"case=thacker", "columns=10", "steps=1"});
  Layout layout;
  const tsunami::Model model(layout, {.scheme = {.stages = 2, .cfl = 6, .beta = 1, .dry_depth = 1e-5},
                                      .schedule = {.end_step = 3},
                                      .triangles = 400,
                                      .vertices = 221,
                                      .gauges = 1,
                                      .keeps_last_step = true});
  const auto run = [&](Side side, const Body& body) {
    const auto executor = side == Side::gpu ? make_compute_executor(layout, bowl.given)
                                            : make_host_executor(layout, bowl.given);
    executor->reset(std::byte{0xff});
    executor->run(body);
    return executor->results();
  };
  const HostArrays expected = run(Side::cpu, [&](Context& c) { reference(model, c); });
  EXPECT_GT(tsunami::Solution(model, expected, expected).added_volume(), 1e-6);
  const Body fused = [&](Context& c) {
    if (GetParam() == Side::cpu) return cpu(model, c);
    if constexpr (kBuiltWithCuda) cuda(model, c);
  };
  for (const Body& body : {fused, Body([&](Context& c) { staged(model, c, Residence::resident); })}) {
    EXPECT_EQ(tsunami::Judge(model, tsunami::reference)(run(GetParam(), body), expected).fault.value_or(""),
              "");
  }
}

TEST(Tsunami, CubeRootsAreRightToRounding) {
  for (int i = -3000; i < 1000; ++i) {
    const double depth = std::exp(0.01 * i);
    EXPECT_NEAR(tsunami_cbrt(depth) / std::cbrt(depth), 1, 1e-15);
  }
}

TEST(Tsunami, TheHilbertOrderMovesFromNeighbourToNeighbour) {
  const datasets::TriangleMesh mesh = cross_mesh(datasets::Rectangles{{5e5, 0}, {16, 16}, 16, 16});
  const std::vector<int> order = hilbert_order(mesh);
  EXPECT_EQ(std::set(order.begin(), order.end()).size(), mesh.triangles.size());
  for (std::size_t i = 1; i < order.size(); ++i) {
    const int from = order[i - 1] / 4;
    const int to = order[i] / 4;
    EXPECT_LE(std::abs(from % 16 - to % 16) + std::abs(from / 16 - to / 16), 1);
  }
}

/// Passes everything on to `inner`, but for one bug: a loop stops a triangle short, or a minimum is a little
/// off.
// NOLINTNEXTLINE(misc-multiple-inheritance): the other two are interfaces.
class Buggy final : public Context, private Loops, private StageWatcher {
 public:
  Buggy(Context& inner, std::string_view body) : inner_(inner), body_(body) { watch(this); }

  Loops& loops() override { return *this; }

 private:
  Bytes compute_view(std::size_t index) override { return inner_[Array<std::byte>{index}]; }
  Bytes host_view(std::size_t index) override { return inner_.host(Array<std::byte>{index}); }

  void reached(Context& /*context*/, std::size_t step, std::string_view stage, Fields written) override {
    written.size() == 1 ? inner_.reached(step, stage, {written[0]})
                        : inner_.reached(step, stage, {written[0], written[1]});
  }

  template <class Arguments>
  void pass_on(std::string_view body, const void* arguments, LoopExtent extent) {
    inner_.loops().for_each(Loop<Arguments>{body}, *static_cast<const Arguments*>(arguments), extent);
  }

  void launch(std::string_view body, const void* arguments, std::size_t /*bytes*/,
              LoopExtent extent) override {
    if (body == body_) --extent.columns;
    if (body == "tsunami_start") return pass_on<TsunamiStartArguments>(body, arguments, extent);
    if (body.ends_with("_stage")) return pass_on<TsunamiStageArguments>(body, arguments, extent);
    pass_on<TsunamiRecordArguments>(body, arguments, extent);
  }

  double minimise(std::string_view body, const void* arguments, std::size_t /*bytes*/,
                  LoopExtent extent) override {
    const auto& typed = *static_cast<const TsunamiStageArguments*>(arguments);
    return inner_.loops().least(Minimum<TsunamiStageArguments>{body}, typed, extent) *
           (body == body_ ? 1 + 1e-7 : 1);
  }

  Context& inner_;
  std::string_view body_;
};

DebugReport debug_on_host(const Instance& instance, std::string_view buggy_body) {
  const Body body = [&](Context& context) {
    Buggy buggy(context, buggy_body);
    run_staged(instance, buggy);
  };
  return debug_variant(instance.workload, *instance.problem, instance.given, body,
                       *make_host_executor(instance.problem->layout, instance.given));
}

TEST(Tsunami, DebugPinsABugToItsStage) {
  const Instance instance("tsunami", {"columns=5", "steps=3", "scheme=de1"});
  EXPECT_EQ(debug_on_host(instance, "none").verdict, "same");
  EXPECT_EQ(debug_on_host(beach({"scheme=de0"}), "none").verdict, "same");
  const std::map<std::string_view, std::string_view> stage_of{
      {"tsunami_start", "start"},           {"tsunami_protect_stage", "protect"},
      {"tsunami_read_gauge", "gauges"},     {"tsunami_reconstruct_stage", "reconstruct"},
      {"tsunami_flux_stage", "flux"},       {"tsunami_negated_urgency", "time step"},
      {"tsunami_keep_stage", "keep"},       {"tsunami_update_stage", "update"},
      {"tsunami_average_stage", "average"}, {"tsunami_write_frame", "frame"}};
  for (const auto& [body, stage] : stage_of) {
    const DebugReport report = debug_on_host(instance, body);
    EXPECT_EQ(report.verdict, "different") << body;
    EXPECT_EQ(report.stage, stage) << report.message;
  }
}

template <class T>
std::span<T> array_named(const Instance& instance, Context& context, std::string_view name) {
  const auto& arrays = instance.problem->layout.arrays();
  return context[Array<T>{
      static_cast<std::size_t>(std::ranges::find(arrays, name, &ArraySpec::name) - arrays.begin())}];
}

/// What the check says of the answer to a slightly different problem, once its clock has been made to look
/// right.
std::string fault_of_stand_in(const Instance& instance, const Instance& stand_in) {
  return instance.fault_on_host([&](Context& context) {
    stand_in.variant("cpu")(context);
    array_named<tsunami::Clock>(instance, context, "clock")[0].steps = instance.result().at("steps");
  });
}

std::string fault_after(const Instance& instance, std::string_view array, std::size_t index, double change) {
  return instance.fault_on_host([&](Context& context) {
    instance.variant("cpu")(context);
    array_named<double>(instance, context, array)[index] += change;
  });
}

TEST(TsunamiCheck, HoldsAWetRunToRounding) {
  const Instance ocean("tsunami", {"columns=6", "steps=40"});
  EXPECT_THAT(fault_of_stand_in(ocean, {"tsunami", {"columns=6", "steps=39"}}), HasSubstr("the end time"));
  EXPECT_NE(fault_of_stand_in(ocean, {"tsunami", {"columns=6", "steps=40", "manning=0.0251"}}), "");
  EXPECT_THAT(fault_after(ocean, "frames", 17, 1e-6), HasSubstr("triangle 17"));
  EXPECT_THAT(fault_after(ocean, "frames", 144 + 5, NAN), HasSubstr("triangle 5"));
  EXPECT_THAT(fault_after(ocean, "series", 1, 1e-6), HasSubstr("series[1]"));
  EXPECT_THAT(fault_after(ocean, "peaks", 1, 1e-3), HasSubstr("peaks[1]"));
}

TEST(TsunamiCheck, AllowsNoDriftOnAShoreThatAmplifiesNothing) {
  const Instance shore = beach({"frames=2", "manning=0.04"});
  EXPECT_THAT(fault_after(shore, "frames", 3, 1e-8), HasSubstr("in frame 1, triangle 3"));
  EXPECT_THAT(fault_after(shore, "series", 3, 1e-8), HasSubstr("series[3]"));
}

// Without friction the film at the front of a long dam break amplifies rounding to 1e-4.
TEST(TsunamiCheck, AllowsAmplifiedRoundingButNoWrongStep) {
  const auto dam_break = [](const char* steps, const char* manning) {
    return Instance("tsunami", {"case=ritter", "columns=400", "rows=1", steps, manning});
  };
  const Instance sensitive = dam_break("steps=3000", "manning=0");
  EXPECT_EQ(fault_after(sensitive, "series", 1, 1e-6), "");
  EXPECT_THAT(fault_after(sensitive, "frames", 800, 1e-7), HasSubstr("after the last step, triangle 800"));
  EXPECT_THAT(fault_after(sensitive, "series", 1, 1), HasSubstr("a gauge drifts"));
  EXPECT_THAT(fault_of_stand_in(sensitive, dam_break("steps=3000", "manning=0.001")),
              HasSubstr("after the last step"));
}

}  // namespace
}  // namespace warpmark::test
