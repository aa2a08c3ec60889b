#include "harness/names.hpp"

#include <fmt/ranges.h>

#include <cctype>
#include <numeric>

#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

bool same_letter(unsigned char first, unsigned char second) {
  return std::tolower(first) == std::tolower(second);
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t i = 1; i <= to.size(); ++i) {
      const std::size_t replaced = diagonal + (same_letter(letter, to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(costs[i], std::min({replaced, costs[i] + 1, costs[i - 1] + 1}));
    }
  }
  return costs.back();
}

}  // namespace

std::optional<std::size_t> find_name(std::string_view wanted, const Names& names) {
  const auto found = std::ranges::find_if(
      names, [&](const std::string& name) { return std::ranges::equal(name, wanted, same_letter); });
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

std::size_t index_by_name(std::string_view wanted, const Names& names, std::string_view kind) {
  const std::optional<std::size_t> position = find_name(wanted, names);
  if (!position) reject_name(wanted, names, kind);
  return *position;
}

void reject_name(std::string_view wanted, const Names& names, std::string_view kind) {
  if (names.empty()) throw InputError("unknown {} '{}'; there are none", kind, wanted);
  // Dividing by length keeps a very short name from being nearest to everything.
  const auto unlikeness = [&](const std::string& name) {
    return static_cast<double>(edit_distance(wanted, name)) /
           static_cast<double>(wanted.size() + name.size());
  };
  throw InputError("unknown {} '{}'; did you mean '{}'? Valid: {}", kind, wanted,
                   *std::ranges::min_element(names, {}, unlikeness), fmt::join(names, ", "));
}

}  // namespace warpmark
