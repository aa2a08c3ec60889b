#include <cmath>
#include <filesystem>
#include <map>
#include <set>

#include "datasets/text_table.hpp"
#include "harness/formats/foreign_json.hpp"

namespace warpmark {
namespace {

/// Means, because every version writes them.
std::optional<double> seconds_of(const Json& state) {
  for (const char* tag : {"nv/cold/time/gpu/mean", "nv/batch/time/gpu/mean", "nv/cpu_only/time/cpu/mean"}) {
    for (const Json& summary : member(state, "summaries")) {
      if (member(summary, "tag") != tag) continue;
      for (const Json& entry : member(summary, "data")) {
        const double value = datasets::parse_real(plain_text(member(entry, "value"))).value_or(0);
        if (member(entry, "name") == "value" && value > 0 && std::isfinite(value)) return value;
      }
    }
  }
  return std::nullopt;
}

/// Without the device's index, which can change while the card stays the same.
std::string name_of(const Json& benchmark, const Json& state) {
  std::string axes = text_in(state, "name");
  if (axes.starts_with("Device=")) axes.erase(0, std::min(axes.size() - 1, axes.find(' ')) + 1);
  return text_in(benchmark, "name") + (axes.empty() ? "" : "/" + axes);
}

Json case_of(const std::string& name, const Json& state) {
  const std::string reason = text_in(state, "skip_reason");
  if (member(state, "is_skipped") == true) {
    return foreign_case(name, std::nullopt, reason.starts_with("Unexpected error:") ? "failed" : "skipped",
                        reason);
  }
  const std::optional<double> seconds = seconds_of(state);
  return seconds ? foreign_case(name, seconds)
                 : foreign_case(name, seconds, "failed", "it has no time above zero");
}

}  // namespace

std::vector<std::pair<std::string, std::vector<Json>>> read_nvbench_cases(const Json& document,
                                                                          const std::string& file) {
  std::map<Json, std::vector<Json>> by_device;
  std::set<std::pair<Json, std::string>> seen;
  const Json& benchmarks = document["benchmarks"];
  for (std::size_t i = 0; i < benchmarks.size(); ++i) {
    const Json& states = member(benchmarks[i], "states");
    if (text_in(benchmarks[i], "name").empty() || !(states.is_array() || states.is_null())) {
      throw InputError("{}: benchmarks[{}] must have a name and a list of states", file, i);
    }
    for (const Json& state : states) {
      const Json& device = member(state, "device");
      std::string name = name_of(benchmarks[i], state);
      // Rounding can give two states the same name.
      for (int copy = 2; !seen.emplace(device, name).second; ++copy)
        name = fmt::format("{} #{}", name_of(benchmarks[i], state), copy);
      by_device[device].push_back(case_of(name, state));
    }
  }
  std::map<Json, std::string> names;
  std::map<std::string, int> cards;
  for (const Json& device : member(document, "devices")) {
    const std::string model = text_in(device, "name");
    names[member(device, "id")] = ++cards[model] == 1 ? model : fmt::format("{} #{}", model, cards[model]);
  }
  std::vector<std::pair<std::string, std::vector<Json>>> found;
  found.reserve(by_device.size());
  for (auto& [device, cases] : by_device) found.emplace_back(names[device], std::move(cases));
  return found;
}

std::string nvbench_source(const Json& document) {
  const Json& words = member(document, "meta", "argv");
  const std::filesystem::path program = words.is_array() && !words.empty() ? plain_text(words[0]) : "";
  return "nvbench:" + program.filename().string();
}

}  // namespace warpmark
