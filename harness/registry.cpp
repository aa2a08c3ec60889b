#include "harness/registry.hpp"

#include "harness/measure/executors.hpp"
#include "harness/names.hpp"

namespace warpmark {
namespace {

std::vector<Workload>& registered() {
  static std::vector<Workload> all;
  return all;
}

/// A workload's own variant of the same name stands.
void add_portable_variants(Workload& workload) {
  for (const ProgrammingModel model : kProgrammingModels) {
    Variant variant = model_variant(model, workload.portable);
    if (model == ProgrammingModel::cuda) variant.name = "cuda-naive";
    if (std::ranges::count(workload.variants, variant.name, &Variant::name) == 0)
      workload.variants.push_back(std::move(variant));
  }
}

}  // namespace

Registration::Registration(Workload workload) {
  if (workload.portable) add_portable_variants(workload);
  workload.parameters.push_back({.name = "seed",
                                 .help = "seed of the generated input",
                                 .fallback = 1,
                                 .least = 0,
                                 .applies = Applies::to_generated});
  const auto place = std::ranges::upper_bound(registered(), workload.name, {}, &Workload::name);
  registered().insert(place, std::move(workload));
}

const std::vector<Workload>& workloads() { return registered(); }

const Workload& find_workload(std::string_view name) {
  return workloads()[index_by_name(name, names_of(workloads(), &Workload::name), "workload")];
}

const Variant& find_variant(const Workload& workload, std::string_view name) {
  return workload.variants[index_by_name(name, names_of(workload.variants, &Variant::name), "variant")];
}

}  // namespace warpmark
