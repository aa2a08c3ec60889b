// The image decoder module, on OpenCV's imgcodecs.
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <utility>

#include "datasets/image.hpp"

namespace {

/// The JPEG decoder fills what is missing with grey, and reports no error.
bool is_truncated_jpeg(std::string_view file) {
  if (!file.starts_with("\xff\xd8")) return false;
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(file[at]); };
  // The segments before the first scan are stepped over, since a thumbnail in one has an end mark of its own.
  std::size_t at = 2;
  while (at + 4 <= file.size() && byte(at) == 0xff && byte(at + 1) != 0xda) {
    at += byte(at + 1) == 0xff ? 1 : 2 + 256 * byte(at + 2) + byte(at + 3);
  }
  return file.find("\xff\xd9", at) == std::string_view::npos;
}

}  // namespace

const char* warpmark_decode_image(std::string_view file, warpmark::datasets::Image* image) {
  if (!std::in_range<int>(file.size())) return "a compressed image must be under 2 GiB";
  if (is_truncated_jpeg(file)) return "the JPEG file is truncated";
  cv::Mat decoded;
  try {
    decoded =
        cv::imdecode({file.data(), static_cast<int>(file.size())}, cv::IMREAD_ANYCOLOR | cv::IMREAD_ANYDEPTH);
  } catch (const cv::Exception&) {
    return "the image is damaged, or has over 2^30 pixels";
  }
  if (decoded.empty()) return "the file is damaged, or is not an image that OpenCV decodes";
  if (decoded.depth() != CV_8U) return "only 8-bit images are read";
  *image = {decoded.cols, decoded.rows, decoded.channels() < 3 ? 1 : 3};
  cv::Mat pixels(decoded.size(), CV_8UC(image->channels), image->allocate().data());
  const std::vector<int> from_to = image->channels == 1 ? std::vector{0, 0} : std::vector{2, 0, 1, 1, 0, 2};
  cv::mixChannels(decoded, pixels, from_to);
  return nullptr;
}
