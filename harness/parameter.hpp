// What `--set` can change in a workload.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "harness/json.hpp"

namespace warpmark {

inline constexpr std::array<std::string_view, 3> kSizeNames{"small", "medium", "large"};

enum class Applies : std::uint8_t { always, to_generated, to_files };

enum class Takes : std::uint8_t {
  /// A whole number from `least` to `most`, or one of `choices` if there are any.
  integer,
  /// A number in `range`.
  real,
  text,
  /// One of `choices`, or else a path.
  file,
};

struct Parameter {
  std::string name;
  std::string help;
  /// Used where no size gives a value, and for a file unless `--size` is given. If it is null, the workload
  /// decides the value, and the parameter is left out of the request unless the user sets it.
  Json fallback{};
  /// Empty, or a value for each of `kSizeNames`.
  std::vector<Json> sizes{};
  std::int64_t least = 1;
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
  std::vector<Json> choices{};
  Applies applies = Applies::always;
  /// Whether suites run every choice.
  bool swept = false;
  Takes takes = Takes::integer;
  std::array<double, 2> range{};

  /// Throws an `InputError` that says what is allowed.
  [[nodiscard]] Json parse(std::string_view text) const;
  [[nodiscard]] bool is_path(const Json& value) const;
};

}  // namespace warpmark
