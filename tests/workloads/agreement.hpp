// Compares a workload's variants with its reference, through the harness's own executors and check.
#pragma once

#include <cstdint>

#include "harness/measure/machine.hpp"
#include "harness/names.hpp"
#include "harness/workload.hpp"
#include "kernels/runtime/executor.hpp"
#include "tests/support/support.hpp"

namespace warpmark::test {

/// A problem with its input and the expected output.
class Instance {
 public:
  Instance(std::string_view workload, const Names& settings, std::optional<std::filesystem::path> input = {});

  /// What is wrong with the results of `body`; empty if nothing is.
  [[nodiscard]] std::string fault_of(const Body& body, Executor& executor) const;
  [[nodiscard]] std::string fault_on_host(const Body& body) const;
  [[nodiscard]] Body variant(std::string_view name) const;
  [[nodiscard]] Json result() const { return problem->result(expected); }

  const Workload& workload;
  std::string name;
  std::unique_ptr<Problem> problem;
  HostArrays given;
  HostArrays expected;
};

enum class Side : std::uint8_t { cpu, gpu };

/// Each test runs once for the CPU, on every SIMD target and several thread counts, and once for the GPU,
/// under every transfer.
class Agreement : public testing::TestWithParam<Side> {
 protected:
  void SetUp() override;
  static void expect_agreement(const Instance& instance);
};

const Gpu& test_gpu();

}  // namespace warpmark::test
