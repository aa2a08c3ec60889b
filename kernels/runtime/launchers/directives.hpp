// What the program and the modules of OpenACC and OpenMP target know of each other. GCC cannot link both
// models into one file, and neither should burden a program that does not use it.
#pragma once

#include <cstddef>
#include <string_view>

#include "kernels/runtime/launchers/grid.h"
#include "kernels/runtime/portability.hpp"

namespace warpmark {

/// A loop's parameters, which a module keeps in a global variable on the card. For each variable that a
/// region maps instead, libgomp would allocate, copy and free, which takes several times as long as the
/// launch.
struct LoopSlot {
  LoopGrid grid;
  alignas(16) char arguments[2048];
};

struct DirectiveModule {
  /// Makes a card current for this thread, and returns the slot's address on it. Null if regions would not
  /// really run there.
  void* (*start)(int device, Stream stream);
  /// Runs a body whose parameters are in the slot.
  void (*run)(std::string_view body, unsigned groups);
  /// Whether `run` queues on the stream. Otherwise it waits for its loop, and for nothing else.
  bool uses_stream;
  Index most_groups;
};

}  // namespace warpmark

extern "C" [[gnu::visibility("default")]] const warpmark::DirectiveModule* warpmark_directive_module();
