// Reads the luma of video, one frame at a time, so that a clip of any length needs the memory of one frame.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace warpmark::datasets {

inline constexpr int kMostFrameSide = 16384;

/// The top left `width` x `height` pixels of a frame, without padding.
struct LumaPlane {
  std::uint8_t* pixels = nullptr;
  int width = 0;
  int height = 0;
};

class Video {
 public:
  Video() = default;
  Video(const Video&) = delete;
  Video& operator=(const Video&) = delete;
  virtual ~Video() = default;

  [[nodiscard]] virtual int width() const = 0;
  [[nodiscard]] virtual int height() const = 0;
  /// Counted on opening, which is also when a truncated file is refused. A decoder may yield a few less.
  [[nodiscard]] virtual std::size_t frames() const = 0;
  [[nodiscard]] virtual bool is_count_exact() const = 0;

  /// Reads the next frame, or skips it if `plane` has no pixels. Returns false at the end.
  virtual bool read(const LumaPlane& plane) = 0;
};

/// Y4M and .npy are read directly; anything else goes to the decoder module, which is loaded only then.
std::unique_ptr<Video> open_video(const std::filesystem::path& path);
std::unique_ptr<Video> open_y4m(const std::filesystem::path& path);
std::unique_ptr<Video> open_npy_video(const std::filesystem::path& path);

/// Why compressed video cannot be read here, or nothing if it can.
std::optional<std::string> why_no_video_decoder();

/// A smooth texture in patches that stand still, drift or move fast, under noise that changes every frame.
void generate_clip(std::uint64_t seed, int width, int height, std::span<std::uint8_t> frames);

}  // namespace warpmark::datasets

/// The decoder module's one entry point. The caller owns the result.
extern "C" warpmark::datasets::Video* warpmark_open_compressed_video(const char* path);
