// Holds each case against the measured limit that binds it.
#pragma once

#include <map>
#include <string>

#include "harness/json.hpp"

namespace warpmark {

/// Rates by name, such as `gpu.memory`. `cpu.` is for all usable cores, and `core.` for one of several.
using Ceilings = std::map<std::string, double>;

/// Takes the ceiling that a case has measured, if it is a sound probe of one, in place of any earlier value.
void note_ceiling(Ceilings& ceilings, const Json& each);

/// Null for a probe, for a case with no time or declared work, and where its memory's ceiling is unknown.
Json roofline_of(const Json& each, const Json& machine, const Ceilings& ceilings);

}  // namespace warpmark
