// Finds what a launcher has compiled by its name.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>

namespace warpmark {

/// Each static object adds one entry to the table of its type. `Owner` keeps the launchers' tables apart.
template <class Owner, class Function>
class Entry {
 public:
  Entry(std::string_view name, Function* function) { table().emplace(name, function); }

  static Function& named(std::string_view name) {
    const auto found = table().find(name);
    if (found == table().end()) throw std::logic_error(std::string(name) + " was not built for this model");
    return *found->second;
  }

 private:
  static std::unordered_map<std::string_view, Function*>& table() {
    static std::unordered_map<std::string_view, Function*> entries;
    return entries;
  }
};

}  // namespace warpmark
