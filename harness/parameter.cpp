#include "harness/parameter.hpp"

#include <fmt/ranges.h>

#include <charconv>
#include <filesystem>

#include "harness/names.hpp"
#include "kernels/runtime/errors.hpp"

namespace warpmark {
namespace {

/// Accepts 65536, 2^16 and 1e6.
std::optional<std::int64_t> parse_integer(std::string_view text) {
  const char* const end = text.data() + text.size();
  std::int64_t value = 0;
  const auto [mark, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc()) return std::nullopt;
  if (mark == end) return value;

  std::uint8_t exponent = 0;
  const auto [rest, exponent_error] = std::from_chars(mark + 1, end, exponent);
  if (exponent_error != std::errc() || rest != end || (*mark != '^' && *mark != 'e')) return std::nullopt;
  const std::int64_t base = *mark == '^' ? std::exchange(value, 1) : 10;
  for (; exponent > 0; --exponent) {
    if (__builtin_mul_overflow(value, base, &value)) return std::nullopt;
  }
  return value;
}

double parse_real(const Parameter& parameter, std::string_view text) {
  const auto [low, high] = parameter.range;
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size() && value >= low && value <= high) return value;
  throw InputError("{} must be a number from {} to {}, not '{}'", parameter.name, low, high, text);
}

Json parse_file(const Parameter& parameter, std::string_view text) {
  const Names words = names_of(parameter.choices, plain_text);
  if (const auto position = find_name(text, words)) return parameter.choices[*position];
  if (std::error_code absent; words.empty() || std::filesystem::exists(text, absent)) return text;
  throw InputError("{} must be {} or a file, and there is no file '{}'", parameter.name,
                   fmt::join(words, ", "), text);
}

}  // namespace

bool Parameter::is_path(const Json& value) const {
  return takes == Takes::file && std::ranges::count(choices, value) == 0;
}

Json Parameter::parse(std::string_view text) const {
  if (takes == Takes::text) return text;
  if (takes == Takes::real) return parse_real(*this, text);
  if (takes == Takes::file) return parse_file(*this, text);
  if (!choices.empty())
    return choices[index_by_name(text, names_of(choices, plain_text), "value of " + name)];
  const std::optional<std::int64_t> value = parse_integer(text);
  if (!value)
    throw InputError("{} must be a 64-bit whole number such as 4096, 2^12 or 4e3, not '{}'", name, text);
  if (*value < least || *value > most)
    throw InputError("{} must be from {} to {}, not {}", name, least, most, text);
  return *value;
}

}  // namespace warpmark
