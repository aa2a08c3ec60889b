#include "kernels/runtime/backend.hpp"

namespace warpmark {

Backend& backend_of(ProgrammingModel /*model*/) { return cuda_backend(); }

}  // namespace warpmark
