#include "harness/formats/dates.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <regex>
#include <vector>

#include "datasets/text_table.hpp"

namespace warpmark {
namespace {

using namespace std::chrono;

std::optional<sys_days> day_of(int year_number, int month_number, int day_number) {
  if (year_number < 100) year_number += year_number < 69 ? 2000 : 1900;
  const year_month_day date{year(year_number), month(std::min(month_number, 13)),
                            day(std::min(day_number, 32))};
  return date.ok() && year_number >= 1900 ? std::optional(sys_days(date)) : std::nullopt;
}

/// Seconds or milliseconds since 1970, or a spreadsheet's count of days.
std::optional<Time> read_count(double count) {
  const auto after = [](sys_days start, double seconds) {
    return start + milliseconds(std::llround(1e3 * seconds));
  };
  if (count > 3e4 && count < 8e4) return after(1899y / December / 30, std::round(86400 * count));
  if (count > 3e8 && count < 4e9) return after({}, count);
  return count > 3e11 && count < 4e12 ? std::optional(after({}, count / 1e3)) : std::nullopt;
}

/// Takes the time of day, with its zone, out of `text`. Nothing if it is not a valid one.
std::optional<milliseconds> take_clock(std::string& text) {
  static const std::regex form(
      R"(t?(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:z|utc|gmt)?(?:(\d{4}) )?(?:([+-])(\d\d):?(\d\d)?)?)");
  std::smatch parts;
  if (!std::regex_search(text, parts, form)) return 0ms;
  const auto number = [&](int i) { return datasets::parse_real(parts.str(i)).value_or(0); };
  if (number(1) > (parts[4].matched ? 12 : 23) || number(2) > 59 || number(3) >= 61) return std::nullopt;
  const double hour = parts[4].matched ? std::fmod(number(1), 12) + (parts[4] == "pm" ? 12 : 0) : number(1);
  const double zone = (parts[6] == "-" ? -1 : 1) * (60 * number(7) + number(8));
  const milliseconds clock(std::llround(1e3 * (60 * (60 * hour + number(2) - zone) + number(3))));
  // git writes the year between the time and the zone.
  text = parts.prefix().str() + " " + parts.str(5) + " " + parts.suffix().str();
  return clock;
}

struct Calendar {
  std::vector<std::string> numbers;
  int named_month = 0;
  bool is_valid = true;
};

Calendar split_calendar(const std::string& text) {
  constexpr std::array<std::string_view, 12> kMonths{"jan", "feb", "mar", "apr", "may", "jun",
                                                     "jul", "aug", "sep", "oct", "nov", "dec"};
  static const std::regex token(R"(\d{1,4}|[a-z]+)");
  static const std::regex filler("st|nd|rd|th|at|(mon|tue|wed|thu|fri|sat|sun)[a-z]*");
  Calendar calendar;
  for (std::sregex_iterator each(text.begin(), text.end(), token); each != std::sregex_iterator(); ++each) {
    const std::string word = each->str();
    const auto* const month = std::ranges::find(kMonths, word.substr(0, 3));
    if (word[0] <= '9') {
      calendar.numbers.push_back(word);
    } else if (month != kMonths.end()) {
      calendar.named_month = static_cast<int>(month - kMonths.begin()) + 1;
    } else if (!std::regex_match(word, filler)) {
      calendar.is_valid = false;
    }
  }
  // 20240131
  if (auto& numbers = calendar.numbers;
      numbers.size() == 2 && numbers[1].size() == 4 && calendar.named_month == 0) {
    numbers = {numbers[0], numbers[1].substr(0, 2), numbers[1].substr(2)};
  }
  calendar.is_valid = calendar.is_valid && calendar.numbers.size() == (calendar.named_month == 0 ? 3 : 2);
  return calendar;
}

}  // namespace

DateReadings read_date(std::string_view text) {
  constexpr std::size_t kLongest = 64;
  if (text.size() > kLongest) return {};
  if (const auto time = read_count(datasets::parse_real(text).value_or(0))) return {time, time};
  std::string rest = datasets::lower_case(text);
  const std::optional<milliseconds> clock = take_clock(rest);
  const Calendar calendar = split_calendar(rest);
  if (!clock || !calendar.is_valid) return {};

  const auto number = [&](std::size_t i) { return std::stoi(calendar.numbers[i]); };
  const auto time_on = [&](int year, int month, int day) -> std::optional<Time> {
    const std::optional<sys_days> date = day_of(year, month, day);
    return date ? std::optional(*date + *clock) : std::nullopt;
  };
  const bool year_first = calendar.numbers[0].size() == 4;
  if (calendar.named_month != 0) {
    const auto time = time_on(number(year_first ? 0 : 1), calendar.named_month, number(year_first ? 1 : 0));
    return {time, time};
  }
  const auto time =
      year_first ? time_on(number(0), number(1), number(2)) : time_on(number(2), number(1), number(0));
  // Those who put the month first do not write points.
  if (year_first || rest.find('.') != std::string::npos) return {time, time};
  return {time, time_on(number(2), number(0), number(1))};
}

std::string format_time(Time time) {
  const sys_seconds whole = floor<seconds>(time);
  return fmt::format("{:%FT%T}{}Z", fmt::gmtime(whole.time_since_epoch().count()),
                     time == whole ? "" : fmt::format(".{:03}", (time - whole).count()));
}

std::string now() { return format_time(floor<seconds>(system_clock::now())); }

}  // namespace warpmark
