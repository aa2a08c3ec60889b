// The table of every case, and the findings about what went wrong or calls for care.
#include <fmt/ranges.h>

#include <set>

#include "harness/formats/units.hpp"
#include "harness/report/report.hpp"

namespace warpmark::report {
namespace {

Json number_or_null(const Json& value) { return value.is_number() ? value : Json(); }

bool was_throttled(const Result& result) { return amount(result.at("sampling", "throttled")) > 0; }

Json notes_on(const Result& result, const Json& roofline) {
  std::string notes = text_in(result.record, "reason");
  for (const auto& [holds, note] :
       {std::pair{result.side == Side::emulated && result.status != "skipped", "ran on a CPU device"},
        {is_contended(result.record), "another process was using the GPU"},
        {was_throttled(result), "throttled"},
        {member(roofline, "fits_in_cache") == true, "fits in cache"},
        {member(roofline, "above_roof") == true, "above the roof"}}) {
    if (holds) notes += fmt::format("{}{}", notes.empty() ? "" : "; ", note);
  }
  return text_or_null(notes);
}

Json describe_case(const Machine& machine, const Problem& problem, const Result& result) {
  const bool has_speedup = result.side != Side::emulated;
  const Json roofline = result.is_timed && !result.is_probe && has_speedup
                            ? roofline_of(result.record, member(*result.run, "machine"), machine.ceilings)
                            : Json();
  const Json& interval = result.at("interval", "total");
  const auto end = [&](std::size_t which) {
    return interval.is_array() && interval.size() == 2 ? known(amount(interval[which])) : Json();
  };
  const auto speedup = [&](const auto*... keys) {
    return has_speedup ? known(amount(result.at("speedup", keys...))) : Json();
  };
  const double rate = result.is_probe ? amount(result.at("probe", "rate")) : result.units() / result.total;

  Json row = identify(problem, result);
  row["device"] = result.side == Side::foreign ? Json() : Json(result.side == Side::gpu ? "gpu" : "cpu");
  row["status"] = result.status;
  row["notes"] = notes_on(result, roofline);
  row["total"] = known(result.total);
  row["total_low"] = end(0);
  row["total_high"] = end(1);
  for (const char* part : {"compute", "h2d", "d2h", "other", "setup"})
    row[part] = number_or_null(result.at("seconds", part));
  row["copy_overhead"] = number_or_null(result.at("copy_overhead"));
  row["speedup_total"] = speedup("total");
  row["speedup_compute"] = speedup("compute");
  row["speedup_program"] = speedup("program", "total");
  row["rate"] = known(rate);
  row["rate_unit"] =
      known(rate).is_null() ? Json() : Json(text_in(result.at("probe"), "unit", result.unit() + "/s"));
  row["per_joule"] = result.is_probe ? Json() : known(result.units() / amount(result.at("energy", "joules")));
  row["per_money"] = result.is_probe ? Json() : known(rate / machine.price);
  row["share"] = member(roofline, "share");
  row["bound"] = member(roofline, "bound");
  row["run"] = text_in(*result.run, "id");
  row["started"] = text_in(*result.run, "started");
  return row;
}

Names cases_where(const Machine& machine, const ResultTest& test) {
  Names names;
  for (const auto& result : machine.results) {
    if (test(*result)) names.push_back(result->name);
  }
  return names;
}

/// Such as `triad (cuda and opencl)`.
std::string describe_variants(const Machine& machine, const std::string& status) {
  std::map<std::string, Names> variants;
  for (const auto& result : machine.results) {
    if (result->status == status)
      variants[result->workload].push_back(result->side == Side::foreign ? "" : result->variant);
  }
  Names items;
  for (const auto& [workload, names] : variants)
    items.push_back(names[0].empty() ? workload : fmt::format("{} ({})", workload, listing(names_of(names))));
  return listing(items, 6);
}

}  // namespace

void add_cases(Report& report, const Machine& machine) {
  for (const Problem& problem : machine.problems) {
    for (const Result* result : problem.results)
      report.add("cases", machine, describe_case(machine, problem, *result));
  }
  for (const auto& result : machine.results) {
    if (result->is_probe)
      report.add("cases", machine, describe_case(machine, Problem{{}, {}, result->workload, {}}, *result));
  }

  Json counts = Json::object();
  for (const auto& [status, ending] :
       {std::pair{"wrong", "gave a wrong answer"}, {"failed", "failed"}, {"ok", ""}, {"skipped", ""}}) {
    const Names names =
        cases_where(machine, [wanted = status](const Result& each) { return each.status == wanted; });
    counts[status] = names.size();
    if (names.empty() || *ending == '\0') continue;
    report.find(
        "cases", &machine,
        fmt::format("{} {}: {}.", count_of(names.size(), "case"), ending, describe_variants(machine, status)),
        {{status, names}}, Tone::broken);
  }
  if (machine.results.empty()) return;
  std::vector<double> seconds;
  for (const auto& result : machine.results) {
    if (result->side == Side::foreign && result->is_timed) seconds.push_back(result->total);
  }
  const std::size_t foreign = seconds.size();
  const std::size_t verified = counts["ok"].get<std::size_t>() - foreign;
  const std::size_t skipped = counts["skipped"];
  Names sentences;
  if (verified > 0 || foreign == 0)
    sentences.push_back(fmt::format("{} gave a verified answer.", count_of(verified, "case")));
  if (foreign > 0)
    sentences.push_back(fmt::format("{} came from other tools, unverified: {}.", count_of(foreign, "time"),
                                    range_of(seconds, format_seconds)));
  if (skipped > 0)
    sentences.push_back(
        fmt::format("{} skipped.", count_of(skipped, "case") + (skipped == 1 ? " was" : " were")));
  report.find("cases", &machine, fmt::to_string(fmt::join(sentences, " ")), counts);
}

void add_caveats(Report& report, const Machine& machine) {
  const auto warn = [&](const std::string& text) {
    report.find("caveats", &machine, text, Json::object(), Tone::warning);
  };
  const auto warn_of = [&](const ResultTest& test, std::string_view what) {
    if (const Names names = cases_where(machine, test); !names.empty())
      warn(fmt::format("{} {}.", count_of(names.size(), "case"), what));
  };
  warn_of([](const Result& each) { return is_contended(each.record); },
          "shared the GPU with another process, and only the table of cases shows such times");
  warn_of(
      [](const Result& each) {
        return each.side != Side::foreign && each.at("medians", "total").size() == 1;
      },
      "had only one process, and so no interval");
  warn_of(was_throttled, "had samples during which the GPU was throttled");
  warn_of([](const Result& each) { return each.side == Side::emulated && each.status == "ok"; },
          "ran a GPU model's code on a CPU device, which counts as no GPU result");
  warn_of([](const Result& each) { return why_aside(*each.run) == "dirty"; },
          "came from source with uncommitted changes");
  warn_of([](const Result& each) { return why_aside(*each.run) == "debug build"; },
          "came from an unoptimised build");
  if (machine.outdated > 0)
    warn(fmt::format(
        "Left out: {} last measured under an earlier version of the workload or the timing method.",
        count_of(machine.outdated, "case")));

  std::set<const Json*> runs{machine.newest.get()};
  for (const auto& result : machine.results) runs.insert(result->run.get());
  std::set<std::string> warnings;
  for (const Json* run : runs) {
    if (is_unfinished({*run, {}}))
      warnings.insert(fmt::format("Run {:.8} did not finish.", text_in(*run, "id")));
    for (const Json& warning : member(*run, "warnings"))
      warnings.insert(fmt::format("A run warned: {}.", plain_text(warning)));
  }
  std::ranges::for_each(warnings, warn);
}

}  // namespace warpmark::report
