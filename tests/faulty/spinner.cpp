// Google Benchmark cases that wait for a known time. `SLOWER` scales one of them; 0 makes it report an error.
#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdlib>
#include <string>

namespace {

void spin(benchmark::State& state, double factor) {
  if (factor == 0) state.SkipWithError("planted failure");
  for ([[maybe_unused]] const auto iteration : state) {
    const auto start = std::chrono::steady_clock::now();
    while (std::chrono::steady_clock::now() - start < factor * std::chrono::microseconds(500)) {
    }
  }
}

}  // namespace

int main(int count, char** words) {
  benchmark::Initialize(&count, words);
  const char* const factor = std::getenv("SLOWER");
  benchmark::RegisterBenchmark("spin/steady", spin, 1.0)->Iterations(20);
  benchmark::RegisterBenchmark("spin/(slow)", spin, factor != nullptr ? std::stod(factor) : 1.0)
      ->Iterations(20);
  benchmark::RunSpecifiedBenchmarks();
}
