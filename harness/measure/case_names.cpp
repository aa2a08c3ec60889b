#include "harness/measure/case_names.hpp"

#include <sstream>

#include "harness/registry.hpp"

namespace warpmark {
namespace {

/// Takes the last part off a name.
std::string take_last(std::string& name) {
  const std::size_t slash = name.rfind('/');
  if (slash == std::string::npos) {
    throw InputError(
        "'{}' is not a case's name, such as triad/n=65536,seed=1/cuda/pinned; `run --json` lists them", name);
  }
  std::string last = name.substr(slash + 1);
  name.resize(slash);
  return last;
}

Choices choices_in(const std::string& pairs, const Workload& workload, const PathsByDigest& paths) {
  const auto path_of = [&](const std::string& digest, std::string_view option) {
    if (paths.contains(digest)) return paths.at(digest);
    throw InputError("the case reads a file with the digest {}; give it with {}", digest, option);
  };
  Choices choices;
  std::istringstream list(pairs);
  for (std::string pair; std::getline(list, pair, ',');) {
    const std::string key = pair.substr(0, pair.find('='));
    const std::string value = pair.substr(pair.find('=') + 1);
    if (key == "input") {
      choices.input = path_of(value, "--input");
    } else {
      choices.settings.push_back(
          {key,
           {value.starts_with(kFileMark) ? path_of(value.substr(kFileMark.size()), "--set " + key + "=FILE")
                                         : value}});
    }
  }
  // Opening a file adds to the name what only a generated input can be told.
  std::erase_if(choices.settings, [&](const Setting& setting) {
    const auto parameter = std::ranges::find(workload.parameters, setting.key, &Parameter::name);
    return parameter == workload.parameters.end() ||
           parameter->applies == (choices.input ? Applies::to_generated : Applies::to_files);
  });
  return choices;
}

}  // namespace

NamedCase parse_case_name(const std::string& name, const PathsByDigest& paths) {
  constexpr std::string_view kThreads = "threads=";
  NamedCase found{.problem = name};
  std::string last = take_last(found.problem);
  if (const auto transfer = find_name(last, names_of(kTransferNames))) {
    found.transfer = static_cast<Transfer>(*transfer);
  } else if (last.starts_with(kThreads)) {
    found.threads =
        Parameter{.name = "threads", .help = {}, .most = kMostThreads}.parse(last.substr(kThreads.size()));
  }
  if (found.transfer || found.threads) last = take_last(found.problem);
  const std::size_t slash = found.problem.find('/');
  found.workload = &find_workload(found.problem.substr(0, slash));
  found.variant = &find_variant(*found.workload, last);
  if ((found.variant->on_gpu && !found.workload->probe) != found.transfer.has_value()) {
    throw InputError("'{}' is not a case's name: a transfer follows a GPU variant, and no other", name);
  }
  found.request =
      expand_requests(*found.workload, choices_in(found.problem.substr(slash + 1), *found.workload, paths))
          .at(0);
  return found;
}

}  // namespace warpmark
