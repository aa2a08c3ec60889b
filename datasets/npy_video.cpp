// A clip as a .npy array of luma: frames x rows x columns.
#include "datasets/npy.hpp"
#include "datasets/video.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark::datasets {
namespace {

class NpyVideo final : public Video {
 public:
  explicit NpyVideo(const std::filesystem::path& path) : file_(path) {
    const Shape& shape = file_.shape();
    if (shape.size() != 3 || std::max(shape[1], shape[2]) > kMostFrameSide) {
      throw InputError(
          "{}: a clip is frames x rows x columns of luma, at most {} a side, but the array is {}",
          path.string(), kMostFrameSide, shape_text(shape));
    }
    frame_.resize(shape[1] * shape[2]);
  }

  [[nodiscard]] int width() const override { return static_cast<int>(file_.shape()[2]); }
  [[nodiscard]] int height() const override { return static_cast<int>(file_.shape()[1]); }
  [[nodiscard]] std::size_t frames() const override { return file_.shape()[0]; }
  /// Counting by reading also finds a value that is not 8-bit luma before any work starts.
  [[nodiscard]] bool is_count_exact() const override { return false; }

  bool read(const LumaPlane& plane) override {
    if (next_ == frames()) return false;
    file_.read(std::span(frame_), next_++);
    for (std::ptrdiff_t y = 0; y < plane.height; ++y) {
      std::copy_n(&frame_[y * width()], plane.width, plane.pixels + y * plane.width);
    }
    return true;
  }

 private:
  NpyFile file_;
  std::vector<std::uint8_t> frame_;
  std::size_t next_ = 0;
};

}  // namespace

std::unique_ptr<Video> open_npy_video(const std::filesystem::path& path) {
  return std::make_unique<NpyVideo>(path);
}

}  // namespace warpmark::datasets
