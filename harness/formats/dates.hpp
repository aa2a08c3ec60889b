// Dates and times as people and programs spell them.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace warpmark {

using Time = std::chrono::sys_time<std::chrono::milliseconds>;

/// The readings of a date. They differ only for one such as 01/02/2024. A time without a zone is taken as
/// UTC.
struct DateReadings {
  std::optional<Time> day_first;
  std::optional<Time> month_first;
};

DateReadings read_date(std::string_view text);

/// Such as 2027-01-02T03:00:00Z.
std::string format_time(Time time);
/// To the second.
std::string now();

}  // namespace warpmark
