#include "harness/formats/run_document.hpp"

#include <regex>
#include <set>

#include "kernels/runtime/errors.hpp"
#include "kernels/runtime/mapped_file.hpp"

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

Json parse_file(const std::filesystem::path& path) {
  // Copying and printing a value recurse, so unbounded nesting would overflow the stack.
  constexpr int kDeepest = 64;
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > kDeepest) throw InputError("{}: nested more than {} deep", path.string(), kDeepest);
    return true;
  };
  try {
    return Json::parse(MappedFile(path).text(), limit_depth);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw InputError("{}: truncated or not JSON: {:.200}", path.string(),
                     message.substr(message.find(' ') + 1));
  }
}

}  // namespace

Json make_document(const std::vector<RunRecord>& records) {
  Json document{{"format", kJsonFormat}, {"run", records.back().run}, {"cases", records.back().cases}};
  for (std::size_t i = 0; i + 1 < records.size(); ++i) {
    document["earlier_runs"].push_back({{"run", records[i].run}, {"cases", records[i].cases}});
  }
  return document;
}

std::vector<RunRecord> read_document(const std::filesystem::path& path) {
  const Json document = parse_file(path);
  const Json& format = member(document, "format");
  if (!is_positive(format))
    throw InputError("{}: not a warpmark document: it has no `format`", path.string());
  if (format > kJsonFormat) {
    throw InputError("{}: written by a newer warpmark (format {}; this one reads up to {})", path.string(),
                     format.dump(), kJsonFormat);
  }
  std::vector<RunRecord> records;
  for (const Json& entry : member(document, "earlier_runs")) {
    records.push_back(Validator(path.string(), fmt::format("earlier_runs[{}].", records.size())).take(entry));
  }
  records.push_back(Validator(path.string(), "").take(document));
  return records;
}

}  // namespace warpmark
