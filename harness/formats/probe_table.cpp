#include "harness/formats/probe_table.hpp"

#include <fmt/ranges.h>

#include "harness/formats/run_document.hpp"
#include "harness/formats/units.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/names.hpp"

namespace warpmark {
namespace {

std::string label_of(const Json& each) {
  Names words;
  for (const auto& item : each["params"].items()) {
    if (item.key() != "seed") words.push_back(item.key() + "=" + printable(plain_text(item.value())));
  }
  if (!each["threads"].is_null() && each["variant"] != "file")
    words.push_back(fmt::format("on {} thread{}", each["threads"].dump(), each["threads"] == 1 ? "" : "s"));
  return words.empty() ? plain_text(each["variant"]) : fmt::to_string(fmt::join(words, " "));
}

std::string rate_of(const Json& each) {
  const double rate = each["probe"]["rate"];
  const std::string unit = each["probe"]["unit"];
  return unit == "B/s" ? format_bytes(rate) + "/s" : format_count(rate) + (unit == "1/s" ? "/s" : " op/s");
}

}  // namespace

std::string format_probes(std::span<const Json> cases) {
  constexpr std::string_view kRow = "  {:<62}{:>9}{:>7}{:>13}  {}\n";
  const std::string name = cases.front()["workload"];
  if (std::ranges::all_of(cases, [&](const Json& each) {
        return each["status"] == "skipped" && each["reason"] == cases.front()["reason"];
      })) {
    return fmt::format("\n{}",
                       wrap(fmt::format("{} - skipped: {}", name, plain_text(cases.front()["reason"]))));
  }
  std::string text = fmt::format("\n{:<64}{:>9}{:>7}{:>13}  {}\n", name, "time", "±", "rate", "ceiling");
  for (const Json& each : cases) {
    if (each["status"] != "ok") {
      text += wrap(fmt::format("  {} - {}", label_of(each), describe_ending(each)));
      continue;
    }
    text +=
        fmt::format(kRow, label_of(each) + disturbance_marks(each), format_seconds(each["seconds"]["total"]),
                    spread_cell(each), rate_of(each), text_in(each["probe"], "ceiling", "-"));
  }
  return text;
}

}  // namespace warpmark
