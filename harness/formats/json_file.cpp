#include "harness/formats/json_file.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "datasets/text_table.hpp"

namespace warpmark {
namespace {

std::size_t string_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

/// The length of a word such as `NaN`, `-nan` or `-Infinity` at the start of `text`, or 0.
std::size_t non_finite_length(std::string_view text) {
  const std::size_t sign = text[0] == '-' ? 1 : 0;
  const std::string word = datasets::lower_case(text.substr(sign, 8));
  return word == "infinity" ? sign + 8 : word.starts_with("inf") || word.starts_with("nan") ? sign + 3 : 0;
}

/// Keeps every line where it was.
std::string standardised(std::string_view text, const std::string& file) {
  // Copying and printing a value recurse, and looking up a key takes the others in turn.
  constexpr std::size_t kDeepest = 64;
  constexpr std::size_t kMostKeys = 10'000;
  std::string standard;
  standard.reserve(text.size());
  std::vector<std::vector<std::string_view>> keys;
  for (std::size_t length = 1; !text.empty(); text.remove_prefix(std::exchange(length, 1))) {
    const char first = text[0];
    if (first == '"') {
      length = string_length(text);
      const std::string_view word = text.substr(0, length);
      const std::size_t next = text.find_first_not_of(" \t\r\n", length);
      const bool is_key = !keys.empty() && next != std::string_view::npos && text[next] == ':';
      standard += is_key && std::ranges::count(keys.back(), word) > 0 ? "\"(repeated)\"" : word;
      if (is_key) keys.back().push_back(word);
    } else if (std::string_view("-nNiI").find(first) != std::string_view::npos &&
               non_finite_length(text) > 0) {
      length = non_finite_length(text);
      standard += "null";
    } else {
      if (first == '{' || first == '[') keys.emplace_back();
      if ((first == '}' || first == ']') && !keys.empty()) keys.pop_back();
      standard += first;
    }
    if (keys.size() > kDeepest || (!keys.empty() && keys.back().size() > kMostKeys)) {
      throw InputError("{}: line {}: nested more than {} deep, or with over {} keys in an object", file,
                       std::ranges::count(standard, '\n') + 1, kDeepest, kMostKeys);
    }
  }
  return standard;
}

}  // namespace

Json parse_json(std::string_view text, const std::string& file) {
  const std::string standard = standardised(text, file);
  try {
    return Json::parse(standard);
  } catch (const Json::exception& error) {
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    if (syntax != nullptr && syntax->byte > standard.size()) {
      throw InputError(
          "{}: line {}: the file is truncated: its JSON is not closed, as when its writer crashed", file,
          std::ranges::count(standard, '\n') + 1);
    }
    const std::string_view message = error.what();
    throw InputError("{}: not JSON: {:.200}", file, message.substr(message.find(' ') + 1));
  }
}

}  // namespace warpmark
