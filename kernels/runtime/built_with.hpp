// Apart from the other headers, so that most code compiles to the same objects with and without CUDA.
#pragma once

namespace warpmark {

inline constexpr bool kBuiltWithCuda = WARPMARK_HAS_CUDA != 0;

}  // namespace warpmark
