// The launchers that are part of the program. Each compiles every family's `bodies.h` for itself.
#pragma once

#include <memory>

#include "kernels/runtime/backend.hpp"

namespace warpmark {

/// On OpenMP's threads.
Loops& host_loops();
std::unique_ptr<Launcher> make_cuda_launcher(QueueSource queue);

}  // namespace warpmark
