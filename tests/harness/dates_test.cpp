#include "harness/formats/dates.hpp"

#include "tests/support/support.hpp"

namespace warpmark::test {
namespace {

std::string readings_of(std::string_view text) {
  const auto [day_first, month_first] = read_date(text);
  const auto shown = [](const std::optional<Time>& time) { return time ? format_time(*time) : "-"; };
  return day_first == month_first ? shown(day_first) : shown(day_first) + " " + shown(month_first);
}

TEST(Dates, ReadsTheUsualSpellings) {
  for (const char* text :
       {"2024-01-31T15:04:00Z", "2024-01-31 15:04", "2024/1/31-15:04:00", "2024-01-31T17:04:00+02:00",
        "2024-01-31 10:04:00.000 -0500", "31.01.2024 15:04", "Wed, 31 Jan 2024 15:04:00 GMT",
        "January 31st, 2024 at 3:04 PM", "31-Jan-24 15:04", "Wed Jan 31 16:04:00 2024 +0100", "1706713440",
        "1706713440000", "45322.627777778"}) {
    EXPECT_EQ(readings_of(text), "2024-01-31T15:04:00Z") << text;
  }
  EXPECT_EQ(readings_of("20240131"), "2024-01-31T00:00:00Z");
  EXPECT_EQ(readings_of("2024-01-31T00:00:00.25Z"), "2024-01-31T00:00:00.250Z");
}

TEST(Dates, KeepsBothReadingsAndRefusesWhatIsNoDate) {
  EXPECT_EQ(readings_of("01/02/2024"), "2024-02-01T00:00:00Z 2024-01-02T00:00:00Z");
  EXPECT_EQ(readings_of("1/31/24"), "- 2024-01-31T00:00:00Z");
  for (const char* text :
       {"", "yesterday", "2023-02-29", "2024-01-31 25:00", "2024-01", "7", "2024-01-31 12:00 EST"}) {
    EXPECT_EQ(readings_of(text), "-") << text;
  }
}

}  // namespace
}  // namespace warpmark::test
