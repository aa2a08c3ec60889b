#include "kernels/perfusion/perfusion.hpp"

#include "kernels/perfusion/reference.hpp"
#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

using namespace perfusion;  // NOLINT(google-build-using-namespace)
using testing::HasSubstr;

Instance phantom(int width, int frames, std::initializer_list<std::string> more, int height = 1,
                 int slices = 1) {
  Names settings{fmt::format("width={}", width), fmt::format("height={}", height),
                 fmt::format("slices={}", slices), fmt::format("frames={}", frames)};
  settings.insert(settings.end(), more);
  return {"perfusion", settings};
}

const Names kMethods{"method=ssvd", "method=csvd", "method=osvd"};

TEST_P(Agreement, PerfusionWithEveryMethodAndAif) {
  const Names signals{"signal=concentration", "signal=ct", "signal=mr"};
  std::size_t turn = 0;
  for (const std::string& method : kMethods) {
    for (const char* aif : {"aif=phantom", "aif=phantom-local", "aif=auto", "aif=local"}) {
      ++turn;
      expect_agreement(phantom(
          23, 40, {method, aif, signals[turn % 3], turn % 5 == 2 ? "smooth=yes" : "smooth=no"}, 7, 2));
    }
  }
}

TEST_P(Agreement, PerfusionAtOddLengths) {
  for (const int frames : {4, 5, 31, 64, 68, 96, 121, 161, 200}) {
    for (const std::string& method : kMethods) {
      // Past 64 frames, ssvd differs only in whether its matrix fits in shared memory.
      const bool is_slow = frames > 64 && method == "method=ssvd";
      if (is_slow && frames != 121 && frames != 200) continue;
      const int voxels = is_slow ? 2 : 37;
      expect_agreement(phantom(voxels, frames, {method, "aif=phantom", "signal=ct"}));
      expect_agreement(phantom(voxels, frames, {method, "aif=phantom-local"}));
    }
  }
}

TEST_P(Agreement, PerfusionAtTheMostFrames) {
  expect_agreement(phantom(3, kMostFrames, {"method=csvd", "aif=phantom"}));
  expect_agreement(phantom(3, kMostFrames, {"method=osvd", "aif=phantom-local"}));
}

TEST_P(Agreement, PerfusionAtOtherThresholdsAndUnits) {
  for (const std::string& method : kMethods) {
    for (const char* aif : {"aif=phantom", "aif=phantom-local"}) {
      expect_agreement(phantom(
          33, 48, {method, aif, "threshold=0.01", "dt=1.5", "k=0.705", "signal=mr", "background=600"}));
      expect_agreement(phantom(33, 48, {method, aif, "threshold=1"}));
    }
  }
}

TEST_P(Agreement, PerfusionTiny) {
  expect_agreement(phantom(5, 35, {"method=ssvd", "aif=local", "signal=mr"}));
  expect_agreement(phantom(5, 35, {"method=ssvd", "aif=phantom"}));
  expect_agreement(phantom(5, 16, {"method=csvd", "aif=auto"}));
  expect_agreement(phantom(5, 16, {"method=osvd", "aif=phantom-local", "signal=ct"}));
}

TEST_P(Agreement, PerfusionInSeveralBatches) {
  expect_agreement(phantom(301, 64, {"aif=phantom-local"}, GetParam() == Side::gpu ? 499 : 59));
  expect_agreement(phantom(401, 20, {"aif=local", "signal=ct"}, GetParam() == Side::gpu ? 399 : 19, 3));
}

/// One voxel, through the kernels themselves.
struct Voxel {
  Voxel(Method method, double threshold, std::vector<float> aif_curve, std::vector<float> tissue_curve)
      : aif(std::move(aif_curve)),
        tissue(std::move(tissue_curve)),
        scan{{.frames = static_cast<int>(aif.size()),
              .conversion = {},
              .method = method,
              .threshold = threshold},
             {},
             tissue.data(),
             1} {}

  Voxel& solve(decltype(&cpu) variant, Supply supply = Supply::per_voxel) {
    variant(scan, {supply, aif.data()}, {&cbf, &cbv, &mtt, &tmax, &status});
    return *this;
  }

  [[nodiscard]] Judgement judged() const {
    return judge_voxels(scan, {Supply::shared, aif.data()}, {&cbf, &cbv, &mtt, &tmax, &status},
                        std::array<std::size_t, 1>{0}, 1e-4);
  }

  std::vector<float> aif, tissue;
  Scan scan;
  float cbf = 0, cbv = 0, mtt = 0, tmax = 0;
  Status status{};
};

TEST(Perfusion, AnImpulseGivesBackTheTissueCurve) {
  // All singular values are equal, which is the hardest case for a method that needs singular vectors.
  for (const auto variant : {reference, cpu}) {
    for (const Method method : {Method::ssvd, Method::csvd}) {
      Voxel voxel(method, 0.2, {0, 2, 0, 0, 0, 0}, {0, 0, 0, 0.02F, 0.01F, 0});
      voxel.solve(variant);
      EXPECT_NEAR(voxel.cbf, 60, 1e-4);
      EXPECT_NEAR(voxel.cbv, 1.5, 1e-6);
      EXPECT_NEAR(voxel.mtt, 1.5, 1e-5);
      EXPECT_EQ(voxel.tmax, 2);
    }
  }
}

TEST(Perfusion, EarlyTissueHasANegativeDelayAndNoFlowIsFlagged) {
  for (const auto variant : {reference, cpu}) {
    EXPECT_EQ(Voxel(Method::csvd, 0.1, {0, 0, 0, 2, 0}, {0, 1, 0, 0, 0}).solve(variant).tmax, -2);
    Voxel drained(Method::ssvd, 0.1, {2, 0, 0, 0}, {-1, -2, -3, -4});
    EXPECT_EQ(drained.solve(variant).status, Status::no_flow);
    EXPECT_NEAR(drained.cbf, -3000, 1e-2);
    EXPECT_EQ(drained.mtt, 0);
  }
}

TEST(Perfusion, CheckAllowsEitherSideOfATieAndCountsIt) {
  // The singular values are 3 and 1 at the two ends of the spectrum, and between those elsewhere.
  const auto cut_at = [](double threshold) {
    return Voxel(Method::csvd, threshold, {2, 1, 0, 0}, {0, 1, 0, 0});
  };
  const auto answer_with = [&](double used, double asked) {
    Voxel voxel = cut_at(used);
    voxel.solve(reference).scan.model.threshold = asked;
    return voxel.judged();
  };
  constexpr double kTie = 1.0 / 3 + 1e-7;
  EXPECT_EQ(answer_with(0.34, kTie).ties, 0U);
  EXPECT_EQ(answer_with(0.32, kTie).ties, 1U);
  EXPECT_EQ(answer_with(0.32, kTie).fault, std::nullopt);
  EXPECT_NE(answer_with(0.32, 1.0 / 3 + 1e-4).fault, std::nullopt);
}

TEST(Perfusion, CheckRejectsSkippedStepsAndSmallErrors) {
  const Instance instance = phantom(50, 64, {"signal=ct"});
  const auto fault_with = [&](const char* setting) {
    const Instance other = phantom(50, 64, {"signal=ct", setting});
    return instance.fault_on_host(other.variant("cpu"));
  };
  EXPECT_EQ(fault_with("smooth=no"), "");
  // No truncation to speak of, no padding, no mean baseline, and an error of the size that TF32 makes.
  for (const char* setting : {"threshold=0.001", "method=ssvd", "baseline=1", "k=1.0002"}) {
    EXPECT_THAT(fault_with(setting), HasSubstr("expected CBF")) << setting;
  }
  for (std::size_t map = 1; map <= 4; ++map) {
    const auto spoiled = [&](Context& context) {
      instance.variant("cpu")(context);
      context[Array<float>{map}][49] += 1;
    };
    EXPECT_THAT(instance.fault_on_host(spoiled), HasSubstr("voxel 49")) << map;
  }
}

}  // namespace
}  // namespace warpmark::test
