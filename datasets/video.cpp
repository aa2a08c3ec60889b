#include "datasets/video.hpp"

#include <dlfcn.h>

#include <fstream>

#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/mapped_file.hpp"

namespace warpmark::datasets {
namespace {

/// Found through the program's run path, and never unloaded.
void* decoder_module() { return dlopen("libwarpmark_video.so", RTLD_LAZY | RTLD_LOCAL); }

bool is_y4m(const std::filesystem::path& path) {
  constexpr std::string_view kMagic = "YUV4MPEG";
  std::string start(kMagic.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kMagic || path.extension() == ".y4m";
}

}  // namespace

std::optional<std::string> why_no_video_decoder() {
  if (decoder_module() != nullptr) return std::nullopt;
  return fmt::format(
      "only Y4M can be read without the decoder module ({}); convert with `ffmpeg -i CLIP -pix_fmt yuv420p "
      "CLIP.y4m`, or install FFmpeg's libraries and build again",
      dlerror());
}

std::unique_ptr<Video> open_video(const std::filesystem::path& path) {
  require_readable_file(path);
  if (is_y4m(path)) return open_y4m(path);
  if (const auto reason = why_no_video_decoder()) throw InputError("{}: {}", path.string(), *reason);
  const auto open = reinterpret_cast<decltype(&warpmark_open_compressed_video)>(
      dlsym(decoder_module(), "warpmark_open_compressed_video"));
  return std::unique_ptr<Video>(open(path.c_str()));
}

}  // namespace warpmark::datasets
