// The cells that the tables of `run` have in common.
#pragma once

#include <fmt/format.h>

#include <string>

#include "harness/analysis/statistics.hpp"
#include "harness/formats/run_document.hpp"
#include "harness/formats/units.hpp"

namespace warpmark {

inline std::string format_ratio(double ratio) {
  if (ratio < 0.001) return "<.001x";
  return ratio < 1 ? fmt::format("{:.{}f}x", ratio, ratio < 0.0995 ? 3 : 2) : format_count(ratio) + "x";
}

inline std::optional<Interval> interval_of_total(const Json& each) {
  const Json& ends = each["interval"]["total"];
  return ends.is_null() ? std::nullopt : std::optional(Interval{ends[0], ends[1]});
}

inline std::string spread_cell(const Json& each) {
  const std::optional<Interval> interval = interval_of_total(each);
  if (!interval) return "-";
  const double percent = 100 * interval->spread();
  return fmt::format("{:.{}f}%", percent, percent < 9.95 ? 1 : 0);
}

inline std::string disturbance_marks(const Json& each) {
  return fmt::format("{}{}", each["sampling"]["throttled"] > 0 ? "*" : "", is_contended(each) ? "!" : "");
}

/// Of a case that has no time.
inline std::string describe_ending(const Json& each) {
  const std::string status = each["status"];
  return fmt::format("{}: {}",
                     status == "skipped" ? status
                     : status == "wrong" ? "WRONG"
                                         : "FAILED",
                     plain_text(each["reason"]));
}

}  // namespace warpmark
