#include "harness/formats/picture.hpp"

#include <cmath>

#include "tests/support/support.hpp"

namespace warpmark::plot {
namespace {

/// The numbers of the first layer.
std::span<const double> array_of(const Picture& picture, const char* name) {
  const Json place = picture.description()["panels"][0]["layers"][0][name];
  return picture.numbers().subspan(place["first"].get<std::size_t>());
}

TEST(Picture, AWideImageIsAveragedAroundItsBlanks) {
  Picture picture;
  const auto value = [](std::size_t column, std::size_t /*row*/) {
    return column < 3 ? NAN : static_cast<double>(column);
  };
  picture.panel("", "", "").image({3840, 1}, value, {});
  const auto pixels = array_of(picture, "values");
  ASSERT_EQ(pixels.size(), 1920U);
  EXPECT_TRUE(std::isnan(pixels[0]));
  EXPECT_EQ(pixels[1], 3);
  EXPECT_EQ(pixels.back(), 3838.5);
}

TEST(Picture, AMeshFarFromTheOriginIsPaintedWithoutCracksWhicheverWayItTurns) {
  constexpr double kFar = 6e6;
  constexpr Point kA{kFar, kFar};
  constexpr Point kB{kFar + 50, kFar};
  constexpr Point kC{kFar + 50, kFar + 1};
  const std::array<Panel::Triangle, 3> triangles{
      {{kA, kB, kC}, {kA, {kFar, kFar + 1}, kC}, {kB, {kFar + 100, kFar}, kC}}};
  Picture picture;
  picture.panel("", "", "")
      .mesh(
          3, [&](std::size_t i) { return triangles.at(i); },
          [](std::size_t i) { return static_cast<double>(i); }, {});
  const auto pixels = array_of(picture, "values");
  const double quarter = static_cast<double>(pixels.size()) / 4;
  for (const double value : {0, 1, 2}) EXPECT_NEAR(std::ranges::count(pixels, value), quarter, 20);
  EXPECT_TRUE(std::isnan(pixels.back()));
  EXPECT_EQ(pixels[100], 0);
}

TEST(Picture, LongLinesAndDenseCloudsKeepTheirOutliers) {
  constexpr std::size_t kCount = 1'000'000;
  const auto point = [](std::size_t i) {
    return Point{static_cast<double>(i), i == 123'457 ? -7.5 : std::sin(static_cast<double>(i)) / 100};
  };
  for (const auto layer : {&Panel::line, &Panel::scatter}) {
    Picture picture;
    (picture.panel("", "", "").*layer)(kCount, point, {});
    EXPECT_LT(picture.numbers().size(), 20'000U);
    EXPECT_EQ(std::ranges::count(picture.numbers(), -7.5), 1);
  }
}

}  // namespace
}  // namespace warpmark::plot
