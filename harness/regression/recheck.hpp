// The gate's second stage: a suspect case is measured again, in fresh processes, beside an unchanged one.
#pragma once

#include <functional>

#include "harness/names.hpp"
#include "harness/regression/findings.hpp"

namespace warpmark {

/// Gives the records of the named cases, as the subject's run would have measured them.
using Remeasure = std::function<std::vector<Json>(const Names& cases)>;

/// Settles the subject's suspects. A verdict is stored and stands, so that asking again cannot turn it green.
/// Without `remeasure` only stored verdicts are used.
void recheck(Store& store, Subject& subject, const Remeasure& remeasure);

}  // namespace warpmark
