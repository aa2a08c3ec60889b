// The Fourier transform of a real curve of N frames, padded to 2N, as small matrix products. That serves any
// N, and lets the bins above the last one kept be left out.
//
// Phases are taken from the middle of the curve, which cancels in the ratio of two spectra. The real part
// then needs only the sums x[n] + x[N-1-n], and the imaginary part only the differences; the middle frame of
// an odd N is paired with zero. On the way back, the real parts give P and the imaginary parts Q for lags 0
// to N, and 2N k[n] = P - Q while 2N k[2N-n] = P + Q.
#pragma once

#include "kernels/runtime/portability.hpp"

namespace warpmark::perfusion {

/// The weight amplitude * cos(pi * phase / 2N), with a phase from 0 up to 4N.
struct Wave {
  int amplitude;
  int phase;
};

/// `part` is 0 for the real part and 1 for the imaginary part.
WARPMARK_SHARED Wave wave(int frames, int part, int amplitude, int phase) {
  const int period = 4 * frames;
  return {amplitude, ((phase - part * frames) % period + period) % period};
}

WARPMARK_SHARED Wave forward_wave(int frames, int part, int bin, int frame) {
  return wave(frames, part, bin <= frames && 2 * frame < frames ? 1 : 0, bin * (frames - 1 - 2 * frame));
}

WARPMARK_SHARED Wave inverse_wave(int frames, int part, int bin, int lag) {
  return wave(frames, part, bin > frames ? 0 : bin % frames == 0 ? 1 : 2, 2 * bin * lag);
}

}  // namespace warpmark::perfusion
