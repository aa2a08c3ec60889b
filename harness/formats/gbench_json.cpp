#include <filesystem>
#include <map>
#include <set>

#include "harness/analysis/statistics.hpp"
#include "harness/formats/foreign_json.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

struct Benchmark {
  std::string name;
  std::vector<double> repetitions{};
  std::map<std::string, double> aggregates{};
  std::string status = "ok";
  std::string reason{};

  [[nodiscard]] Json record() const {
    if (status != "ok") return foreign_case(name, std::nullopt, status, reason);
    if (!repetitions.empty()) {
      Json each = foreign_case(name, median(repetitions));
      each["samples"]["total"] = Json::array({repetitions});
      return each;
    }
    const auto summary = aggregates.find(aggregates.contains("median") ? "median" : "mean");
    if (summary == aggregates.end())
      return foreign_case(name, std::nullopt, "failed", "it has no time above zero");
    return foreign_case(name, summary->second);
  }
};

/// The benchmark that a row belongs to, and which of its aggregates the row is, if any.
std::pair<std::string, std::string> place_of(const Json& row, const std::set<std::string>& names) {
  const std::string name = row["name"];
  const std::size_t mark = name.rfind('_');
  const std::string stem = name.substr(0, mark);
  const std::string suffix = mark == std::string::npos ? "" : name.substr(mark + 1);
  if (member(row, "run_type") == "aggregate")
    return {text_in(row, "run_name", stem), text_in(row, "aggregate_name", suffix)};
  // Old files mark aggregates by a suffix alone, which a benchmark's own name may also have.
  const bool is_aggregate = !row.contains("run_type") &&
                            (suffix == "mean" || suffix == "median" || suffix == "stddev") &&
                            names.contains(stem + "_mean") && names.contains(stem + "_stddev");
  return is_aggregate ? std::pair{stem, suffix} : std::pair{name, std::string()};
}

Json repetition_row(const std::string& name, std::size_t index, std::size_t count) {
  return {{"name", name},         {"run_name", name},          {"run_type", "iteration"},
          {"repetitions", count}, {"repetition_index", index}, {"threads", 1},
          {"iterations", 1}};
}

}  // namespace

std::optional<double> seconds_in(std::string_view unit) {
  static const std::map<std::string_view, double> units{{"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3}, {"s", 1}};
  return units.contains(unit) ? std::optional(units.at(unit)) : std::nullopt;
}

std::vector<Json> read_gbench_cases(const Json& document, const std::string& file) {
  const Json& rows = document["benchmarks"];
  std::set<std::string> names;
  for (const Json& row : rows) names.insert(text_in(row, "name"));
  std::vector<Benchmark> benchmarks;
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Json& row = rows[i];
    if (text_in(row, "name").empty()) throw InputError("{}: benchmarks[{}] has no name", file, i);
    const bool is_fit = row.contains("big_o") || row.contains("rms");
    if (is_fit && !row.contains("real_time")) continue;
    const auto [name, aggregate] = place_of(row, names);
    if (positions.try_emplace(name, benchmarks.size()).second) benchmarks.push_back({name});
    Benchmark& benchmark = benchmarks[positions[name]];

    const std::optional<double> unit = seconds_in(text_in(row, "time_unit", "ns"));
    if (!unit) throw InputError("{}: benchmarks[{}].time_unit must be ns, us, ms or s", file, i);
    const Json& time = member(row, "real_time");
    const double seconds = time.is_number() ? time.get<double>() * *unit : 0;
    if (member(row, "error_occurred") == true) {
      benchmark.status = "failed";
      benchmark.reason = text_in(row, "error_message");
    } else if (member(row, "skipped") == true && benchmark.status == "ok") {
      benchmark.status = "skipped";
      benchmark.reason = text_in(row, "skip_message");
    } else if (seconds > 0) {
      (aggregate.empty() ? benchmark.repetitions.emplace_back() : benchmark.aggregates[aggregate]) = seconds;
    }
  }
  std::vector<Json> cases(benchmarks.size());
  std::ranges::transform(benchmarks, cases.begin(), &Benchmark::record);
  return cases;
}

std::string gbench_source(const Json& document) {
  return "gbench:" +
         std::filesystem::path(text_in(member(document, "context"), "executable")).filename().string();
}

Json make_gbench_document(const RunRecord& record) {
  const Json& run = record.run;
  const Json& cpu = member(run, "machine", "cpu");
  Json document{{"context",
                 {{"date", run["started"]},
                  {"host_name", text_in(run, "node")},
                  {"executable", "warpmark"},
                  {"num_cpus", member(cpu, "usable_cores")},
                  {"mhz_per_cpu", member(cpu, "mhz")},
                  {"machine", member(run, "machine", "name")},
                  {"commit", member(run, "commit")}}},
                {"benchmarks", Json::array()}};
  for (const Json& each : record.cases) {
    if (each["status"] != "ok") {
      // compare.py stops at a row without a time, and takes a time of 0 for an improvement.
      document["context"]["not_timed"][plain_text(each["name"])] = each["status"];
      continue;
    }
    for (const char* figure : std::span(kFigures).first(has_own_compute(each) ? 2 : 1)) {
      const std::string name =
          fmt::format("{}{}", plain_text(each["name"]), figure == kFigures[0] ? "" : kComputeSuffix);
      const std::vector<double> times = process_times(each, figure);
      for (std::size_t i = 0; i < times.size(); ++i) {
        document["benchmarks"]
            .emplace_back(repetition_row(name, i, times.size()))
            .update({{"real_time", 1e9 * times[i]}, {"cpu_time", 1e9 * times[i]}, {"time_unit", "ns"}});
      }
    }
  }
  return document;
}

}  // namespace warpmark
