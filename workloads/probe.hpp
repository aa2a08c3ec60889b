// What the probes share. A probe's problem is a trial, and its one result is the trial's count of errors.
#pragma once

#include <fmt/format.h>

#include "harness/names.hpp"
#include "harness/workload.hpp"
#include "kernels/probes/probes.hpp"

namespace warpmark {

using TrialMaker = std::function<probes::TrialPointer()>;

struct ProbeProblem final : Problem {
  ProbeProblem(Work trial_work, TrialMaker maker) : declared(trial_work), make_trial(std::move(maker)) {}

  Work declared;
  TrialMaker make_trial;
  Array<std::uint64_t> errors = layout.output<std::uint64_t>("errors", std::size_t{1});

  void fill(const Request& /*request*/, HostArrays& /*arrays*/) const override {}
  [[nodiscard]] Work work() const override { return declared; }
  [[nodiscard]] Json result(const HostArrays& /*arrays*/) const override { return Json::object(); }

  std::optional<std::string> expect_quickly(Context& context) const override {
    context[errors][0] = 0;
    return "values known in closed form";
  }

  probes::Trial& trial(Context& context) const { return *context.once<probes::TrialPointer>(make_trial); }
};

inline std::unique_ptr<Problem> host_probe(Work work, TrialMaker maker) {
  return std::make_unique<ProbeProblem>(work, std::move(maker));
}

/// A build without CUDA drops `maker`, so it may name trials that do not exist there.
std::unique_ptr<Problem> device_probe(Work work, [[maybe_unused]] auto maker) {
  if constexpr (kBuiltWithCuda) {
    return host_probe(work, maker);
  } else {
    return host_probe(work, {});
  }
}

inline Variant probe_variant(std::string name, bool on_gpu) {
  return {
      .name = std::move(name),
      .on_gpu = on_gpu,
      .run = computation<ProbeProblem>([](const ProbeProblem& p, Context& c) { p.trial(c).run(); }),
      .before = computation<ProbeProblem>([](const ProbeProblem& p, Context& c) { p.trial(c).prepare(); }),
      .after = computation<ProbeProblem>(
          [](const ProbeProblem& p, Context& c) { c[p.errors][0] = p.trial(c).count_errors(); })};
}

inline constexpr Accuracy kProbeAccuracy{.precision = "exact"};

/// One of several words, all of which suites cover.
inline Parameter choice(std::string name, std::string help, const Names& words) {
  return {.name = std::move(name),
          .help = std::move(help),
          .fallback = words.front(),
          .choices = {words.begin(), words.end()},
          .swept = true};
}

/// The enumerator at the chosen word's position.
template <class Enum>
Enum chosen(const Request& request, const char* name, const Names& words) {
  return static_cast<Enum>(index_by_name(plain_text(request.params.at(name)), words, name));
}

/// `medium` is as big as `large`, so that the nightly suite follows the ceilings themselves.
inline Parameter amount(std::string name, std::string help, std::int64_t small, std::int64_t large,
                        std::int64_t most = std::int64_t{1} << 36) {
  return {.name = std::move(name), .help = std::move(help), .sizes = {small, large, large}, .most = most};
}

inline std::size_t multiple_of(std::size_t grain, const Request& request, const char* name) {
  const auto value = request.integer<std::size_t>(name);
  if (value % grain != 0) throw InputError("{} must be a multiple of {}, not {}", name, grain, value);
  return value;
}

/// Only a trial of the usual size is known to reach its ceiling.
inline std::string_view ceiling_if(bool is_usual_size, std::string_view name) {
  return is_usual_size ? name : "";
}

inline Work moving(double bytes, std::string_view ceiling = {}) {
  return {.bytes = bytes, .units = bytes / 1e9, .ceiling = ceiling};
}

inline Work computing(double operations, std::string_view arithmetic, bool is_usual_size) {
  return {.operations = operations,
          .units = operations / 1e9,
          .arithmetic = arithmetic,
          .ceiling = ceiling_if(is_usual_size, arithmetic)};
}

/// In the order of `probes::Arithmetic`, and named as `Work::arithmetic` names them.
inline const Names kArithmetics{"fp32", "fp64", "int32", "byte_sad"};

}  // namespace warpmark
