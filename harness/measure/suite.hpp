#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "harness/measure/stopping_rules.hpp"

namespace warpmark {

struct Suite {
  std::string name;
  /// Positions in `kSizeNames`.
  std::vector<std::size_t> sizes;
  /// Only `cpu` and pinned `cuda`, except in workloads that study transfers.
  bool headline_only = false;
  Budget budget;
  /// GPU variants other than `cuda` run only pinned, on a first problem; except where transfers are studied.
  bool is_brief = false;
  /// It takes about half a second a case, for which the routine suites have no time.
  bool measures_energy = false;
};

/// Every probe, each over its whole survey.
inline constexpr const char* kProbeSuite = "probe";

inline const std::vector<Suite>& suites() {
  static const std::vector<Suite> all{
      {"quick", {0}, false, {.process_seconds = 0.005, .least_rounds = 3, .most_rounds = 3}, true},
      {"nightly",
       {1},
       true,
       {.process_seconds = 0.12, .least_rounds = 5, .most_rounds = 7, .case_seconds = 1.2}},
      {"full",
       {0, 1, 2},
       false,
       {.process_seconds = 0.2, .least_rounds = 3, .most_rounds = 9, .case_seconds = 2},
       false,
       true},
      {kProbeSuite, {2}, false, {.process_seconds = 0.02, .least_rounds = 3, .most_rounds = 3}}};
  return all;
}

}  // namespace warpmark
