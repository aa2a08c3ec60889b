#pragma once

#include <cstdlib>

#include "kernels/runtime/shared_library.hpp"

namespace warpmark {

/// Holds every `opencv` baseline. Throws `Unavailable` if it cannot be loaded.
inline const SharedLibrary& opencv_module() {
  // OpenCV may bring OpenBLAS along, whose idle threads would spin on the cores that are being timed.
  setenv("OPENBLAS_NUM_THREADS", "1", 0);
  static const SharedLibrary module("libwarpmark_opencv.so");
  return module;
}

}  // namespace warpmark
