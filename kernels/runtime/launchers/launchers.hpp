// The launchers of the host and of CUDA's backend. Each compiles every family's `bodies.h` for itself.
#pragma once

#include <memory>

#include "kernels/runtime/backend.hpp"

namespace warpmark {

/// On OpenMP's threads.
Loops& host_loops();
std::unique_ptr<Launcher> make_cuda_launcher(Backend& backend, QueueSource queue);
/// Loads the model's module. `stream` is that of all its queues, and must outlive the process.
std::unique_ptr<Launcher> make_directive_launcher(Backend& backend, QueueSource queue, ProgrammingModel model,
                                                  Stream stream);

}  // namespace warpmark
