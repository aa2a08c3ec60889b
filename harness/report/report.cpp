#include "harness/report/report.hpp"

#include <fmt/ranges.h>

#include <cctype>
#include <cmath>
#include <set>
#include <span>

#include "harness/formats/run_document.hpp"

namespace warpmark::report {
namespace {

std::string join_known(Names parts, std::string_view separator) {
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, separator));
}

/// The text under a key, between two others; nothing if there is none.
std::string framed(std::string_view before, const Json& object, const char* key,
                   std::string_view after = "") {
  const Json& value = member(object, key);
  return value.is_null() || plain_text(value).empty()
             ? ""
             : fmt::format("{}{}{}", before, plain_text(value), after);
}

std::string gpu_of(const Json& run) {
  const Json& gpu = member(run, "machine", "gpu");
  return join_known({text_in(gpu, "name"), framed("driver ", gpu, "driver")}, ", ");
}

std::string cpu_of(const Json& run) {
  const Json& cpu = member(run, "machine", "cpu");
  const Json& cores = member(cpu, "usable_cores");
  return join_known({text_in(cpu, "model"), framed("", cpu, "usable_cores", cores == 1 ? " core" : " cores")},
                    ", ");
}

std::string software_of(const Json& run) {
  const Json& software = member(run, "software");
  const std::string source = text_in(run, "source");
  if (!source.empty()) return fmt::format("Imported from {}", source.substr(0, source.find(':')));
  return join_known({framed("warpmark ", software, "warpmark"), text_in(software, "compiler"),
                     text_in(software, "cuda_compiler")},
                    ", ");
}

std::string span_of(const std::set<std::string>& days) {
  return days.size() == 1 ? *days.begin() : fmt::format("{} to {}", *days.begin(), *days.rbegin());
}

std::string day_of(const Json& run) { return text_in(run, "started").substr(0, 10); }

/// The hardware, versions, dates, precisions and process counts behind some rows.
std::string method_of(const std::vector<const Result*>& results, const Figure& figure) {
  std::vector<const Json*> runs;
  std::set<std::string> commits;
  std::set<std::string> days;
  std::map<std::string, Names> workloads;
  std::set<std::size_t> processes;
  for (const Result* result : results) {
    if (std::ranges::count(runs, result->run.get()) == 0) runs.push_back(result->run.get());
    if (!result->is_probe && result->precision() != "other")
      workloads[result->precision()].push_back(result->workload);
    if (result->at("medians").is_object()) processes.insert(process_times(result->record, "total").size());
  }
  if (runs.empty()) runs.push_back(figure.machine->newest.get());
  for (const Json* run : runs) {
    days.insert(day_of(*run));
    commits.insert(text_in(*run, "commit").substr(0, 8));
  }
  commits.erase("");
  const auto hardware = [](const Json* run) {
    const std::string parts = join_known({gpu_of(*run), cpu_of(*run)}, "; ");
    return parts.empty() ? framed("Machine: ", member(*run, "machine"), "name") : parts;
  };
  Names precisions;
  for (const auto& [precision, names] : workloads)
    precisions.push_back(fmt::format("{} ({})", precision, listing(names_of(names), 8)));

  Names sentences{join_known(names_of(runs, hardware), ". "),
                  join_known(names_of(runs, [](const Json* run) { return software_of(*run); }), "; ")};
  if (figure.is_dated) {
    sentences.push_back(fmt::format("Measured {}{}{}", span_of(days), commits.empty() ? "" : " at commit ",
                                    listing({commits.begin(), commits.end()}, 3)));
  }
  if (!precisions.empty()) sentences.push_back(fmt::format("Arithmetic: {}", fmt::join(precisions, ", ")));
  if (!processes.empty()) {
    const std::size_t most = *processes.rbegin();
    sentences.push_back(
        most == 1 ? "One process a case"
                  : fmt::format("Medians over {}{} fresh processes a case",
                                processes.size() > 1 ? fmt::format("{} to ", *processes.begin()) : "", most));
  }
  return join_known(sentences, ". ") + ".";
}

Json describe_machine(const Machine& machine) {
  std::set<std::string> days;
  for (const RunInfo& run : machine.runs) days.insert(run.started.substr(0, 10));
  return {{"name", machine.name},
          {"label", machine.label},
          {"gpu", text_or_null(gpu_of(*machine.newest))},
          {"cpu", text_or_null(cpu_of(*machine.newest))},
          {"software", text_or_null(software_of(*machine.newest))},
          {"runs", machine.runs.size()},
          {"newest_run", machine.runs.back().id},
          {"measured", span_of(days)},
          {"cases", machine.results.size()},
          {"price", known(machine.price)}};
}

/// Safe in a file name and an address.
std::string slug_of(const std::string& label) {
  constexpr std::size_t kLongest = 32;
  std::string slug;
  for (const unsigned char letter : label.substr(0, kLongest)) {
    if (std::isalnum(letter) != 0) {
      slug += static_cast<char>(std::tolower(letter));
    } else if (!slug.empty() && slug.back() != '-') {
      slug += '-';
    }
  }
  return slug.substr(0, slug.find_last_not_of('-') + 1);
}

}  // namespace

Report::Report(const std::vector<Machine>& machines)
    : machines_(machines),
      document_{{"machines", Json::array()},
                {"findings", Json::array()},
                {"figures", Json::object()},
                {"tables", Json::object()}} {
  for (const Machine& machine : machines) document_["machines"].push_back(describe_machine(machine));
}

void Report::find(std::string_view topic, const Machine* machine, const std::string& text,
                  const Json& numbers, Tone tone) {
  Json finding{{"topic", topic},
               {"machine", machine != nullptr ? Json(machine->label) : Json()},
               {"tone", tone == Tone::plain     ? "plain"
                        : tone == Tone::warning ? "warning"
                                                : "broken"},
               {"text", text}};
  finding.update(numbers);
  document_["findings"].push_back(std::move(finding));
}

std::string Report::file_name(const Figure& figure) const {
  const std::string slug =
      figure.machine != nullptr && machines_.size() > 1 ? slug_of(figure.machine->label) : "";
  const std::string stem = join_known({figure.kind, slug}, "-");
  std::string name = stem;
  for (int number = 2; document_["figures"].contains(name); ++number)
    name = fmt::format("{}-{}", stem, number);
  return name;
}

void Report::add(const Figure& figure) {
  const std::size_t count = std::min(figure.blocks.size(), figure.most_pages * figure.blocks_per_page);
  const std::string note =
      count == figure.blocks.size()
          ? figure.note
          : fmt::format("There is room for only the first {} of {}; choose others with --workload.", count,
                        figure.blocks.size());
  const std::size_t pages = (count + figure.blocks_per_page - 1) / figure.blocks_per_page;
  for (std::size_t page = 0; page < pages; ++page) {
    Block all;
    for (std::size_t i = page * figure.blocks_per_page;
         i < std::min(count, (page + 1) * figure.blocks_per_page); ++i) {
      std::ranges::copy(figure.blocks[i].rows, std::back_inserter(all.rows));
      std::ranges::copy(figure.blocks[i].results, std::back_inserter(all.results));
    }
    const std::string name = file_name(figure);
    document_["figures"][name] = {
        {"kind", figure.kind},
        {"machine", figure.machine != nullptr ? Json(figure.machine->label) : Json()},
        {"page", page + 1},
        {"pages", pages},
        {"note", text_or_null(note)},
        {"method", method_of(all.results, figure)},
        {"rows", all.rows}};
  }
}

void Report::add(const char* table, const Machine& machine, const Json& row) {
  Json whole{{"machine", machine.label}};
  whole.update(row);
  document_["tables"][table].push_back(std::move(whole));
}

Json make_report(Store* store, const std::vector<Machine>& machines, const Selection& selection) {
  Report report(machines);
  add_comparisons(report, machines);
  for (const Machine& machine : machines) {
    for (const auto add : {add_cases, add_speedups, add_breakdown, add_sizes, add_roofline, add_energy,
                           add_models, add_reductions})
      add(report, machine);
  }
  add_probes(report, machines);
  for (const Machine& machine : machines) {
    add_history(report, machine, *store, !selection.runs.empty());
    add_caveats(report, machine);
  }
  return std::move(report).document();
}

Json known(double value) { return std::isfinite(value) && value > 0 ? Json(value) : Json(); }

Json identify(const Problem& problem, const Result& result) {
  return {{"case", result.name},
          {"workload", result.workload},
          {"problem", problem.label},
          {"variant", result.variant},
          {"transfer", text_or_null(result.transfer)},
          {"threads", result.at("threads").is_number() ? result.at("threads") : Json()}};
}

void put_ratio(Json& row, const std::string& key, double ratio, const std::optional<Difference>& difference) {
  const double reach = difference ? std::exp(difference->interval(0.05).high - difference->value) : 0;
  row[key] = known(ratio);
  row[key + "_low"] = known(ratio / reach);
  row[key + "_high"] = known(ratio * reach);
}

double geometric_mean(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

bool has_gpu_time(const Problem& problem) { return problem.fastest(Side::gpu) != nullptr; }

std::string times(double ratio) {
  if (ratio < 0.0995) return fmt::format("{:.2g}x", ratio);
  return fmt::format("{:.{}f}x", ratio, ratio < 1.995 ? 2 : ratio < 19.95 ? 1 : 0);
}

std::string range_of(const std::vector<double>& values, std::string (*format)(double)) {
  const auto [least, most] = std::ranges::minmax(values);
  return format(least) == format(most) ? format(most) : fmt::format("{} to {}", format(least), format(most));
}

std::string percent(double fraction) {
  return fmt::format("{:.{}f}%", 100 * fraction, std::abs(fraction) < 0.0095 ? 1 : 0);
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string listing(Names items, std::size_t most) {
  if (items.size() > most + 1) {
    items[most] = fmt::format("{} more", items.size() - most);
    items.resize(most + 1);
  }
  if (items.size() < 2) return items.empty() ? "" : items[0];
  const bool has_commas = std::ranges::any_of(
      items, [](const std::string& item) { return item.find(", ") != std::string::npos; });
  return fmt::format("{}{} and {}",
                     fmt::join(std::span(items).first(items.size() - 1), has_commas ? "; " : ", "),
                     has_commas && items.size() > 2 ? ";" : "", items.back());
}

std::string describe(const Choice& choice) {
  if (choice.problems.size() == choice.eligible) return "";
  return fmt::format("Shown: each workload's largest problems, {} of {} in all.", choice.problems.size(),
                     choice.eligible);
}

}  // namespace warpmark::report
