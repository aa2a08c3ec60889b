#include "kernels/line_fit/line_fit.hpp"
#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;

constexpr Array<const std::uint8_t> kPixels{0};
constexpr Array<const line_fit::Extent> kImages{1};
constexpr Array<line_fit::Line> kLines{2};

Instance generated(const char* points, int images, int width, int height) {
  return {"linreg-image",
          {fmt::format("points={}", points), fmt::format("images={}", images), fmt::format("width={}", width),
           fmt::format("height={}", height)}};
}

TEST(LineFit, FindsPearsonsLine) {
  // His ten points of 1901, times 10, and far enough from the origin to defeat sums in floating point.
  constexpr std::array<std::uint64_t, 10> kX{0, 9, 18, 26, 33, 44, 52, 61, 65, 74};
  constexpr std::array<std::uint64_t, 10> kY{59, 54, 44, 46, 35, 37, 28, 28, 24, 15};
  constexpr std::uint64_t kFar = 1'000'000'000;
  line_fit::Sums sums{};
  for (std::size_t i = 0; i < kX.size(); ++i) line_fit::add_point(sums, {kFar + kX[i], kFar + kY[i], 0});
  const line_fit::Line line = line_fit::line_of(line_fit::Points::shape, {}, sums);
  const double slope = line.direction[1] / line.direction[0];
  EXPECT_THAT(slope, DoubleNear(-0.5455611975, 1e-10));
  EXPECT_THAT((line.mean[1] - kFar - slope * (line.mean[0] - kFar)) / 10, DoubleNear(5.7840437745, 1e-7));
}

TEST_P(Agreement, LinregImageTiny) {
  for (const char* points : {"colour", "shape"}) {
    expect_agreement(generated(points, 1, 1, 1));
    expect_agreement(generated(points, 5, 37, 11));
  }
}

TEST_P(Agreement, LinregImageAtOddSizes) {
  for (const char* points : {"colour", "shape"}) {
    expect_agreement(generated(points, 1, 1001, 703));
    expect_agreement(generated(points, 700, 28, 9));
    expect_agreement(generated(points, 2, 65536, 3));
    expect_agreement(generated(points, 2, 3, 65536));
  }
}

TEST_P(Agreement, LinregImageOnWhiteAndBlackImagesOfMixedSizes) {
  std::filesystem::path folder;
  int number = 0;
  for (const int width : {1, 900, 17, 2, 400, 64}) {
    const std::string pixels(static_cast<std::size_t>(width) * 600, width == 17 ? '\0' : '\xff');
    folder =
        write_file(fmt::format("mixed/{}.pgm", ++number), fmt::format("P5 {} 600 255\n{}", width, pixels))
            .parent_path();
  }
  for (const char* points : {"points=colour", "points=shape"})
    expect_agreement({"linreg-image", {points}, folder});
}

TEST(LineFit, CheckRejectsASkippedGroupAndAWrongLine) {
  const Instance instance = generated("colour", 2, 64, 64);
  const auto spoiled = [&](auto&& spoil_pixels, auto&& spoil_line) {
    return instance.fault_on_host([&](Context& context) {
      std::vector pixels(context[kPixels].begin(), context[kPixels].end());
      spoil_pixels(pixels);
      line_fit::cpu({line_fit::Points::colour, pixels, context[kImages]}, context[kLines].data());
      spoil_line(context[kLines][1]);
    });
  };
  const auto nothing = [](auto&) {};
  EXPECT_EQ(spoiled(nothing, nothing), "");
  EXPECT_THAT(spoiled([](auto& pixels) { std::fill_n(pixels.rbegin(), 48, 0); }, nothing),
              HasSubstr("sums of image 1"));
  EXPECT_THAT(spoiled(nothing, [](auto& line) { line.direction[2] += 1e-11; }), HasSubstr("line of image 1"));
  EXPECT_THAT(spoiled(nothing, [](auto& line) { line.mean[0] = std::nan(""); }),
              HasSubstr("line of image 1"));
}

}  // namespace
}  // namespace warpmark::test
