// Turns the raw frames of a polarisation camera into six images each: the Stokes parameters S0, S1 and S2,
// the degree and angle of linear polarisation, and a false colour. Frames and rows follow each other without
// padding. The demosaicing is in integers, so the Stokes parameters are exact in float32.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "kernels/polarization/bodies.h"
#include "kernels/runtime/portability.hpp"

namespace warpmark::polarization {

using Format = PolarizationFormat;

/// Keeps a frame's pixels, and a batch's rows, within 31 bits.
inline constexpr int kMostSide = 1 << 15;
inline constexpr int kMostFrames = 1 << 16;
inline constexpr std::size_t kResultBytesPerPixel = 5 * sizeof(float) + 3;

struct Batch : PolarizationArguments {
  Index frames = 0;

  [[nodiscard]] Index frame_pixels() const { return Index{format.columns} * format.rows; }
  [[nodiscard]] Index pixels() const { return frames * frame_pixels(); }
  [[nodiscard]] Index raw_frame_bytes() const {
    return Index{format.width} * format.height * (1 + format.is_wide);
  }

  [[nodiscard]] bool has_results_aligned_to(std::size_t bytes) const {
    return std::ranges::all_of(
        std::array<const void*, 6>{s0, s1, s2, dolp, aolp, colour},
        [&](const void* image) { return reinterpret_cast<std::uintptr_t>(image) % bytes == 0; });
  }

  [[nodiscard]] Batch part(Index first_frame, Index count) const {
    const Index first = first_frame * frame_pixels();
    return {{raw + first_frame * raw_frame_bytes(), s0 + first, s1 + first, s2 + first, dolp + first,
             aolp + first, colour + 3 * first, format},
            count};
  }
};

/// Red, green and blue from 0 to 255, before rounding.
std::array<double, 3> exact_colour(double degree, double angle);

void reference_row(const Batch& batch, Index frame, int row);
void reference(const Batch& batch);
void cpu(const Batch& batch);
void opencv(const Batch& batch);
void cuda(const Batch& batch, Stream stream);

}  // namespace warpmark::polarization

/// The OpenCV module's entry point: some rows of a batch's first frame, from an even one on.
extern "C" void warpmark_opencv_polarization(const warpmark::polarization::Batch& frame, int first_row,
                                             int end_row);
