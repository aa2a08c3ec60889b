// Finds what a launcher has compiled by its name.
#pragma once

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace warpmark {

/// Each static object adds one entry to the table of its type. A module has tables of its own.
template <class Value>
class Entry {
 public:
  Entry(std::string_view name, Value value) { table().emplace(name, std::move(value)); }

  static const Value& named(std::string_view name) {
    const auto found = table().find(name);
    if (found == table().end()) throw std::logic_error(std::string(name) + " was not built for this model");
    return found->second;
  }

 private:
  static std::map<std::string, Value, std::less<>>& table() {
    static std::map<std::string, Value, std::less<>> entries;
    return entries;
  }
};

}  // namespace warpmark
