// Workloads whose variants are broken on purpose, or take a known time.
#include <unistd.h>

#include <cmath>
#include <csignal>

#include "harness/workload.hpp"
#include "kernels/runtime/stopwatch.hpp"
#include "tests/faulty/kernels.hpp"

namespace warpmark::faulty {
namespace {

constexpr std::size_t kCount = 256;

/// Plants a slowdown without a new build: `SLOWER_500=1.2` makes the cases of 500 µs take 600.
double planted_duration(int microseconds) {
  const char* factor = std::getenv(fmt::format("SLOWER_{}", microseconds).c_str());
  return microseconds * (factor != nullptr ? std::stod(factor) : 1);
}

/// Adds 1 to a state array, and fills an output whose right value is the first poison.
struct Increment : Problem {
  explicit Increment(const Request& request)
      : microseconds(planted_duration(request.integer("microseconds"))) {}

  double microseconds;
  Array<float> values = layout.state<float>("values", kCount);
  Array<std::int32_t> marks = layout.output<std::int32_t>("marks", kCount);

  void fill(const Request& /*request*/, HostArrays& arrays) const override {
    for (std::size_t i = 0; i < kCount; ++i) arrays[values][i] = static_cast<float>(i);
  }
  [[nodiscard]] Work work() const override { return {1, 1, 1}; }
  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    return {{"last", arrays[values].back()}, {"cores", affinity_cores()}};
  }

  void mark(Context& context) const { std::ranges::fill(context.host(marks), -1); }

  void solve(Context& context) const {
    const Stopwatch clock;
    for (float& value : context.host(values)) value += 1;
    mark(context);
    while (clock.seconds() < 1e-6 * microseconds) {
    }
  }
};

/// A CPU variant that gets the right answer and then does `mischief`.
Variant spoiled(std::string name, void (*mischief)(std::span<float>)) {
  return cpu_variant<Increment>(std::move(name), [mischief](const Increment& problem, Context& context) {
    problem.solve(context);
    mischief(context[problem.values]);
  });
}

/// `launch` takes the values on the device, the duration and the stream.
Variant on_gpu(std::string name, auto launch) {
  return gpu_variant<Increment>(std::move(name), [launch](const auto& problem, auto& context) {
    problem.mark(context);
    launch(context[problem.values], problem.microseconds, context.stream());
  });
}

Workload increment(std::string name, std::vector<Variant> variants) {
  return {.name = std::move(name),
          .summary = "for tests",
          .unit = "runs",
          .accuracy = {.precision = "float32", .tolerance = 1e-6},
          .parameters = {{.name = "microseconds", .help = "duration", .fallback = 0, .least = 0}},
          .make = make_problem<Increment>,
          .variants = std::move(variants)};
}

void leave_alone(std::span<float> /*values*/) {}

void crash(std::span<float> /*values*/) { std::raise(SIGSEGV); }

/// The second half of a round trip: down to the host, a step there, and back up.
[[maybe_unused]] void step_on_host(const Increment& problem, Context& context, float step) {
  const std::span<float> values = context.to_host(problem.values);
  context.stage("adjust", [&] {
    problem.solve(context);
    for (float& value : values) value += step - 1;
  });
  context.to_device(problem.values);
}

Variant spoiled_on_gpu(std::string name, float change) {
  return gpu_variant<Increment>(std::move(name), [change](const auto& problem, auto& context) {
    problem.mark(context);
    add_one(context[problem.values], 0, context.stream());
    context.to_host(problem.values)[77] += change;
    context.to_device(problem.values);
  });
}

const Registration broken(increment(
    "broken",
    {spoiled("reference", leave_alone),
     cpu_variant<Increment>("writes-nothing", [](const Increment& /*problem*/, Context& /*context*/) {}),
     cpu_variant<Increment>("skips-output",
                            [](const Increment& problem, Context& context) {
                              for (float& value : context[problem.values]) value += 1;
                            }),
     spoiled("one-wrong", [](std::span<float> values) { values[77] += 0.001F; }),
     spoiled("nan", [](std::span<float> values) { values.back() = std::nanf(""); }),
     spoiled("right-only-once",
             [](std::span<float> values) {
               static float runs = 0;
               values[0] += runs++;
             }),
     spoiled("crash", crash), spoiled("exits", [](std::span<float>) { _exit(0); }),
     spoiled("killed", [](std::span<float>) { std::raise(SIGKILL); }),
     spoiled("out-of-memory", [](std::span<float>) { allocate_pageable(std::size_t{1} << 60); }),
     spoiled("throws", [](std::span<float>) { throw std::runtime_error("gave up"); }),
     spoiled("chatty",
             [](std::span<float>) { [[maybe_unused]] static const int once = std::puts("not JSON"); }),
     spoiled("cpu", leave_alone), spoiled("hang", [](std::span<float>) { pause(); })}));

const Registration broken_gpu(increment(
    "broken-gpu", {spoiled("reference", leave_alone), on_gpu("cuda-writes-nothing", [](auto, auto, auto) {}),
                   spoiled_on_gpu("cuda-one-wrong", 0.001F), spoiled_on_gpu("cuda-nan", std::nanf("")),
                   on_gpu("cuda-corrupts-context", [](auto, auto, auto stream) { write_to_null(stream); }),
                   on_gpu("cuda-out-of-memory", [](auto, auto, auto) { allocate_too_much(); }),
                   on_gpu("cuda-hang", [](auto values, auto, auto stream) { add_one(values, 20e6, stream); }),
                   on_gpu("cuda", [](auto... arguments) { add_one(arguments...); })}));

const Registration broken_reference(increment("broken-reference",
                                              {spoiled("reference", crash), spoiled("cpu", leave_alone)}));

const Registration timed(increment(
    "timed", {spoiled("reference", leave_alone), spoiled("cpu", leave_alone),
              on_gpu("cuda", [](auto... arguments) { add_one(arguments...); }),
              on_gpu("cuda-waits", [](auto... arguments) { add_one_and_wait(arguments...); }),
              on_gpu("cuda-allocates", [](auto... arguments) { add_one_with_allocation(arguments...); }),
              on_gpu("cuda-own-stream",
                     [](auto values, auto time, auto) { add_one_on_own_stream(values, time, false); }),
              on_gpu("cuda-own-stream-waits",
                     [](auto values, auto time, auto stream) {
                       add_one_on_own_stream(values.first(1), time, true);
                       add_one(values.subspan(1), 0, stream);
                     }),
              // Two kernels and a host stage, each of the whole duration.
              gpu_variant<Increment>("cuda-roundtrip", [](const auto& problem, auto& context) {
                add_one(context[problem.values], problem.microseconds, context.stream());
                step_on_host(problem, context, -1);
                add_one(context[problem.values], problem.microseconds, context.stream());
              })}));

}  // namespace
}  // namespace warpmark::faulty
