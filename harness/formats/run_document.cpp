#include "harness/formats/run_document.hpp"

#include <regex>
#include <set>

#include "harness/analysis/statistics.hpp"
#include "harness/digest.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

bool is_name(const Json& value) { return value.is_string() && !value.get_ref<const std::string&>().empty(); }

bool is_positive(const Json& value) { return value.is_number() && value.get<double>() > 0; }

bool is_timestamp(const Json& value) {
  constexpr std::size_t kLongest = 40;
  static const std::regex form(
      R"(\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])[T ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d+)?(Z|[+-]\d\d:\d\d))");
  return value.is_string() && plain_text(value).size() <= kLongest &&
         std::regex_match(plain_text(value), form);
}

/// Checks the keys that the store and the report rely on. Any others are kept as they are.
class Validator {
 public:
  Validator(std::string file, std::string prefix) : file_(std::move(file)), prefix_(std::move(prefix)) {}

  [[nodiscard]] RunRecord take(const Json& entry) const {
    const Json& run = member(entry, "run");
    require(is_name(member(run, "id")), "run.id", "a string");
    require(is_timestamp(member(run, "started")), "run.started", "a time such as 2027-01-02T03:00:00Z");
    require(member(run, "machine").is_object(), "run.machine", "an object");
    require(member(entry, "cases").is_array(), "cases", "a list");
    std::set<std::string> names;
    for (const Json& each : entry["cases"]) {
      const std::string place = fmt::format("cases[{}].", names.size());
      check_case(each, place);
      require(names.insert(each["name"]).second, place + "name", "different from the other cases' names");
    }
    return {run, entry["cases"]};
  }

  [[nodiscard]] Json take_decision(const Json& decision) const {
    for (const char* key : {"id", "kind", "made"}) require(is_name(member(decision, key)), key, "a string");
    return decision;
  }

 private:
  void check_case(const Json& each, const std::string& place) const {
    for (const char* key : {"name", "workload", "variant"})
      require(is_name(member(each, key)), place + key, "a string");
    require(is_name(member(each, "transfer")) || member(each, "transfer").is_null(), place + "transfer",
            "a string or null");
    const Json& status = member(each, "status");
    require(status == "ok" || status == "wrong" || status == "failed" || status == "skipped",
            place + "status", "ok, wrong, failed or skipped");
    for (const char* key : {"params", "seconds", "speedup"}) {
      require(member(each, key).is_object() || member(each, key).is_null(), place + key, "an object or null");
    }
    const auto require_figure = [&](const Json& value, const std::string& key) {
      require(value.is_number() || value.is_null(), place + key, "a number or null");
    };
    for (const auto& item : member(each, "seconds").items())
      require_figure(item.value(), "seconds." + item.key());
    require_figure(member(each, "copy_overhead"), "copy_overhead");
    for (const char* key : {"total", "compute"}) {
      require(status != "ok" || is_positive(member(each, "seconds", key)), place + "seconds." + key,
              "above zero");
      const Json& speedup = member(each, "speedup", key);
      require(speedup.is_null() || is_positive(speedup), place + "speedup." + key, "above zero or null");
    }
  }

  void require(bool holds, const std::string& key, std::string_view what) const {
    if (!holds) throw InputError("{}: {}{} must be {}", file_, prefix_, key, what);
  }

  std::string file_;
  std::string prefix_;
};

std::vector<double> positive_numbers(const Json& values) {
  std::vector<double> numbers;
  std::ranges::copy_if(values, std::back_inserter(numbers), is_positive);
  return numbers;
}

}  // namespace

std::string why_aside(const Json& run) {
  const std::string build = text_in(member(run, "software"), "build_type", "Release");
  if (member(run, "dirty") == true) return "dirty";
  if (!build.starts_with("Rel")) return "debug build";
  return text_in(run, "branch") == kBisecting ? "bisection" : "";
}

int version_of(const Json& each) {
  const Json& workload = member(each, "version", "workload");
  const Json& timing = member(each, "version", "timing");
  return workload.is_number_integer() && timing.is_number_integer()
             ? 1000 * (workload.get<int>() % 1'000'000) + timing.get<int>() % 1000
             : 0;
}

std::vector<double> process_times(const Json& each, const char* figure) {
  std::vector<double> times = positive_numbers(member(each, "medians", figure));
  if (times.empty()) {
    for (const Json& process : member(each, "samples", figure)) {
      if (std::vector<double> samples = positive_numbers(process); !samples.empty())
        times.push_back(median(std::move(samples)));
    }
  }
  if (times.empty()) times.push_back(each["seconds"][figure]);
  return times;
}

std::vector<double> fastest_times(const Json& each) { return positive_numbers(member(each, "fastest")); }

Json foreign_case(const std::string& name, std::optional<double> seconds, const std::string& status,
                  const std::string& reason) {
  return {{"name", name},
          {"workload", name.substr(0, name.find('/', 1))},
          {"variant", "imported"},
          {"transfer", nullptr},
          {"status", status},
          {"reason", text_or_null(reason)},
          {"seconds", {{"total", or_null(seconds)}, {"compute", or_null(seconds)}}}};
}

Json foreign_run(std::string_view source, const Provenance& provenance, std::string_view content) {
  const auto& [machine, suite, branch, commit, started] = provenance;
  return {{"id", digest_of_text(to_text({digest_of_text(content), machine, suite, branch, commit}))},
          {"started", started},
          {"source", source},
          {"suite", suite == kNoSuite ? Json() : text_or_null(suite)},
          {"commit", text_or_null(commit)},
          {"branch", text_or_null(branch)},
          {"machine", {{"name", machine}}}};
}

Json make_document(const RunRecord& record) {
  return {{"format", kJsonFormat}, {"run", record.run}, {"cases", record.cases}};
}

Document read_document(const Json& document, const std::string& file) {
  const Json& format = member(document, "format");
  if (!is_positive(format)) {
    throw InputError(
        "{}: not results of warpmark, Google Benchmark or NVBench: it has no `format` or `benchmarks`", file);
  }
  if (format > kJsonFormat) {
    throw InputError("{}: written by a newer warpmark (format {}; this one reads up to {})", file,
                     format.dump(), kJsonFormat);
  }
  Document found;
  for (const Json& entry : member(document, "earlier_runs")) {
    found.records.push_back(
        Validator(file, fmt::format("earlier_runs[{}].", found.records.size())).take(entry));
  }
  found.records.push_back(Validator(file, "").take(document));
  for (const Json& entry : member(document, "decisions")) {
    found.decisions.push_back(
        Validator(file, fmt::format("decisions[{}].", found.decisions.size())).take_decision(entry));
  }
  return found;
}

}  // namespace warpmark
