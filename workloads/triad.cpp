// The smallest workload: declare the arrays, fill them, and name the variants.
#include "kernels/triad/triad.hpp"

#include <numeric>

#include "datasets/random.hpp"
#include "harness/workload.hpp"

namespace warpmark {
namespace {

struct Triad : Problem {
  explicit Triad(const Request& request) : Problem(Layout(request.integer<std::size_t>("n"))) {}

  Array<float> a = layout.output<float>("a", PerItem{1});
  Array<const float> b = layout.input<float>("b", PerItem{1});
  Array<const float> c = layout.input<float>("c", PerItem{1});

  void fill(const Request& request, HostArrays& arrays) const override {
    datasets::fill_uniform(arrays[b], {request.seed(), 0});
    datasets::fill_uniform(arrays[c], {request.seed(), 1});
  }

  [[nodiscard]] Work work() const override {
    const auto n = static_cast<double>(layout.items());
    return {.bytes = 12 * n, .operations = 2 * n, .units = 12 * n / 1e9};
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    return {{"sum", std::accumulate(arrays[a].begin(), arrays[a].end(), 0.0)}};
  }

  void run(Context& context, auto kernel, auto&&... where) const {
    kernel({context[a], context[b], context[c], 0.3F}, where...);
    context.reached(1, "triad", {{"a", a}});
  }
};

const Registration registration({
    .name = "triad",
    .summary = "a = b + 0.3 c in float32: memory bandwidth",
    .unit = "GB",
    // A product and a sum, each rounded once, against one rounding of the exact value.
    .accuracy = {.precision = "float32", .tolerance = 0x1p-22},
    .parameters =
        {{.name = "n", .help = "elements", .sizes = {1 << 16, 1 << 24, 1 << 28}, .most = 1LL << 56}},
    .make = make_problem<Triad>,
    .variants = {cpu_variant<Triad>("reference", [](auto& p, auto& c) { p.run(c, triad::reference); }),
                 cpu_variant<Triad>("cpu", [](auto& p, auto& c) { p.run(c, triad::cpu); }),
                 gpu_variant<Triad>("cuda", [](auto& p, auto& c) { p.run(c, triad::cuda, c.stream()); })},
    .portable = computation<Triad>([](auto& p, auto& c) { p.run(c, triad::portable, c.loops()); }),
});

}  // namespace
}  // namespace warpmark
