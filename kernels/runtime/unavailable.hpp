#pragma once

#include <stdexcept>

namespace warpmark {

/// Says why a variant cannot run here, or cannot do this problem. Its case is `skipped`.
class Unavailable : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace warpmark
