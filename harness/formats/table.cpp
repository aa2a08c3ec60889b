#include "harness/formats/table.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "harness/formats/break_even_table.hpp"
#include "harness/formats/probe_table.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/names.hpp"

namespace warpmark {
namespace {

using Cases = std::span<const Json>;

constexpr std::size_t kLabelColumns = 25;
constexpr std::string_view kRow = "  {:<25}{:>8}{:>6}{:>9}{:>9}{:>9}{:>14}{:>9}{:>7}{:>8}{:>6}{:>8}\n";

std::string cell(const Json& value, auto&& format) {
  return value.is_null() ? "-" : format(value.get<double>());
}

std::string format_percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

/// Such a case is neither a GPU result nor a baseline.
bool is_device_variant_on_cpu(const Json& each) {
  return !member(each, "model").is_null() && member(each, "device", "kind") == "cpu";
}

std::string label_of(const Json& each) {
  const std::string variant = plain_text(each["variant"]) + (is_device_variant_on_cpu(each) ? " (CPU)" : "");
  if (!each["transfer"].is_null()) return variant + " " + plain_text(each["transfer"]);
  return fmt::format("{} {} thread{}", variant, each["threads"].dump(), each["threads"] == 1 ? "" : "s");
}

std::string copies_cell(const Json& copies) {
  if (copies.is_null()) return "-";
  const auto both = [&](const char* key) {
    return copies["h2d"][key].get<double>() + copies["d2h"][key].get<double>();
  };
  return both("count") == 0 ? "none" : fmt::format("{:.0f}/{}", both("count"), format_bytes(both("bytes")));
}

std::string timed_row(const Json& each) {
  std::string label = label_of(each) + disturbance_marks(each);
  const std::string long_label = label.size() > kLabelColumns ? wrap("  " + std::exchange(label, "")) : "";
  const Json& seconds = each["seconds"];
  return long_label + fmt::format(kRow, label, cell(seconds["total"], format_seconds), spread_cell(each),
                                  cell(seconds["compute"], format_seconds),
                                  cell(seconds["h2d"], format_seconds), cell(seconds["d2h"], format_seconds),
                                  copies_cell(each["copies"]), cell(each["copy_overhead"], format_percent),
                                  cell(each["speedup"]["total"], format_ratio),
                                  cell(each["speedup"]["compute"], format_ratio),
                                  cell(each["throughput"]["total"], format_count),
                                  cell(each["throughput"]["compute"], format_count));
}

/// One line for all of a variant's transfers that ended the same way.
std::string untimed_rows(Cases cases) {
  std::vector<std::pair<const Json*, std::string>> groups;
  for (const Json& each : cases) {
    if (each["status"] == "ok") continue;
    const bool joins = !groups.empty() && !each["transfer"].is_null() &&
                       (*groups.back().first)["variant"] == each["variant"] &&
                       describe_ending(*groups.back().first) == describe_ending(each);
    if (joins) {
      groups.back().second += ", " + plain_text(each["transfer"]);
    } else {
      groups.emplace_back(&each, label_of(each));
    }
  }
  std::string rows;
  for (const auto& [first, label] : groups)
    rows += wrap(fmt::format("  {} - {}", label, describe_ending(*first)));
  return rows;
}

std::string verdict(Cases cases) {
  const auto fastest = [&](bool on_gpu) {
    const Json* best = nullptr;
    for (const Json& each : cases) {
      if (each["status"] != "ok" || each["transfer"].is_null() == on_gpu || is_device_variant_on_cpu(each))
        continue;
      if (best == nullptr || each["seconds"]["total"] < (*best)["seconds"]["total"]) best = &each;
    }
    return best;
  };
  const Json* cpu = fastest(false);
  const Json* gpu = fastest(true);
  if (cpu == nullptr && gpu == nullptr) return "no variant has a verified time.";
  if (cpu == nullptr || gpu == nullptr) {
    return fmt::format("{} wins end to end; no {} case was timed.", label_of(cpu != nullptr ? *cpu : *gpu),
                       cpu != nullptr ? "GPU" : "CPU");
  }
  const Json& speedup = (*gpu)["speedup"];
  const double ratio = speedup["total"];
  const auto cpu_interval = interval_of_total(*cpu);
  const auto gpu_interval = interval_of_total(*gpu);
  const bool too_close = cpu_interval && gpu_interval && cpu_interval->low <= gpu_interval->high &&
                         gpu_interval->low <= cpu_interval->high;
  const std::string_view doubt = too_close ? " Their intervals overlap." : "";
  if (ratio <= 1) {
    return fmt::format("{} wins end to end: the best GPU case, {}, takes {} as long.{}", label_of(*cpu),
                       label_of(*gpu), format_ratio(1 / ratio), doubt);
  }
  const std::string one_core = speedup["one_core"].is_null() || (*cpu)["threads"] == 1
                                   ? ""
                                   : fmt::format(" ({} one core)", format_ratio(speedup["one_core"]));
  return fmt::format("{} wins end to end: {} as fast as the baseline, {}{}.{}", label_of(*gpu),
                     format_ratio(ratio), label_of(*cpu), one_core, doubt);
}

/// One line with what `describe` says of each timed case; none if it says nothing.
std::string line_of(std::string_view lead, Cases cases, auto&& describe) {
  Names parts;
  for (const Json& each : cases) {
    if (each["status"] == "ok") parts.push_back(describe(each));
  }
  std::erase(parts, "");
  return parts.empty() ? "" : wrap(fmt::format("  {}: {}", lead, fmt::join(names_of(parts), "; ")));
}

std::string describe_roofline(const Json& each) {
  const Json& roofline = each["roofline"];
  if (roofline.is_null()) return "";
  // A variant's transfers share their `compute`.
  return fmt::format("{} {:.0f}% of {}{}{}",
                     each["transfer"].is_null() ? label_of(each) : plain_text(each["variant"]),
                     100 * roofline["share"].get<double>(), plain_text(roofline["bound"]),
                     roofline["fits_in_cache"] == true ? " (fits in cache)" : "",
                     roofline["above_roof"] == true ? " (ABOVE THE ROOF)" : "");
}

std::string describe_energy(const Json& each) {
  const Json& energy = each["energy"];
  return energy.is_null() ? ""
                          : fmt::format("{} {} at {:.0f} W", label_of(each), format_joules(energy["joules"]),
                                        energy["watts"].get<double>());
}

std::string describe_program(const Json& each) {
  const Json& program = member(each, "speedup", "program");
  return program.is_null() || each["transfer"].is_null()
             ? ""
             : label_of(each) + " " + format_ratio(program["total"]);
}

std::string heading(const Json& first) {
  Names words{first["workload"]};
  if (!first["size"].is_null()) words.push_back(fmt::format("({})", plain_text(first["size"])));
  if (!first["input"].is_null()) words.push_back(fmt::format("{:?}", plain_text(first["input"]["name"])));
  for (const auto& item : first["params"].items())
    words.push_back(item.key() + "=" + plain_text(item.value()));
  return wrap(fmt::format("{}", fmt::join(words, " ")));
}

std::string problem_table(Cases cases) {
  std::string text = "\n" + heading(cases.front());
  const auto timed = std::ranges::find_if(cases, [](const Json& each) { return each["status"] == "ok"; });
  if (timed != cases.end()) {
    text +=
        fmt::format("{:>91}{:>15}{:>14.14}\n", "copy", "speedup", plain_text((*timed)["throughput"]["unit"]));
    text += fmt::format(kRow, "", "total", "±", "compute", "h2d", "d2h", "copies", "overhead", "total",
                        "compute", "total", "compute");
  }
  for (const Json& each : cases) {
    if (each["status"] == "ok") text += timed_row(each);
  }
  return text + untimed_rows(cases) + line_of("roofline", cases, describe_roofline) +
         line_of("energy", cases, describe_energy) + line_of("whole program", cases, describe_program) +
         wrap(fmt::format("  {}: {}", plain_text(cases.front()["workload"]), verdict(cases)));
}

std::string footer(const RunRecord& record) {
  const auto count = [&](const char* status) {
    return std::ranges::count_if(record.cases, [&](const Json& each) { return each["status"] == status; });
  };
  std::string text = fmt::format(
      "\n{} ok, {} wrong, {} failed, {} skipped. ± is a 95% interval; speedups are over the fastest CPU "
      "case.",
      count("ok"), count("wrong"), count("failed"), count("skipped"));
  if (std::ranges::any_of(record.cases,
                          [](const Json& each) { return member(each, "sampling", "throttled") > 0; })) {
    text += " * The GPU was throttled during some samples.";
  }
  if (std::ranges::any_of(record.cases, is_contended)) text += " ! Another process was using the GPU.";
  if (const auto stand_in = std::ranges::find_if(record.cases, is_device_variant_on_cpu);
      stand_in != record.cases.end())
    text += fmt::format(" (CPU) ran on {}, not on a GPU.", plain_text((*stand_in)["device"]["name"]));
  text = wrap(text, 0);
  for (const Json& warning : record.run["warnings"]) text += wrap("Warning: " + plain_text(warning));
  return text;
}

}  // namespace

std::string format_table(const RunRecord& record) {
  const Json& run = record.run;
  const std::string commit =
      run["commit"].is_null() ? "" : fmt::format(", commit {:.12}", plain_text(run["commit"]));
  std::string text =
      wrap(fmt::format("Run {} on {}{}{}", plain_text(run["id"]), plain_text(run["machine"]["name"]), commit,
                       run["dirty"] == true ? " (dirty)" : ""));
  for (auto first = record.cases.begin(); first != record.cases.end();) {
    const bool are_probes = is_probe(*first);
    const char* key = are_probes ? "workload" : "problem";
    const auto last =
        std::find_if(first, record.cases.end(), [&](const Json& each) { return each[key] != (*first)[key]; });
    text += (are_probes ? format_probes : problem_table)({first, last});
    first = last;
  }
  if (run.contains("break_even")) text += format_break_even(run["break_even"]);
  return text + footer(record);
}

}  // namespace warpmark
