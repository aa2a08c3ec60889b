// Threads take equal runs of the batch, whatever its images' sizes, and sum them a band at a time.
#include <omp.h>

#include <algorithm>
#include <vector>

#include "kernels/line_fit/line_fit.hpp"
#include "kernels/runtime/opencv_module.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/line_fit/cpu.cpp"
#include <hwy/cache_control.h>
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace warpmark::line_fit::HWY_NAMESPACE {
namespace {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t kPrefetchBytes = 4096;

#if HWY_TARGET == HWY_SCALAR
const std::uint8_t* sum_colour_vectors(const std::uint8_t* pixel, const std::uint8_t* /*end*/,
                                       Sums& /*sums*/) {
  return pixel;
}
#else
constexpr hn::ScalableTag<std::uint8_t> kBytes;
constexpr hn::ScalableTag<std::uint16_t> kWords;
constexpr hn::ScalableTag<std::int16_t> kShorts;
constexpr hn::ScalableTag<std::int32_t> kInts;
using Bytes = hn::Vec<decltype(kBytes)>;
using Ints = hn::Vec<decltype(kInts)>;

HWY_INLINE void add_products(Bytes first, Bytes second, Ints& sum) {
  const auto even = [](Bytes bytes)
                        HWY_ATTR { return hn::And(hn::BitCast(kShorts, bytes), hn::Set(kShorts, 0xff)); };
  const auto odd = [](Bytes bytes) HWY_ATTR {
    return hn::BitCast(kShorts, hn::ShiftRight<8>(hn::BitCast(kWords, bytes)));
  };
  Ints rest = hn::Zero(kInts);
  sum = hn::ReorderWidenMulAccumulate(kInts, even(first), even(second), sum, rest);
  sum = hn::ReorderWidenMulAccumulate(kInts, odd(first), odd(second), sum, rest);
  sum = hn::Add(sum, rest);
}

/// Returns the first pixel that is left over.
const std::uint8_t* sum_colour_vectors(const std::uint8_t* pixel, const std::uint8_t* end, Sums& sums) {
  const std::size_t step = 3 * hn::Lanes(kBytes);
  // NOLINTNEXTLINE(*-isolate-*)
  Ints x = hn::Zero(kInts), y = x, z = x, xx = x, xy = x, xz = x, yy = x, yz = x, zz = x;
  for (; pixel + step <= end; pixel += step) {
    for (std::size_t line = 0; line < step; line += 64) hwy::Prefetch(pixel + kPrefetchBytes + line);
    Bytes red, green, blue;  // NOLINT(*-isolate-*)
    hn::LoadInterleaved3(kBytes, pixel, red, green, blue);
    x = hn::Add(x, hn::BitCast(kInts, hn::SumsOf8(red)));
    y = hn::Add(y, hn::BitCast(kInts, hn::SumsOf8(green)));
    z = hn::Add(z, hn::BitCast(kInts, hn::SumsOf8(blue)));
    add_products(red, red, xx);
    add_products(red, green, xy);
    add_products(red, blue, xz);
    add_products(green, green, yy);
    add_products(green, blue, yz);
    add_products(blue, blue, zz);
  }
  const auto total = [](Ints lanes)
                         HWY_ATTR -> std::uint64_t { return hn::GetLane(hn::SumOfLanes(kInts, lanes)); };
  sums = {0, total(x), total(y), total(z), total(xx), total(xy), total(xz), total(yy), total(yz), total(zz)};
  return pixel;
}
#endif

/// Each column keeps its count and the sum of its rows' numbers, so that the loop over pixels never
/// multiplies.
void sum_shape(const Band& band, Sums& sums) {
  thread_local std::vector<std::uint16_t> columns;
  columns.assign(2 * band.row_bytes, 0);
  std::uint16_t* const counts = columns.data();
  std::uint16_t* const row_sums = counts + band.row_bytes;
  const hn::CappedTag<std::uint16_t, 2 * kGroupPixels> wide;
  const hn::CappedTag<std::uint16_t, kGroupPixels> narrow;
  std::uint64_t squared_rows = 0;
  for (std::uint64_t y = 0; y < band.rows; ++y) {
    const std::uint8_t* const row = band.pixels + y * band.row_bytes;
    std::size_t x = 0;
    const auto add_run = [&](auto tag) HWY_ATTR {
      for (; x + hn::Lanes(tag) <= band.row_bytes; x += hn::Lanes(tag)) {
        hwy::Prefetch(row + x + kPrefetchBytes);
        const hn::Rebind<std::uint8_t, decltype(tag)> bytes;
        const auto is_on = hn::Gt(hn::PromoteTo(tag, hn::LoadU(bytes, row + x)), hn::Set(tag, 127));
        hn::StoreU(hn::Sub(hn::LoadU(tag, counts + x), hn::VecFromMask(tag, is_on)), tag, counts + x);
        const auto number = hn::IfThenElseZero(is_on, hn::Set(tag, static_cast<std::uint16_t>(y)));
        hn::StoreU(hn::Add(hn::LoadU(tag, row_sums + x), number), tag, row_sums + x);
        squared_rows += y * y * hn::CountTrue(tag, is_on);
      }
    };
    add_run(wide);
    add_run(narrow);
  }
  Sums found{};
  for (std::uint64_t x = 0; x < band.row_bytes; ++x) {
    found[kCount] += counts[x];
    found[kX] += x * counts[x];
    found[kXX] += x * x * counts[x];
    found[kY] += row_sums[x];
    found[kXY] += x * row_sums[x];
  }
  found[kYY] = squared_rows;
  sums = found;
}

void sum_band(const Band& band, Sums& sums) {
  if (band.points == Points::shape) return sum_shape(band, sums);
  const std::uint8_t* const end = band.pixels + band.rows * band.row_bytes;
  for (const std::uint8_t* pixel = sum_colour_vectors(band.pixels, end, sums); pixel < end; pixel += 3) {
    add_point(sums, {pixel[0], pixel[1], pixel[2]});
  }
}

}  // namespace
}  // namespace warpmark::line_fit::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace warpmark::line_fit {
namespace {

HWY_EXPORT(sum_band);

using SumBand = void (*)(const Band&, Sums&);

Sums sum_rows(Band band, std::uint64_t first_row, std::uint64_t end_row, SumBand sum) {
  const std::uint64_t most_rows = band.points == Points::colour ? 2048 : 256;
  const std::uint8_t* const image = band.pixels;
  Sums total{};
  for (std::uint64_t y = first_row; y < end_row; y += most_rows) {
    band.pixels = image + y * band.row_bytes;
    band.rows = std::min(most_rows, end_row - y);
    Sums sums{};
    sum(band, sums);
    if (band.points == Points::shape) {
      sums[kYY] += y * (2 * sums[kY] + y * sums[kCount]);
      sums[kXY] += y * sums[kX];
      sums[kY] += y * sums[kCount];
    }
    for (int term = 0; term < kTerms; ++term) total[term] += sums[term];
  }
  return total;
}

/// A row goes to the thread whose run holds its first group.
void fit(const Batch& batch, Line* lines, SumBand sum) {
  constexpr std::size_t kLeastForThreads = 1 << 17;
  const std::size_t bytes = group_bytes(batch.points);
  const std::uint64_t origin = batch.images[0].first_group;
#pragma omp parallel if (batch.pixels.size() >= kLeastForThreads)
  {
    const std::uint64_t first = origin + batch.groups() * omp_get_thread_num() / omp_get_num_threads();
    const std::uint64_t end = origin + batch.groups() * (omp_get_thread_num() + 1) / omp_get_num_threads();
    // At most two of a thread's images are shared with others.
    std::vector<std::pair<std::size_t, Sums>> shared;
    for (std::size_t i = batch.image_at(first - origin); i < batch.images.size(); ++i) {
      const Extent& image = batch.images[i];
      if (image.first_group >= end || first == end) break;
      const auto row_at = [&](std::uint64_t group) {
        const std::uint64_t within =
            std::clamp(group, image.first_group, image.end_group()) - image.first_group;
        return divide_up<std::uint64_t>(within, image.row_groups);
      };
      const Band whole{batch.points, &batch.pixels[(image.first_group - origin) * bytes],
                       image.row_groups * bytes};
      const Sums sums = sum_rows(whole, row_at(first), row_at(end), sum);
      if (image.first_group >= first) lines[i].sums = {};
      if (image.first_group < first || image.end_group() > end) {
        shared.emplace_back(i, sums);
      } else {
        lines[i] = line_of(batch.points, image, sums);
      }
    }
#pragma omp barrier
#pragma omp critical
    for (auto& [i, sums] : shared) {
      for (int term = 0; term < kTerms; ++term) sums[term] += lines[i].sums[term];
      lines[i] = line_of(batch.points, batch.images[i], sums);
    }
  }
}

}  // namespace

void cpu(const Batch& batch, Line* lines) {
  fit(batch, lines, [](const Band& band, Sums& sums) { HWY_DYNAMIC_DISPATCH(sum_band)(band, sums); });
}

void opencv(const Batch& batch, Line* lines) {
  fit(batch, lines, WARPMARK_IMPORT(opencv_module(), warpmark_opencv_sums));
}

}  // namespace warpmark::line_fit
#endif
