#include "kernels/motion/motion.hpp"

#include "datasets/random.hpp"
#include "tests/workloads/agreement.hpp"

namespace warpmark::test {
namespace {

using motion::Match;

constexpr Array<Match> kMatches{1};

/// `pixel` takes the frame, x and y.
std::filesystem::path drawn_clip(int width, int height, int frames, auto&& pixel) {
  std::string bytes = fmt::format("YUV4MPEG2 W{} H{} Cmono\n", width, height);
  for (int frame = 0; frame < frames; ++frame) {
    bytes += "FRAME\n";
    for (int i = 0; i < width * height; ++i) bytes += static_cast<char>(pixel(frame, i % width, i / width));
  }
  return write_file("drawn.y4m", bytes);
}

int noise_at(int x, int y) { return datasets::RandomField(7, 0).between((y + 100) * 1000 + x + 100, 0, 255); }

TEST(Motion, ReferenceFindsAKnownShiftUnlessItLeavesTheGrid) {
  // The leftover columns hold the true match of the last blocks, but no candidate may reach them.
  const Instance instance("motion", {}, drawn_clip(60, 48, 2, [](int frame, int x, int y) {
                            return noise_at(x + 3 * frame, y - 2 * frame);
                          }));
  const std::span<const Match> matches = instance.expected[kMatches];
  ASSERT_EQ(matches.size(), 9);
  for (const int found : {3, 4, 6, 7}) EXPECT_EQ(matches[found], (Match{3, -2, 0}));
  for (const int hidden : {0, 1, 2, 5, 8}) EXPECT_GT(matches[hidden].sad, 0);
}

TEST(Motion, ReferenceBreaksTiesByZeroVectorThenScanOrder) {
  const auto centre_block = [](int shift, const char* search) {
    const auto stripes = [shift](int frame, int x, int /*y*/) {
      return (x + shift * frame) % 4 * 50 + frame;
    };
    return Instance("motion", {search}, drawn_clip(48, 48, 2, stripes)).expected[kMatches][4];
  };
  EXPECT_EQ(centre_block(0, "search=full"), (Match{0, 0, 256}));
  EXPECT_EQ(centre_block(2, "search=full"), (Match{-6, -7, 256}));
  EXPECT_EQ(centre_block(2, "search=diamond"), (Match{-2, 0, 256}));
}

TEST(Motion, CheckRejectsASearchThatSkipsItsOuterCandidates) {
  const Instance instance("motion", {"width=320", "height=240", "frames=2", "range=4"});
  const auto short_range = [](Context& context) {
    motion::cpu_full({{16, 3, 20, 15}, context[Array<const std::uint8_t>{0}].data(), 1},
                     context[kMatches].data());
  };
  EXPECT_THAT(instance.fault_on_host(short_range), testing::StartsWith("matches["));
}

void for_each_method(auto&& action) {
  for (const char* search : {"search=full", "search=diamond"}) {
    for (const int block : {8, 16, 32}) action(block, Names{search, fmt::format("block={}", block)});
  }
}

TEST_P(Agreement, MotionOnSeededClipsOfOddSizes) {
  std::uint64_t seed = 0;
  for_each_method([&](int block, const Names& method) {
    for (const int range : {0, 1, 3, 7, 16, 33}) {
      const datasets::RandomField random(++seed, 0);
      Names settings{fmt::format("range={}", range), fmt::format("seed={}", seed),
                     fmt::format("width={}", random.between(0, block, 230)),
                     fmt::format("height={}", random.between(1, block, 140)),
                     fmt::format("frames={}", random.between(2, 2, 6))};
      settings.insert(settings.end(), method.begin(), method.end());
      expect_agreement({"motion", settings});
    }
  });
}

TEST_P(Agreement, MotionOnFramesSmallerAndLargerThanTheGreatestRange) {
  for_each_method([](int block, const Names& method) {
    for (const auto& [width, height] :
         {std::pair{block, block}, {block, 3 * block}, {2 * block + 5, block}, {300, 290}}) {
      expect_agreement({"motion",
                        {method[0], method[1], "range=128", "frames=2", fmt::format("width={}", width),
                         fmt::format("height={}", height)}});
    }
  });
}

TEST_P(Agreement, MotionOnTiesAndTheLargestSad) {
  for_each_method([](int /*block*/, const Names& method) {
    const auto check = [&](auto&& pixel) {
      expect_agreement({"motion", method, drawn_clip(104, 96, 3, pixel)});
    };
    check([](int frame, int /*x*/, int /*y*/) { return frame % 2 * 255; });
    check([](int /*frame*/, int x, int y) { return noise_at(x, y); });
    check([](int frame, int x, int y) { return ((x + 2 * frame) % 4 + (y + frame) % 3) * 40 + frame / 2; });
  });
}

}  // namespace
}  // namespace warpmark::test
