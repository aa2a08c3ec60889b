// YUV4MPEG2: a header line of tags, then for each frame a `FRAME` line and the planes, luma first.
#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <sstream>
#include <vector>

#include "datasets/text_table.hpp"
#include "datasets/video.hpp"
#include "kernels/runtime/descriptor.hpp"
#include "kernels/runtime/portability.hpp"

namespace warpmark::datasets {
namespace {

/// The planes after luma: how many, and by how much each is subsampled.
struct Chroma {
  std::size_t planes;
  std::size_t across;
  std::size_t down;
};

class Y4m final : public Video {
 public:
  explicit Y4m(const std::filesystem::path& path)
      : name_(path.string()),
        file_(checked(open(path.c_str(), O_RDONLY | O_CLOEXEC), path.c_str())),
        size_(file_size(path)) {
    read_header();
    for (std::size_t at = position_; at < size_; ++frames_) at = luma_start(at, frames_) + frame_bytes_;
  }

  [[nodiscard]] int width() const override { return width_; }
  [[nodiscard]] int height() const override { return height_; }
  [[nodiscard]] std::size_t frames() const override { return frames_; }
  [[nodiscard]] bool is_count_exact() const override { return true; }

  bool read(const LumaPlane& plane) override {
    if (next_frame_ == frames_) return false;
    const std::size_t start = luma_start(position_, next_frame_++);
    position_ = start + frame_bytes_;
    if (plane.pixels == nullptr) return true;
    const std::size_t bytes = static_cast<std::size_t>(width_) * plane.height;
    if (plane.width == width_) {
      read_at(start, plane.pixels, bytes);
      return true;
    }
    uncropped_.resize(bytes);
    read_at(start, uncropped_.data(), bytes);
    for (std::size_t y = 0; y < static_cast<std::size_t>(plane.height); ++y) {
      std::copy_n(&uncropped_[y * width_], plane.width, plane.pixels + y * plane.width);
    }
    return true;
  }

 private:
  void read_at(std::size_t offset, void* into, std::size_t bytes) const {
    const auto got = checked(pread(file_.get(), into, bytes, static_cast<off_t>(offset)), name_.c_str());
    if (static_cast<std::size_t>(got) != bytes)
      throw InputError("{}: the file shrank while it was read", name_);
  }

  /// The line at `offset` without its line feed, or nothing if it does not end.
  [[nodiscard]] std::optional<std::string> line_at(std::size_t offset) const {
    constexpr std::size_t kLongest = std::size_t{1} << 20;
    for (std::size_t length = 64; length <= kLongest; length *= 4) {
      std::string text(std::min(length, size_ - offset), '\0');
      read_at(offset, text.data(), text.size());
      if (const std::size_t end = text.find('\n'); end != std::string::npos) return text.substr(0, end);
    }
    return std::nullopt;
  }

  void read_header() {
    const std::string header = line_at(0).value_or("");
    if (!header.starts_with("YUV4MPEG2 ")) {
      throw InputError("{}: the header is truncated, or this is not a YUV4MPEG2 file", name_);
    }
    position_ = header.size() + 1;
    std::map<char, std::string> tags{{'C', "420"}};
    std::istringstream words(header);
    for (std::string word; words >> word;) tags[word[0]] = word.substr(1);
    width_ = side("width", tags['W']);
    height_ = side("height", tags['H']);

    static const std::map<std::string, Chroma> layouts{
        {"420", {2, 2, 2}},      {"420jpeg", {2, 2, 2}},  {"420mpeg2", {2, 2, 2}},
        {"420paldv", {2, 2, 2}}, {"411", {2, 4, 1}},      {"422", {2, 2, 1}},
        {"444", {2, 1, 1}},      {"444alpha", {3, 1, 1}}, {"mono", {0, 1, 1}}};
    const auto layout = layouts.find(lower_case(tags['C']));
    if (layout == layouts.end()) {
      throw InputError(
          "{}: colour space {} is not one of the 8-bit ones that are read; convert with `ffmpeg -i "
          "CLIP -pix_fmt yuv420p OUT.y4m`",
          name_, excerpt("C" + tags['C']));
    }
    const Chroma chroma = layout->second;
    const std::size_t width = width_;
    const std::size_t height = height_;
    frame_bytes_ =
        width * height + chroma.planes * divide_up(width, chroma.across) * divide_up(height, chroma.down);
  }

  [[nodiscard]] int side(const char* what, const std::string& text) const {
    int value = 0;
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value).ptr != end || value < 1 || value > kMostFrameSide) {
      throw InputError("{}: the header's {} is {}; it must be from 1 to {}", name_, what, excerpt(text),
                       kMostFrameSide);
    }
    return value;
  }

  /// Checks the frame whose `FRAME` line is at `offset`.
  [[nodiscard]] std::size_t luma_start(std::size_t offset, std::size_t frame) const {
    const std::optional<std::string> line = line_at(offset);
    if (!line || !line->starts_with("FRAME")) {
      throw InputError("{}: frame {}: no FRAME line at byte {}; the file is truncated or damaged", name_,
                       frame, offset);
    }
    const std::size_t start = offset + line->size() + 1;
    if (size_ - start < frame_bytes_) {
      throw InputError("{}: frame {}: the file is truncated, with {} of the frame's {} bytes", name_, frame,
                       size_ - start, frame_bytes_);
    }
    return start;
  }

  std::string name_;
  Descriptor file_;
  std::size_t size_;
  int width_ = 0;
  int height_ = 0;
  std::size_t frame_bytes_ = 0;
  std::size_t frames_ = 0;
  std::size_t next_frame_ = 0;
  std::size_t position_ = 0;
  std::vector<std::uint8_t> uncropped_;
};

}  // namespace

std::unique_ptr<Video> open_y4m(const std::filesystem::path& path) { return std::make_unique<Y4m>(path); }

}  // namespace warpmark::datasets
