// Reduces an array of gangs x workers x lanes over one, two or all three of its axes. The results keep the
// other axes, in order. Logical results are 0 or 1 of the same type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "kernels/runtime/loops.hpp"
#include "kernels/runtime/portability.hpp"

namespace warpmark::reduction {

enum class Operation : std::uint8_t { sum, product, min, max, logical_and, logical_or };
enum class Type : std::uint8_t { int32, float32, float64 };
/// A bit for each loop that is reduced.
enum class Level : std::uint8_t {
  gang = 4,
  worker = 2,
  vector = 1,
  gang_worker = 6,
  worker_vector = 3,
  gang_vector = 5,
  all = 7,
};

/// Keeps every count within an `int`.
inline constexpr std::size_t kMostElements = std::numeric_limits<int>::max();

/// Reduces the middle axis of an array of `outer` x `length` x `inner`.
struct Fold {
  std::size_t outer = 1;
  std::size_t length = 1;
  std::size_t inner = 1;

  [[nodiscard]] std::size_t results() const { return outer * inner; }
};

struct Nest {
  Operation operation = Operation::sum;
  Type type = Type::float32;
  Level level = Level::all;
  std::size_t gangs = 1;
  std::size_t workers = 1;
  std::size_t lanes = 1;

  [[nodiscard]] bool reduces(Level loop) const {
    return (static_cast<int>(level) & static_cast<int>(loop)) != 0;
  }
  [[nodiscard]] bool is_logical() const { return operation >= Operation::logical_and; }
  [[nodiscard]] std::size_t element_bytes() const { return type == Type::float64 ? 8 : 4; }
  [[nodiscard]] std::size_t elements() const { return gangs * workers * lanes; }
  /// The elements that make one result.
  [[nodiscard]] std::size_t length() const {
    return (reduces(Level::gang) ? gangs : 1) * (reduces(Level::worker) ? workers : 1) *
           (reduces(Level::vector) ? lanes : 1);
  }
  [[nodiscard]] std::size_t results() const { return elements() / length(); }

  /// An element's result, and its place among that result's elements.
  [[nodiscard]] std::pair<std::size_t, std::size_t> place_of(std::size_t gang, std::size_t worker,
                                                             std::size_t lane) const {
    std::pair<std::size_t, std::size_t> place;
    const auto descend = [&](Level loop, std::size_t extent, std::size_t index) {
      std::size_t& number = reduces(loop) ? place.second : place.first;
      number = number * extent + index;
    };
    descend(Level::gang, gangs, gang);
    descend(Level::worker, workers, worker);
    descend(Level::vector, lanes, lane);
    return place;
  }

  /// Neighbouring axes make one fold, so only `gang_vector` takes two.
  [[nodiscard]] std::vector<Fold> folds() const {
    if (level == Level::gang_vector) return {{gangs * workers, lanes, 1}, {1, gangs, workers}};
    const std::size_t inner = reduces(Level::vector) ? 1 : reduces(Level::worker) ? lanes : workers * lanes;
    return {{results() / inner, length(), inner}};
  }
};

struct Job : Nest {
  const void* values = nullptr;
  void* totals = nullptr;
  void* scratch = nullptr;
};

template <Operation kOperation, class T>
struct Reducer {
  using Value = T;

  WARPMARK_SHARED static constexpr Value identity() {
    using Limits = std::numeric_limits<Value>;
    if (kOperation == Operation::min) return Limits::has_infinity ? Limits::infinity() : Limits::max();
    if (kOperation == Operation::max) return Limits::has_infinity ? -Limits::infinity() : Limits::min();
    return kOperation == Operation::product || kOperation == Operation::logical_and ? 1 : 0;
  }

  WARPMARK_SHARED Value operator()(Value a, Value b) const {
    if constexpr (kOperation == Operation::sum) return a + b;
    if constexpr (kOperation == Operation::product) return a * b;
    if constexpr (kOperation == Operation::min) return b < a ? b : a;
    if constexpr (kOperation == Operation::max) return b > a ? b : a;
    if constexpr (kOperation == Operation::logical_and) return b != 0 && a != 0 ? 1 : 0;
    if constexpr (kOperation == Operation::logical_or) return b != 0 || a != 0 ? 1 : 0;
  }
};

/// Calls `use` with a value of the type.
void with_type(Type type, auto&& use) {
  if (type == Type::int32) use(std::int32_t{});
  if (type == Type::float32) use(float{});
  if (type == Type::float64) use(double{});
}

/// Calls `use` with the nest's `Reducer`.
void with_reducer(const Nest& nest, auto&& use) {
  with_type(nest.type, [&]<class T>(T) {
    switch (nest.operation) {
      case Operation::sum:
        return use(Reducer<Operation::sum, T>{});
      case Operation::product:
        return use(Reducer<Operation::product, T>{});
      case Operation::min:
        return use(Reducer<Operation::min, T>{});
      case Operation::max:
        return use(Reducer<Operation::max, T>{});
      case Operation::logical_and:
        return use(Reducer<Operation::logical_and, T>{});
      case Operation::logical_or:
        return use(Reducer<Operation::logical_or, T>{});
    }
  });
}

void reference(const Job& job);
void cpu(const Job& job);
void cuda(const Job& job, Stream stream);

/// The `storage` that these two need beside the job's scratch.
inline constexpr std::size_t kStorageBytes = std::size_t{2} << 20;
void cub(const Job& job, std::span<std::byte> storage, Stream stream);
void opencl(const Job& job, std::span<std::byte> storage, Loops& loops);

}  // namespace warpmark::reduction
