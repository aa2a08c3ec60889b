#include "datasets/video.hpp"

#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

using testing::HasSubstr;

/// Each frame's top left 2 x 2 pixels.
std::string corners_of(std::string_view content) {
  const auto video = datasets::open_video(write_file("clip.y4m", content));
  std::string corners;
  for (std::array<std::uint8_t, 4> pixels{}; video->read({pixels.data(), 2, 2});) {
    corners.append(pixels.begin(), pixels.end());
  }
  return corners;
}

TEST(Y4m, SkipsTheChromaOfEveryLayoutAtAnOddSize) {
  const std::vector<std::pair<std::string, std::size_t>> layouts{
      {"", 8},      {" C420jpeg", 8}, {" C420mpeg2", 8}, {" C422", 12},
      {" C411", 6}, {" C444", 18},    {" Cmono", 0}};
  for (const auto& [tag, chroma_bytes] : layouts) {
    const std::string chroma(chroma_bytes, '\n');
    EXPECT_EQ(
        corners_of(fmt::format("YUV4MPEG2 H3 W3 A0:0{0} X{1}\nFRAME\nabcdefghi{2}FRAME Ip X{1}\nABCDEFGHI{2}",
                               tag, std::string(300, 'x'), chroma)),
        "abdeABDE")
        << tag;
  }
}

TEST(Y4m, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"YUV4MPEG2 W2 H2", "header is truncated"},
      {"something else\n", "not a YUV4MPEG2 file"},
      {"YUV4MPEG2 H2\n", "width"},
      {"YUV4MPEG2 W2 H2000000000\n", "height"},
      {"YUV4MPEG2 W2 H2 C420p10\n", "C420p10"},
      {"YUV4MPEG2 W2 H2 Cmono\nFRAME\nabcdFRAME\nab",
       "frame 1: the file is truncated, with 2 of the frame's 4 bytes"},
      {"YUV4MPEG2 W2 H2 Cmono\nFRAME\nabcdFRA", "frame 1: no FRAME line"},
  };
  for (const auto& each : cases)
    EXPECT_THAT(refusal([&] { corners_of(each.first); }), HasSubstr(each.second));
}

}  // namespace
}  // namespace warpmark::test
