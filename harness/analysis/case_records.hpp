#pragma once

#include "harness/json.hpp"
#include "harness/measure/plan.hpp"

namespace warpmark {

inline bool is_timed(const Task& task) { return task.status == Status::ok && !task.processes.empty(); }

/// The records of a problem's cases, as stored and exported, from the measurements so far. A case that has no
/// news yet is left out. All derived figures are defined here.
Json case_records(const PlannedProblem& planned);

}  // namespace warpmark
