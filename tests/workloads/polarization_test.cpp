#include "kernels/polarization/polarization.hpp"

#include <numbers>

#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

using testing::HasSubstr;

constexpr Array<float> kS0{1};
constexpr Array<float> kS2{3};
constexpr Array<float> kDolp{4};
constexpr Array<float> kAolp{5};
constexpr Array<std::uint8_t> kColour{6};

Instance generated(int frames, int width, int height, Names more = {}) {
  more.insert(more.end(), {fmt::format("frames={}", frames), fmt::format("width={}", width),
                           fmt::format("height={}", height)});
  return {"polarization", more};
}

void for_each_mode(const std::function<void(Names)>& use) {
  for (const char* demosaic : {"demosaic=bilinear", "demosaic=superpixel"}) {
    for (const char* bits : {"bits=8", "bits=16"}) use({demosaic, bits});
  }
}

TEST(Polarization, FollowsMalussLaw) {
  struct Light {
    std::array<int, 4> intensities;
    double degree;
    double half_turns;
    std::array<int, 3> colour;
  };
  for (const auto& [behind, degree, half_turns, colour] : {Light{{200, 100, 0, 100}, 1, 0, {255, 0, 0}},
                                                           {{100, 150, 100, 50}, 0.5, 0.25, {191, 255, 128}},
                                                           {{100, 50, 100, 150}, 0.5, 0.75, {191, 128, 255}},
                                                           {{0, 100, 200, 100}, 1, 0.5, {0, 255, 255}},
                                                           {{100, 100, 100, 100}, 0, 0, {255, 255, 255}}}) {
    const Instance cell("polarization", {"demosaic=superpixel"},
                        write_file("cell.pgm", fmt::format("P2 2 2 255 {} {} {} {}", behind[2], behind[1],
                                                           behind[3], behind[0])));
    EXPECT_EQ(cell.expected[kS0][0], 200);
    EXPECT_EQ(cell.expected[kDolp][0], degree);
    EXPECT_FLOAT_EQ(cell.expected[kAolp][0], half_turns * std::numbers::pi);
    EXPECT_THAT(cell.expected[kColour], testing::ElementsAreArray(colour));
  }
}

TEST(Polarization, SharedEquationsAreWithinAMillionth) {
  const auto expect_close = [](float s1, float s2) {
    const double angle = std::atan2(double{s2}, double{s1}) / 2 + (s2 < 0 ? std::numbers::pi : 0);
    const double degree = std::hypot(double{s1}, double{s2}) / 65535.5;
    ASSERT_NEAR(polarization_angle({65535.5, s1, s2}), angle, 1e-6) << s1 << " " << s2;
    ASSERT_LT(polarization_angle({65535.5, s1, s2}), std::numbers::pi);
    ASSERT_NEAR(polarization_degree({65535.5, s1, s2}), degree, 3e-7 * degree);
  };
  for (int i = -255; i <= 255; ++i) {
    for (int j = -255; j <= 255; ++j) {
      expect_close(static_cast<float>(i), static_cast<float>(j));
      expect_close(static_cast<float>(257 * i), static_cast<float>(j * std::abs(j)));
    }
  }
}

TEST_P(Agreement, PolarizationTiny) {
  for_each_mode([](const Names& mode) { expect_agreement(generated(2, 37, 15, mode)); });
}

TEST_P(Agreement, PolarizationAtOddSizesAndEveryCorner) {
  for_each_mode([](Names mode) {
    expect_agreement(generated(70, 3, 3, mode));
    expect_agreement(generated(1, 4, 301, mode));
    mode.emplace_back();
    for (const int corner : {45, 135, 0}) {
      mode.back() = fmt::format("corner={}", corner);
      expect_agreement(corner == 0 ? generated(3, 128, 14, mode) : generated(2, 2448 + corner, 9, mode));
    }
  });
}

TEST_P(Agreement, PolarizationLargerThanTheCache) { expect_agreement(generated(1, 801, 499)); }

TEST(Polarization, CheckRejectsEachKindOfError) {
  const Instance instance = generated(2, 40, 30);
  const auto spoiled = [&](const Body& spoil) {
    return instance.fault_on_host([&](Context& context) {
      instance.variant("cpu")(context);
      spoil(context);
    });
  };
  EXPECT_EQ(spoiled([](Context&) {}), "");
  EXPECT_THAT(spoiled([](Context& c) { c[kS0].back() += 0.5; }),
              HasSubstr("s0 at column 39, row 29 of frame 1"));
  EXPECT_THAT(spoiled([](Context& c) { c[kS2][1] += 1; }), HasSubstr("s2 at column 1"));
  EXPECT_THAT(spoiled([](Context& c) { c[kDolp][0] *= 1.00001F; }), HasSubstr("dolp at"));
  EXPECT_THAT(spoiled([](Context& c) { c[kAolp][0] += 2e-4F; }), HasSubstr("aolp at"));
  EXPECT_THAT(spoiled([](Context& c) { c[kAolp][0] = std::nanf(""); }), HasSubstr("aolp at"));
  // Colours that are cut off instead of rounded are never more than one level out.
  EXPECT_THAT(spoiled([](Context& c) {
                for (std::size_t i = 0; i < c[kColour].size(); ++i) {
                  c[kColour][i] = static_cast<std::uint8_t>(
                      polarization::exact_colour(c[kDolp][i / 3], c[kAolp][i / 3])[i % 3]);
                }
              }),
              HasSubstr("colour at"));
  const Instance shifted = generated(2, 40, 30, {"corner=45"});
  EXPECT_THAT(instance.fault_on_host(shifted.variant("cpu")), HasSubstr("s1 at"));
}

}  // namespace
}  // namespace warpmark::test
