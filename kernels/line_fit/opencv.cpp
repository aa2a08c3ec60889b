// The OpenCV baseline, a module of its own. A band is small enough for OpenCV's doubles to hold its sums
// exactly.
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "kernels/line_fit/line_fit.hpp"

using namespace warpmark::line_fit;

void warpmark_opencv_sums(const Band& band, Sums& sums) {
  // The caller's threads already use every core.
  [[maybe_unused]] static const bool serial = (cv::setNumThreads(0), true);
  const auto whole = [](double sum) { return static_cast<std::uint64_t>(std::llround(sum)); };
  auto* const pixels = const_cast<std::uint8_t*>(band.pixels);
  if (band.points == Points::shape) {
    thread_local cv::Mat on;
    cv::threshold(cv::Mat(static_cast<int>(band.rows), static_cast<int>(band.row_bytes), CV_8U, pixels), on,
                  127, 1, cv::THRESH_BINARY);
    const cv::Moments m = cv::moments(on);
    sums = {whole(m.m00), whole(m.m10), whole(m.m01), 0, whole(m.m20), whole(m.m11), 0, whole(m.m02)};
    return;
  }
  // Dot products of the planes are several times faster than `cv::calcCovarMatrix`.
  thread_local std::array<cv::Mat, 3> planes;
  cv::split(cv::Mat(1, static_cast<int>(band.rows * kGroupPixels), CV_8UC3, pixels), planes.data());
  for (int i = 0; i < 3; ++i) {
    sums[kX + i] = whole(cv::sum(planes[i])[0]);
    for (int j = i; j < 3; ++j) sums[product_term(i, j)] = whole(planes[i].dot(planes[j]));
  }
}
