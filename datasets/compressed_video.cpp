// The decoder module: compressed video through FFmpeg's libraries, which is also what OpenCV decodes with.
// Calling them directly gives the coded luma plane itself, where OpenCV gives a round trip through BGR, so a
// clip has the same vectors as its Y4M.
extern "C" {
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/imgutils.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <array>
#include <cstdio>

#include "datasets/video.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark::datasets {
namespace {

template <class T, void (*Free)(T**)>
struct Freeing {
  void operator()(T* object) const { Free(&object); }
};

template <class T, void (*Free)(T**)>
using Owned = std::unique_ptr<T, Freeing<T, Free>>;

/// Some demuxers report a truncated file only in the log, and then signal an ordinary end.
thread_local std::string logged_error;

void keep_errors(void* /*source*/, int level, const char* format, va_list arguments) {
  if (level > AV_LOG_ERROR) return;
  std::array<char, 256> text{};
  std::vsnprintf(text.data(), text.size(), format, arguments);
  logged_error = text.data();
  logged_error.erase(logged_error.find_last_not_of('\n') + 1);
}

bool starts_with_luma_bytes(AVPixelFormat format) {
  const AVPixFmtDescriptor* layout = av_pix_fmt_desc_get(format);
  const AVComponentDescriptor luma = layout->comp[0];
  return (layout->flags & (AV_PIX_FMT_FLAG_RGB | AV_PIX_FMT_FLAG_PAL)) == 0 && luma.plane == 0 &&
         luma.step == 1 && luma.depth == 8;
}

class CompressedVideo final : public Video {
 public:
  explicit CompressedVideo(const char* path) : name_(path) {
    av_log_set_callback(keep_errors);
    open_container();
    count_frames();
    open_container();
    open_decoder();
  }

  [[nodiscard]] int width() const override { return width_; }
  [[nodiscard]] int height() const override { return height_; }
  [[nodiscard]] std::size_t frames() const override { return frames_; }
  [[nodiscard]] bool is_count_exact() const override { return false; }

  bool read(const LumaPlane& plane) override {
    int status = 0;
    while ((status = avcodec_receive_frame(decoder_.get(), frame_.get())) == AVERROR(EAGAIN)) {
      check(avcodec_send_packet(decoder_.get(), next_packet() ? packet_.get() : nullptr),
            "cannot be decoded");
    }
    if (status == AVERROR_EOF) return false;
    check(status, "cannot be decoded");
    if (frame_->decode_error_flags != 0 || (frame_->flags & AV_FRAME_FLAG_CORRUPT) != 0) {
      throw InputError("{}: frame {} is damaged or truncated", name_, decoded_);
    }
    if (frame_->width != width_ || frame_->height != height_) {
      throw InputError("{}: frame {} changes the size from {}x{} to {}x{}", name_, decoded_, width_, height_,
                       frame_->width, frame_->height);
    }
    ++decoded_;
    if (plane.pixels != nullptr) copy_luma(plane);
    return true;
  }

 private:
  void check(int status, std::string_view problem) const {
    if (status >= 0) return;
    std::array<char, AV_ERROR_MAX_STRING_SIZE> text{};
    av_strerror(status, text.data(), text.size());
    throw InputError("{}: {} ({}){}", name_, problem,
                     logged_error.empty() ? text.data() : logged_error.c_str(),
                     decoded_ > 0 ? fmt::format(" after frame {}", decoded_ - 1) : "");
  }

  void open_container() {
    logged_error.clear();
    // A playlist must not make the program reach for the network.
    AVDictionary* options = nullptr;
    av_dict_set(&options, "protocol_whitelist", "file", 0);
    AVFormatContext* container = nullptr;
    const int status = avformat_open_input(&container, ("file:" + name_).c_str(), nullptr, &options);
    av_dict_free(&options);
    container_.reset(container);
    check(status, "is truncated, or is not a video");
    check(avformat_find_stream_info(container, nullptr), "is truncated, or is not a video");
    stream_ = av_find_best_stream(container, AVMEDIA_TYPE_VIDEO, -1, -1, &codec_, 0);
    check(stream_, "has no video stream that can be decoded");
    // FFmpeg would play a text file as if it were typed on a terminal.
    if (codec_->id == AV_CODEC_ID_ANSI || codec_->id == AV_CODEC_ID_BINTEXT)
      throw InputError("{}: is not a video", name_);
    width_ = container->streams[stream_]->codecpar->width;
    height_ = container->streams[stream_]->codecpar->height;
    if (width_ < 1 || height_ < 1 || width_ > kMostFrameSide || height_ > kMostFrameSide) {
      throw InputError("{}: the frames are {}x{}; each side must be from 1 to {}", name_, width_, height_,
                       kMostFrameSide);
    }
  }

  /// Reading the packets without decoding them is quick, and finds a truncated file before any work is done.
  void count_frames() {
    // Probing may already have met the end of a short file, but may also have logged harmless decoder errors.
    if (logged_error.find("premature") == std::string::npos) logged_error.clear();
    while (next_packet()) {
      if ((packet_->flags & AV_PKT_FLAG_CORRUPT) != 0) {
        throw InputError("{}: frame {} is damaged or truncated", name_, frames_);
      }
      if ((packet_->flags & AV_PKT_FLAG_DISCARD) == 0) ++frames_;
    }
    if (!logged_error.empty()) {
      throw InputError("{}: the file is truncated or damaged near frame {} ({})", name_, frames_,
                       logged_error);
    }
  }

  void open_decoder() {
    decoder_.reset(avcodec_alloc_context3(codec_));
    check(avcodec_parameters_to_context(decoder_.get(), container_->streams[stream_]->codecpar),
          "cannot be decoded");
    decoder_->thread_count = 0;
    // Concealed damage would be measured as motion.
    decoder_->err_recognition |= AV_EF_EXPLODE;
    check(avcodec_open2(decoder_.get(), codec_, nullptr), "cannot be decoded");
  }

  bool next_packet() {
    do {
      av_packet_unref(packet_.get());
      const int status = av_read_frame(container_.get(), packet_.get());
      if (status == AVERROR_EOF) return false;
      check(status, "is truncated or damaged");
    } while (packet_->stream_index != stream_);
    return true;
  }

  void copy_luma(const LumaPlane& plane) {
    const auto format = static_cast<AVPixelFormat>(frame_->format);
    const AVFrame* source = frame_.get();
    if (!starts_with_luma_bytes(format)) {
      converter_.reset(sws_getCachedContext(converter_.release(), width_, height_, format, width_, height_,
                                            AV_PIX_FMT_YUV420P, SWS_POINT | SWS_BITEXACT | SWS_ACCURATE_RND,
                                            nullptr, nullptr, nullptr));
      if (!converter_)
        throw InputError("{}: pixel format {} is not read", name_, av_get_pix_fmt_name(format));
      check(sws_scale_frame(converter_.get(), converted_.get(), source), "cannot be converted to 8-bit luma");
      source = converted_.get();
    }
    av_image_copy_plane(plane.pixels, plane.width, source->data[0], source->linesize[0], plane.width,
                        plane.height);
  }

  std::string name_;
  Owned<AVFormatContext, avformat_close_input> container_;
  Owned<AVCodecContext, avcodec_free_context> decoder_;
  Owned<AVPacket, av_packet_free> packet_{av_packet_alloc()};
  Owned<AVFrame, av_frame_free> frame_{av_frame_alloc()};
  Owned<AVFrame, av_frame_free> converted_{av_frame_alloc()};
  std::unique_ptr<SwsContext, decltype(&sws_freeContext)> converter_{nullptr, sws_freeContext};
  const AVCodec* codec_ = nullptr;
  int stream_ = 0;
  int width_ = 0;
  int height_ = 0;
  std::size_t frames_ = 0;
  std::size_t decoded_ = 0;
};

}  // namespace
}  // namespace warpmark::datasets

warpmark::datasets::Video* warpmark_open_compressed_video(const char* path) {
  return new warpmark::datasets::CompressedVideo(path);
}
