#include "harness/measure/sizing.hpp"

#include <cmath>
#include <numeric>

namespace warpmark {
namespace {

bool is_count(const Parameter& parameter, const Request& request) {
  return parameter.takes == Takes::integer && parameter.choices.empty() && parameter.name != "seed" &&
         request.params.contains(parameter.name);
}

Names fastest_growing(const Workload& workload, const Request& request) {
  Names names;
  double most = 1;
  for (const Parameter& parameter : workload.parameters) {
    if (!is_count(parameter, request) || parameter.sizes.empty()) continue;
    const double growth = parameter.sizes.back().get<double>() / parameter.sizes.front().get<double>();
    if (growth > most) names.clear();
    if (growth >= most && growth > 1) names.push_back(parameter.name);
    most = std::max(most, growth);
  }
  if (names.empty()) throw InputError("{}: say with --vary which parameter sets the size", workload.name);
  return names;
}

}  // namespace

SizeLine::SizeLine(const Workload& workload, Request usual, const Names& varied)
    : workload_(workload), usual_(std::move(usual)) {
  for (const std::string& name : varied.empty() ? fastest_growing(workload, usual_) : varied) {
    const Parameter& parameter =
        workload
            .parameters[index_by_name(name, names_of(workload.parameters, &Parameter::name), "parameter")];
    if (!is_count(parameter, usual_) || usual_.params[parameter.name] < 1)
      throw InputError("--vary: {} is not a count that sets the size of {}", parameter.name, workload.name);
    names_.push_back(parameter.name);
    parameters_.push_back({&parameter, usual_.params[parameter.name]});
  }
}

Request SizeLine::request_at(std::int64_t size) const {
  Request request = usual_;
  const auto factor = static_cast<long double>(size) / static_cast<long double>(usual());
  for (const auto& [parameter, value] : parameters_) {
    request.params[parameter->name] = std::llround(factor * static_cast<long double>(value));
  }
  return request;
}

std::optional<double> SizeLine::bytes_at(std::int64_t size) const {
  const Request request = request_at(size);
  for (const Varied& each : parameters_) {
    const auto value = request.integer<std::int64_t>(each.parameter->name.c_str());
    if (value < std::max<std::int64_t>(each.parameter->least, 1) || value > each.parameter->most)
      return std::nullopt;
  }
  try {
    return static_cast<double>(workload_.make(request)->layout.bytes());
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::optional<std::int64_t> SizeLine::step(std::int64_t from, double factor) const {
  const bool grows = factor > 1;
  const double goal = factor * bytes_at(from).value_or(0);
  const auto falls_short = [&](std::int64_t size) {
    const std::optional<double> bytes = bytes_at(size);
    return bytes && (grows ? *bytes < goal : *bytes > goal);
  };
  // Bytes that do not follow the parameter at all must not send it to infinity.
  constexpr std::int64_t kWidestStep = 16;
  std::int64_t near = from;
  std::int64_t far = grows ? from * kWidestStep : from / kWidestStep;
  if (falls_short(far)) return far;
  while (std::abs(far - near) > 1) {
    const std::int64_t middle = std::midpoint(near, far);
    (falls_short(middle) ? near : far) = middle;
  }
  if (bytes_at(far)) return far;
  return near != from ? std::optional(near) : std::nullopt;
}

}  // namespace warpmark
