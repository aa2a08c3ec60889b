#include <fmt/ranges.h>

#include "harness/cli/commands.hpp"
#include "harness/formats/wrap.hpp"
#include "harness/measure/executors.hpp"
#include "harness/registry.hpp"

namespace warpmark::cli {
namespace {

Json availability(std::string_view name, const std::optional<std::string>& why_not) {
  return {{"name", name}, {"available", !why_not}, {"reason", or_null(why_not)}};
}

Json describe(const Parameter& parameter) {
  Json sizes;
  for (std::size_t i = 0; i < parameter.sizes.size(); ++i)
    sizes[std::string(kSizeNames[i])] = parameter.sizes[i];
  const bool is_choice = !parameter.choices.empty();
  Json limits{nullptr, nullptr};
  if (parameter.takes == Takes::integer && !is_choice) limits = {parameter.least, parameter.most};
  if (parameter.takes == Takes::real) limits = parameter.range;
  return {{"name", parameter.name},
          {"help", parameter.help},
          {"default", parameter.fallback},
          {"sizes", sizes},
          {"choices", is_choice ? Json(parameter.choices) : Json()},
          {"least", limits[0]},
          {"most", limits[1]},
          {"takes_file", parameter.takes == Takes::file}};
}

Json describe(const Workload& workload, const Gpu& gpu) {
  Json entry{{"name", workload.name},
             {"summary", workload.summary},
             {"version", workload.version},
             {"input", text_or_null(workload.reads)},
             {"output", text_or_null(workload.writes)},
             {"plot", text_or_null(workload.draws)}};
  for (const Variant& variant : workload.variants) {
    entry["variants"].push_back(
        availability(variant.name, variant.on_gpu ? why_not_run(variant.model, gpu) : std::nullopt));
  }
  for (const Parameter& parameter : workload.parameters) entry["parameters"].push_back(describe(parameter));
  return entry;
}

std::string names_with_marks(const Json& entries) {
  const auto marked = [](const Json& entry) {
    return plain_text(entry["name"]) + (entry["available"] == true ? "" : "*");
  };
  return fmt::format("{}", fmt::join(names_of(entries, marked), ", "));
}

std::string parameter_line(const Json& parameter) {
  Names facts{parameter["help"]};
  const auto add = [&](std::string_view lead, const Json& values, std::string_view separator) {
    if (!values.is_null())
      facts.push_back(fmt::format("{}{}", lead, fmt::join(names_of(values, plain_text), separator)));
  };
  Json choices = parameter["choices"];
  if (parameter["takes_file"] == true) choices.push_back("FILE");
  add("", choices, "|");
  add("default ", parameter["default"], "");
  Names by_size;
  for (const auto& item : parameter["sizes"].items())
    by_size.push_back(item.key() + " " + plain_text(item.value()));
  if (names_of(parameter["sizes"], plain_text).size() > 1)
    facts.push_back(fmt::format("{}", fmt::join(by_size, ", ")));
  return wrap(fmt::format("    {:<9} {}", plain_text(parameter["name"]), fmt::join(facts, "; ")), 14);
}

void print(const Json& workload) {
  fmt::print("{}: {}\n", plain_text(workload["name"]), plain_text(workload["summary"]));
  fmt::print("{}", wrap("  variants    " + names_with_marks(workload["variants"]), 14));
  for (const char* option : {"input", "output", "plot"}) {
    if (!workload[option].is_null()) fmt::print("  --{:<10}{}\n", option, plain_text(workload[option]));
  }
  fmt::print("  --set\n");
  for (const Json& parameter : workload["parameters"]) fmt::print("{}", parameter_line(parameter));
  fmt::print("\n");
}

}  // namespace

int list(const Options& options) {
  const Names& named = options.selection.workloads;
  std::vector<const Workload*> chosen;
  for (const std::string& name : named.empty() ? names_of(workloads(), &Workload::name) : named) {
    chosen.push_back(&find_workload(name));
  }
  const Gpu gpu = find_gpu(options.device);
  Json listing{{"workloads", Json::array()}, {"suites", names_of(suites(), &Suite::name)}};
  for (const Workload* workload : chosen) listing["workloads"].push_back(describe(*workload, gpu));
  for (std::size_t i = 0; i < kTransferNames.size(); ++i) {
    listing["transfers"].push_back(availability(kTransferNames[i], gpu.why_not(static_cast<Transfer>(i))));
  }
  for (const ProgrammingModel model : kProgrammingModels)
    listing["models"].push_back(availability(name_of(model), why_not_run(model, gpu)));
  if (options.json) {
    print_json(listing);
    return kExitFine;
  }

  Names probes;
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    named.empty() && chosen[i]->probe ? probes.push_back(chosen[i]->name) : print(listing["workloads"][i]);
  }
  if (!probes.empty())
    fmt::print("{}", wrap(fmt::format("probes (name one for more): {}", fmt::join(probes, ", "))));
  fmt::print("transfers: {}\n", names_with_marks(listing["transfers"]));
  fmt::print("models: {}\n", names_with_marks(listing["models"]));
  fmt::print("suites: {}\n", fmt::join(names_of(suites(), &Suite::name), ", "));
  Json marked = listing["transfers"];
  marked.insert(marked.end(), listing["models"].begin(), listing["models"].end());
  for (const std::string& reason :
       names_of(marked, [](const Json& each) { return plain_text(each["reason"]); })) {
    if (reason != "null") fmt::print("{}", wrap("* cannot run here: " + reason));
  }
  return kExitFine;
}

}  // namespace warpmark::cli
