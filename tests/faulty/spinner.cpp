// Google Benchmark cases that sleep for a known time and report it with a little noise, so that no load on
// the machine can change a test's verdict. `SLOWER` scales one of them; 0 makes it report an error.
#include <benchmark/benchmark.h>

#include <chrono>
#include <cstdlib>
#include <random>
#include <string>
#include <thread>

namespace {

void sleep_and_report(benchmark::State& state, double factor) {
  if (factor == 0) state.SkipWithError("planted failure");
  std::random_device random;
  const std::chrono::duration<double> time(500e-6 * factor * std::normal_distribution(1.0, 0.01)(random));
  for ([[maybe_unused]] const auto iteration : state) {
    std::this_thread::sleep_for(time);
    state.SetIterationTime(time.count());
  }
}

}  // namespace

int main(int count, char** words) {
  benchmark::Initialize(&count, words);
  const char* const factor = std::getenv("SLOWER");
  benchmark::RegisterBenchmark("wait/steady", sleep_and_report, 1.0)->Iterations(2)->UseManualTime();
  benchmark::RegisterBenchmark("wait/(slow)", sleep_and_report, factor != nullptr ? std::stod(factor) : 1.0)
      ->Iterations(2)
      ->UseManualTime();
  benchmark::RunSpecifiedBenchmarks();
}
