// The image decoder module, on OpenCV's imgcodecs.
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <utility>

#include "datasets/image.hpp"

using warpmark::datasets::Image;
using warpmark::datasets::Reading;

namespace {

bool is_jpeg(std::string_view file) { return file.starts_with("\xff\xd8"); }

/// The JPEG decoder fills what is missing with grey, and reports no error.
bool is_truncated_jpeg(std::string_view file) {
  if (!is_jpeg(file)) return false;
  const auto byte = [&](std::size_t at) { return static_cast<unsigned char>(file[at]); };
  // The segments before the first scan are stepped over, since a thumbnail in one has an end mark of its own.
  std::size_t at = 2;
  while (at + 4 <= file.size() && byte(at) == 0xff && byte(at + 1) != 0xda) {
    at += byte(at + 1) == 0xff ? 1 : 2 + 256 * byte(at + 2) + byte(at + 3);
  }
  return file.find("\xff\xd9", at) == std::string_view::npos;
}

Image image_of(const cv::Mat& decoded) {
  Image image{decoded.cols, decoded.rows, decoded.channels() < 3 ? 1 : 3};
  image.sample_bytes = static_cast<int>(decoded.elemSize1());
  cv::Mat pixels(decoded.size(), CV_MAKETYPE(decoded.depth(), image.channels), image.allocate().data());
  const std::vector<int> from_to = image.channels == 1 ? std::vector{0, 0} : std::vector{2, 0, 1, 1, 0, 2};
  cv::mixChannels(decoded, pixels, from_to);
  return image;
}

}  // namespace

const char* warpmark_decode_images(const char* path, std::string_view file, Reading reading,
                                   std::vector<Image>* images) {
  constexpr int kAsStored = cv::IMREAD_ANYCOLOR | cv::IMREAD_ANYDEPTH;
  if (!std::in_range<int>(file.size())) return "a compressed image must be under 2 GiB";
  if (is_truncated_jpeg(file)) return "the JPEG file is truncated";
  const bool is_raw = reading == Reading::raw;
  if (is_raw && is_jpeg(file)) return "JPEG does not keep a sensor's counts; save raw frames without loss";
  std::vector<cv::Mat> pages;
  try {
    if (!is_raw) {
      pages.push_back(cv::imdecode({file.data(), static_cast<int>(file.size())}, kAsStored));
    } else if (cv::imreadmulti(path, pages, kAsStored | cv::IMREAD_IGNORE_ORIENTATION) &&
               pages.size() < cv::imcount(path)) {
      return "a page of the file is damaged";
    }
  } catch (const cv::Exception&) {
    return "the image is damaged, or has over 2^30 pixels";
  }
  if (pages.empty() || pages[0].empty()) return "the file is damaged, or is not an image that OpenCV decodes";
  for (cv::Mat& page : pages) {
    if (page.depth() != CV_8U && !is_raw) return "only 8-bit images are read";
    if (page.depth() != CV_8U && page.depth() != CV_16U)
      return "only unsigned 8-bit and 16-bit images are read";
    images->push_back(image_of(std::exchange(page, {})));
  }
  return nullptr;
}
