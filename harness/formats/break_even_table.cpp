#include "harness/formats/break_even_table.hpp"

#include <fmt/ranges.h>

#include "harness/analysis/crossing.hpp"
#include "harness/formats/units.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/names.hpp"

namespace warpmark {
namespace {

constexpr std::string_view kRow = "  {:<24}{:<38}{:<38}{:>7}{:>11}\n";

std::string size_cell(const Json& entry, const char* call) {
  const Json& crossing = entry[call];
  if (crossing.is_null()) {
    const std::optional<double> won = largest_win(entry, call);
    const std::string largest = format_bytes(entry["largest_bytes"]);
    return won ? fmt::format("at {}, then not up to {}", format_bytes(*won), largest)
               : fmt::format("never, up to {} ({})", largest, text_in(entry, "limit"));
  }
  Names values;
  for (const Json& value : crossing["params"]) values.push_back(value.dump());
  return fmt::format("{} {} ({})", crossing["at_smallest"] == true ? "always, from" : "from",
                     format_bytes(crossing["bytes"]), fmt::join(values, " x "));
}

std::string uses_cell(const Json& uses) { return uses.is_null() ? "never" : uses.dump(); }

}  // namespace

std::string format_break_even(const Json& entries) {
  std::string text;
  Json problem;
  for (const Json& entry : entries) {
    if (std::exchange(problem, entry["problem"]) != entry["problem"]) {
      text += '\n';
      text += wrap(fmt::format("Break-even of {}, by {}", plain_text(entry["problem"]),
                               fmt::join(names_of(entry["varied"], plain_text), " x ")));
      text += fmt::format("{:>120}\n",
                          fmt::format("uses to repay at {}", format_bytes(entry["reuses_at_bytes"])));
      text +=
          fmt::format(kRow, "", "wins in steady state",
                      fmt::format("wins a first call ({} to start)", format_seconds(entry["start_seconds"])),
                      "steady", "first call");
    }
    text += fmt::format(kRow,
                        fmt::format("{}{} {} ", plain_text(entry["variant"]),
                                    entry["on_gpu"] == true ? "" : " (CPU)", plain_text(entry["transfer"])),
                        size_cell(entry, "steady") + " ", size_cell(entry, "first_call"),
                        uses_cell(entry["reuses"]), uses_cell(entry["first_call_reuses"]));
  }
  if (text.empty())
    return "\nNo break-even was searched: that needs a timed GPU case and a timed CPU case.\n";
  return text + wrap(
                    "Sizes are of the input and output together. After \"never\" stands what ended the "
                    "search: memory, "
                    "the range of the parameters, a failure, or the time that --budget allows.",
                    0);
}

}  // namespace warpmark
