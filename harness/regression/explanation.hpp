#pragma once

#include "harness/regression/findings.hpp"

namespace warpmark {

/// The subject's verdicts, with the commits between which each slowdown began and what else changed then.
Section explain(Store& store, Subject subject);

}  // namespace warpmark
