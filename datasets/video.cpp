#include "datasets/video.hpp"

#include "datasets/npy.hpp"
#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/mapped_file.hpp"
#include "kernels/runtime/shared_library.hpp"

namespace warpmark::datasets {
namespace {

SharedLibrary decoder_module() { return SharedLibrary("libwarpmark_video.so"); }

}  // namespace

std::optional<std::string> why_no_video_decoder() {
  try {
    decoder_module();
    return std::nullopt;
  } catch (const Unavailable& reason) {
    return fmt::format(
        "only Y4M and .npy can be read without the decoder module ({}); convert with `ffmpeg -i CLIP "
        "-pix_fmt yuv420p CLIP.y4m`, or install FFmpeg's libraries and build again",
        reason.what());
  }
}

std::unique_ptr<Video> open_video(const std::filesystem::path& path) {
  require_readable_file(path);
  if (starts_with(path, "YUV4MPEG") || path.extension() == ".y4m") return open_y4m(path);
  if (is_npy(path)) return open_npy_video(path);
  if (const auto reason = why_no_video_decoder()) throw InputError("{}: {}", path.string(), *reason);
  const auto open = WARPMARK_IMPORT(decoder_module(), warpmark_open_compressed_video);
  return std::unique_ptr<Video>(open(path.c_str()));
}

}  // namespace warpmark::datasets
