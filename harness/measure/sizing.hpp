// Grows and shrinks a generated problem along one line of sizes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "harness/measure/requests.hpp"

namespace warpmark {

/// A size is the value of the first varied parameter. The others keep their proportion to it.
class SizeLine {
 public:
  /// With no `varied` names it takes those parameters that grow the most from `small` to `large`.
  SizeLine(const Workload& workload, Request usual, const Names& varied);

  [[nodiscard]] const Names& varied() const { return names_; }
  [[nodiscard]] std::int64_t usual() const { return parameters_.front().usual; }
  [[nodiscard]] Request request_at(std::int64_t size) const;
  /// Of the inputs and results; empty if the workload refuses the size.
  [[nodiscard]] std::optional<double> bytes_at(std::int64_t size) const;

  /// The nearest size with at least `factor` times the bytes, or with a factor below one at most that. Where
  /// the line ends sooner it is the last size, and after that empty.
  [[nodiscard]] std::optional<std::int64_t> step(std::int64_t from, double factor) const;

 private:
  struct Varied {
    const Parameter* parameter;
    std::int64_t usual;
  };

  const Workload& workload_;
  Request usual_;
  Names names_;
  std::vector<Varied> parameters_;
};

}  // namespace warpmark
