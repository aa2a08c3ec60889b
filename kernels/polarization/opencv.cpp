// The OpenCV baseline, in the module of its kind. The caller gives each thread bands that stay in its cache.
#include <numbers>
#include <opencv2/core.hpp>
#include <opencv2/imgproc.hpp>

#include "kernels/polarization/polarization.hpp"

using warpmark::polarization::Batch;

namespace {

/// By the parity of the raw row and column.
using Planes = std::array<std::array<cv::Mat, 2>, 2>;

/// OpenCV interpolates a Bayer mosaic's red and blue as the bilinear mode does, so two patterns give all
/// four.
void interpolate(const cv::Mat& raw, cv::Range band, Planes& planes) {
  thread_local cv::Mat colours;
  thread_local std::array<std::array<cv::Mat, 3>, 2> channels;
  const cv::Range with_halo(std::max(0, band.start - 2), std::min(raw.rows, band.end + 1));
  for (const int column : {0, 1}) {
    cv::cvtColor(raw.rowRange(with_halo), colours,
                 column == 0 ? cv::COLOR_BayerBG2RGB : cv::COLOR_BayerGB2RGB);
    cv::split(colours, channels[column].data());
    channels[column][0].rowRange(band - with_halo.start).convertTo(planes[0][column], CV_32F);
    channels[column][2].rowRange(band - with_halo.start).convertTo(planes[1][1 - column], CV_32F);
  }
}

void separate(const cv::Mat& raw, cv::Range band, Planes& planes) {
  thread_local std::array<cv::Mat, 2> channels;
  for (const int row : {0, 1}) {
    const cv::Mat pairs(band.size(), raw.cols / 2, CV_MAKETYPE(raw.depth(), 2),
                        raw.row(2 * band.start + row).data, 2 * raw.step);
    cv::split(pairs, channels.data());
    for (const int column : {0, 1}) channels[column].convertTo(planes[row][column], CV_32F);
  }
}

}  // namespace

void warpmark_opencv_polarization(const Batch& frame, int first_row, int end_row) {
  // The caller's threads already use every core.
  [[maybe_unused]] static const bool serial = (cv::setNumThreads(0), true);
  const PolarizationFormat& format = frame.format;
  const cv::Range band(first_row, end_row);
  const auto result = [&](void* image, int type = CV_32F) {
    return cv::Mat(format.rows, format.columns, type, image).rowRange(band);
  };
  thread_local Planes planes;
  const cv::Mat raw(format.height, format.width, format.is_wide != 0 ? CV_16U : CV_8U,
                    const_cast<std::uint8_t*>(frame.raw));
  (format.is_bilinear != 0 ? interpolate : separate)(raw, band, planes);
  cv::Mat& i90 = planes[format.row_phase][format.column_phase];
  cv::Mat& i45 = planes[format.row_phase][1 - format.column_phase];
  cv::Mat& i135 = planes[1 - format.row_phase][format.column_phase];
  cv::Mat& i0 = planes[1 - format.row_phase][1 - format.column_phase];

  cv::subtract(i0, i90, result(frame.s1));
  cv::subtract(i45, i135, result(frame.s2));
  cv::add(i0, i90, i0);
  cv::add(i45, i135, i45);
  cv::addWeighted(i0, 0.5, i45, 0.5, 0, result(frame.s0));

  // The planes are free again, and warm.
  cv::Mat& magnitude = i0;
  cv::Mat& hue = i45;
  cv::Mat& saturation = i90;
  cv::Mat& value = i135;
  cv::cartToPolar(result(frame.s1), result(frame.s2), magnitude, hue, true);
  hue.convertTo(result(frame.aolp), CV_32F, std::numbers::pi / 360);
  cv::max(result(frame.s0), 0.5, value);
  cv::divide(magnitude, value, result(frame.dolp));
  cv::min(result(frame.dolp), 1.0, saturation);
  value = 255;

  thread_local cv::Mat hsv;
  thread_local cv::Mat rgb;
  cv::merge(std::array{hue, saturation, value}, hsv);
  cv::cvtColor(hsv, rgb, cv::COLOR_HSV2RGB);
  rgb.convertTo(result(frame.colour, CV_8UC3), CV_8U);
}
