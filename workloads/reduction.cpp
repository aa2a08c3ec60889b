// Reductions at each level of a three-deep loop nest: a test of compilers as much as of speed.
#include "harness/measure/executors.hpp"
#include "harness/workload.hpp"
#include "kernels/reduction/passes.hpp"
#include "workloads/reduction_input.hpp"

namespace warpmark {
namespace {

using reduction::Level;
using reduction::Operation;
using reduction::Type;

template <class Value>
struct Choice {
  const char* name;
  Value value;
};

constexpr Choice<Operation> kOperations[]{{"sum", Operation::sum},         {"product", Operation::product},
                                          {"min", Operation::min},         {"max", Operation::max},
                                          {"and", Operation::logical_and}, {"or", Operation::logical_or}};
constexpr Choice<Type> kTypes[]{{"int32", Type::int32}, {"float", Type::float32}, {"double", Type::float64}};
constexpr Choice<Level> kLevels[]{{"gang", Level::gang},
                                  {"worker", Level::worker},
                                  {"vector", Level::vector},
                                  {"gang-worker", Level::gang_worker},
                                  {"worker-vector", Level::worker_vector},
                                  {"gang-vector", Level::gang_vector},
                                  {"all", Level::all}};

auto chosen(const Request& request, const char* name, const auto& choices) {
  return std::ranges::find_if(choices, [&](const auto& choice) { return request.is(name, choice.name); })
      ->value;
}

reduction::Nest nest_of(const Request& request) {
  const double elements = request.real("gangs") * request.real("workers") * request.real("lanes");
  if (elements > reduction::kMostElements) {
    throw InputError("gangs x workers x lanes is {:.0f} elements; the limit is {}", elements,
                     reduction::kMostElements);
  }
  return {chosen(request, "op", kOperations),      chosen(request, "type", kTypes),
          chosen(request, "level", kLevels),       request.integer<std::size_t>("gangs"),
          request.integer<std::size_t>("workers"), request.integer<std::size_t>("lanes")};
}

/// Splits by gang where each has results of its own.
struct Reduction : Problem {
  explicit Reduction(const Request& request) : nest(nest_of(request)) {
    if (!nest.reduces(Level::gang)) layout = Layout(nest.gangs);
    reduction::with_type(nest.type, [&]<class T>(T) {
      const auto declare = [&](auto length_of) {
        values.index = layout.input<T>("values", length_of(nest.elements())).index;
        totals.index = layout.output<T>("totals", length_of(nest.results())).index;
        scratch.index = layout.scratch<T>("scratch", length_of(reduction::scratch_of(nest))).index;
      };
      layout.items() == 0 ? declare(std::identity{})
                          : declare([&](std::size_t all) { return PerItem{all / nest.gangs}; });
    });
    storage = layout.device_scratch<std::byte>("storage", reduction::kStorageBytes);
  }

  reduction::Nest nest;
  Array<const std::byte> values;
  Array<std::byte> totals;
  Array<std::byte> scratch;
  Array<std::byte> storage;

  void fill(const Request& request, HostArrays& arrays) const override {
    reduction::with_type(nest.type, [&]<class T>(T) {
      const reduction::Input<T> input(nest, request.seed());
      const std::span<T> elements = arrays[Array<T>{values.index}];
#pragma omp parallel for collapse(3) schedule(static) if (elements.size() > (1 << 16))
      for (std::size_t gang = 0; gang < nest.gangs; ++gang) {
        for (std::size_t worker = 0; worker < nest.workers; ++worker) {
          for (std::size_t lane = 0; lane < nest.lanes; ++lane) {
            const auto [result, place] = nest.place_of(gang, worker, lane);
            elements[(gang * nest.workers + worker) * nest.lanes + lane] = input.at(result, place);
          }
        }
      }
    });
  }

  [[nodiscard]] Work work() const override {
    const auto bytes = static_cast<double>(layout.bytes());
    return {.bytes = bytes,
            .operations = static_cast<double>(nest.elements() - nest.results()),
            .units = bytes / 1e9,
            .arithmetic = nest.type == Type::int32     ? "int32"
                          : nest.type == Type::float32 ? "fp32"
                                                       : "fp64"};
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    Json answer{{"results", nest.results()}, {"length", nest.length()}};
    reduction::with_type(nest.type, [&]<class T>(T) {
      const std::span<const T> found = arrays[Array<T>{totals.index}];
      answer["first"] = found[0];
      answer["least"] = std::ranges::min(found);
      answer["greatest"] = std::ranges::max(found);
    });
    return answer;
  }

  reduction::Job job(Context& context, std::span<std::byte> results, void* room = nullptr) const {
    reduction::Job part{nest, context[values].data(), results.data(), room};
    part.gangs = context[values].size() / (nest.workers * nest.lanes * nest.element_bytes());
    return part;
  }

  reduction::Job job(Context& context) const {
    return job(context, context[totals], context[scratch].data());
  }
};

void run_directives(const Reduction& p, Context& c) {
  const Routine<reduction::Job> routine{p.nest.operation == Operation::sum ? "reduction"
                                                                           : "reduction-others"};
  c.loops().call(routine, p.job(c, p.nest.reduces(Level::gang) ? c.host(p.totals) : c[p.totals]));
}

void run_opencl(const Reduction& p, Context& c) {
  reduction::opencl(p.job(c, c[p.totals]), c[p.storage], c.loops());
}

Parameter one_of(std::string name, std::string help, const char* fallback, const auto& choices) {
  Parameter parameter{.name = std::move(name), .help = std::move(help), .fallback = fallback};
  for (const auto& choice : choices) parameter.choices.emplace_back(choice.name);
  return parameter;
}

Parameter loop(std::string name, std::string help, std::vector<Json> sizes) {
  return {.name = std::move(name),
          .help = std::move(help),
          .sizes = std::move(sizes),
          .most = reduction::kMostElements};
}

const Registration registration({
    .name = "reduction",
    .summary = "reductions at each level of a gang, worker and vector loop nest",
    .unit = "GB",
    .accuracy = {.precision = "the type's; these inputs round in no order"},
    .parameters = {one_of("op", "operation", "sum", kOperations),
                   one_of("type", "of the elements", "float", kTypes),
                   one_of("level", "the loops that are reduced", "all", kLevels),
                   loop("gangs", "turns of the outer loop", {131, 2048, 16384}),
                   loop("workers", "turns of the middle loop", {11, 32, 64}),
                   loop("lanes", "turns of the inner loop", {45, 256, 256})},
    .make = make_problem<Reduction>,
    .variants = {cpu_variant<Reduction>("reference", [](const Reduction& p,
                                                        Context& c) { reduction::reference(p.job(c)); }),
                 cpu_variant<Reduction>("cpu",
                                        [](const Reduction& p, Context& c) { reduction::cpu(p.job(c)); }),
                 gpu_variant<Reduction>("cuda", [](const Reduction& p,
                                                   Context& c) { reduction::cuda(p.job(c), c.stream()); }),
                 gpu_variant<Reduction>("cub",
                                        [](const Reduction& p, Context& c) {
                                          reduction::cub(p.job(c), c[p.storage], c.stream());
                                        }),
                 model_variant(ProgrammingModel::openacc, computation<Reduction>(run_directives)),
                 model_variant(ProgrammingModel::omp_target, computation<Reduction>(run_directives)),
                 model_variant(ProgrammingModel::opencl, computation<Reduction>(run_opencl))},
});

}  // namespace
}  // namespace warpmark
