#pragma once

#include <string_view>
#include <vector>

#include "harness/definitions.hpp"

namespace warpmark {

inline constexpr std::string_view kReference = "reference";

/// Sorted by name.
const std::vector<Workload>& workloads();

const Workload& find_workload(std::string_view name);
const Variant& find_variant(const Workload& workload, std::string_view name);

}  // namespace warpmark
