#include "datasets/image.hpp"

#include <fmt/ranges.h>

#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

using namespace std::string_literals;

std::string image_of(std::string_view content) {
  const datasets::Image image = datasets::read_image(write_file("image.pnm", content));
  return fmt::format("{}x{}x{}: {}", image.width, image.height, image.channels, fmt::join(image.pixels, " "));
}

TEST(Netpbm, ReadsTextAndBinaryAlike) {
  EXPECT_EQ(image_of("P1\n# a comment\n3 2\n101\n0 1 1\n"), "3x2x1: 0 255 0 255 0 0");
  EXPECT_EQ(image_of("P4 3 2\n\xa0\x60"), "3x2x1: 0 255 0 255 0 0");
  EXPECT_EQ(image_of("\uFEFFP2\r\n2 1 # size\r\n255\r\n10\r\n200\r\n"), "2x1x1: 10 200");
  EXPECT_EQ(image_of("P5 2 1 255\n\n\xc8"), "2x1x1: 10 200");
  EXPECT_EQ(image_of("P3 1 1 15 0 7 15"), "1x1x3: 0 119 255");
  EXPECT_EQ(image_of("P6 1 1 15\n\x00\x07\x0f"s), "1x1x3: 0 119 255");
}

TEST(Netpbm, NamesTheFileThePlaceAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"P5 2 2 255\nabc", "byte 11: the file is truncated: 2 x 2 pixels need 4 bytes, and 3 are left"},
      {"P6 2000000000 2000000000 255\nabc", "truncated"},
      {"P2 2 1 255 7   ", "ends where a pixel should be"},
      {"P2 2 1 9 7 10", "byte 11: a pixel should be a whole number up to 9"},
      {"P1 2 1 011", "more pixels than the header declares"},
      {"P5 1 1 9\nz", "above 9"},
      {"P5 1 1 65535\nab", "only 8-bit"},
      {"P5 0 1 255\n", "must not be 0"},
      {"P5 -1 1 255\n", "the width"},
  };
  for (const auto& each : cases) {
    EXPECT_THAT(refusal([&] { image_of(each.first); }),
                testing::AllOf(testing::HasSubstr("image.pnm: "), testing::HasSubstr(each.second)));
  }
}

}  // namespace
}  // namespace warpmark::test
