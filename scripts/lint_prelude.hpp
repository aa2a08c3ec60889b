// What most files include. `scripts/lint` precompiles it, which saves a third of clang-tidy's time.
#include <fmt/ranges.h>

#include <any>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>
#include <sstream>

inline std::string instantiate_common_templates(const std::string& text) {
  nlohmann::ordered_json value = nlohmann::ordered_json::parse(text);
  value["key"] = {{"key", 1.0}};
  return fmt::format("{}{}", value.dump(), value["key"].get<double>());
}
