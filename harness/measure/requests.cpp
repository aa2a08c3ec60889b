#include "harness/measure/requests.hpp"

#include <fmt/ranges.h>

#include <map>
#include <sstream>

#include "harness/digest.hpp"
#include "kernels/runtime/mapped_file.hpp"

namespace warpmark {
namespace {

constexpr std::size_t kMedium = 1;

/// The values that a parameter takes; none if it is left out.
std::vector<Json> values_of(const Parameter& parameter, const Choices& choices) {
  const bool applies = parameter.applies != (choices.input ? Applies::to_generated : Applies::to_files);
  const auto setting = std::ranges::find(choices.settings, parameter.name, &Setting::key);
  if (setting != choices.settings.end()) {
    if (!applies) {
      throw InputError("parameter '{}' applies only {} --input", parameter.name,
                       choices.input ? "without" : "with");
    }
    std::vector<Json> values;
    for (const std::string& text : setting->values) values.push_back(parameter.parse(text));
    return values;
  }
  if (!applies || (parameter.fallback.is_null() && (choices.input || parameter.sizes.empty()))) return {};
  if (choices.sweeps && parameter.swept) return parameter.choices;
  const bool sized = !parameter.sizes.empty() && (choices.size || !choices.input);
  return std::vector<Json>(1,
                           sized ? parameter.sizes.at(choices.size.value_or(kMedium)) : parameter.fallback);
}

}  // namespace

std::vector<Setting> parse_settings(const Names& texts, const std::vector<const Workload*>& targets) {
  std::vector<Parameter> parameters;
  for (const Workload* workload : targets)
    std::ranges::copy(workload->parameters, std::back_inserter(parameters));
  const Names keys = names_of(parameters, &Parameter::name);

  std::vector<Setting> settings;
  for (const std::string& text : texts) {
    const std::size_t equals = text.find('=');
    Setting setting{keys[index_by_name(text.substr(0, equals), keys, "parameter")], {}};
    std::istringstream list(equals == std::string::npos ? "" : text.substr(equals + 1));
    for (std::string value; std::getline(list, value, ',');) setting.values.push_back(value);
    if (setting.values.empty()) throw InputError("--set takes KEY=VALUE, not '{}'", text);
    if (std::ranges::count(settings, setting.key, &Setting::key) > 0) {
      throw InputError("parameter '{0}' is set twice; to sweep, write {0}=A,B", setting.key);
    }
    settings.push_back(std::move(setting));
  }
  return settings;
}

std::vector<Request> expand_requests(const Workload& workload, const Choices& choices) {
  constexpr std::size_t kMostRequests = 10'000;
  if (choices.input && !workload.open) throw InputError("workload '{}' takes no --input", workload.name);
  std::vector<Request> requests(1, {.input = choices.input});
  for (const Parameter& parameter : workload.parameters) {
    const std::vector<Json> values = values_of(parameter, choices);
    if (values.empty()) continue;
    if (requests.size() * values.size() > kMostRequests) {
      throw InputError("the sweep has more than {} combinations", kMostRequests);
    }
    std::vector<Json> named = values;
    for (Json& value : named) {
      if (parameter.is_path(value)) value = std::string(kFileMark) + digest_of(plain_text(value));
    }
    for (const Request& shorter : std::exchange(requests, {})) {
      for (std::size_t i = 0; i < values.size(); ++i) {
        Request& request = requests.emplace_back(shorter);
        request.params[parameter.name] = named[i];
        if (parameter.is_path(values[i])) request.files[parameter.name] = plain_text(values[i]);
      }
    }
  }
  return requests;
}

std::string problem_name(const Workload& workload, const Request& request, const std::string& input_digest) {
  std::map<std::string, std::string> sorted;
  for (const auto& item : request.params.items()) sorted[item.key()] = plain_text(item.value());
  if (!input_digest.empty()) sorted["input"] = input_digest;
  Names pairs;
  for (const auto& [key, value] : sorted) pairs.push_back(fmt::format("{}={}", key, value));
  return fmt::format("{}/{}", workload.name, fmt::join(pairs, ","));
}

std::vector<std::filesystem::path> sources_of(const Request& request) {
  std::vector<std::filesystem::path> sources;
  if (request.input)
    sources = is_directory(*request.input) ? visible_files(*request.input) : std::vector{*request.input};
  for (const auto& [name, path] : request.files) sources.push_back(path);
  return sources;
}

}  // namespace warpmark
