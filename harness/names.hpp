// Looking things up by the names that users type.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace warpmark {

using Names = std::vector<std::string>;

/// Ignores letter case.
std::optional<std::size_t> find_name(std::string_view wanted, const Names& names);

/// The same, but throws an `InputError` that suggests the nearest name; `kind` says what was sought.
std::size_t index_by_name(std::string_view wanted, const Names& names, std::string_view kind);

[[noreturn]] void reject_name(std::string_view wanted, const Names& names, std::string_view kind);

/// The names of a range's items, each once.
template <class Projection = std::identity>
Names names_of(const auto& items, Projection name = {}) {
  Names names;
  for (const auto& item : items) {
    std::string text(std::invoke(name, item));
    if (std::ranges::find(names, text) == names.end()) names.push_back(std::move(text));
  }
  return names;
}

}  // namespace warpmark
