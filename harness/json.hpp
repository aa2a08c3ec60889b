#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace warpmark {

/// Keeps keys in the order in which they were added.
using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

/// The value at a path of keys, or null where the path ends early.
inline const Json& member(const Json& value, const char* key, auto... deeper) {
  static const Json absent;
  const auto found = value.find(key);
  const Json& child = found == value.end() ? absent : *found;
  if constexpr (sizeof...(deeper) == 0) {
    return child;
  } else {
    return member(child, deeper...);
  }
}

/// The string under a key; `fallback` if there is none.
inline std::string text_in(const Json& value, const char* key, std::string_view fallback = "") {
  const Json& text = member(value, key);
  return text.is_string() ? text.get<std::string>() : std::string(fallback);
}

/// File names and error messages need not be UTF-8, and must not make a record unwritable.
inline std::string to_text(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

inline std::string valid_utf8(std::string_view text) { return Json::parse(to_text(text)); }

/// A value as a person would type it: strings go without quotes.
inline std::string plain_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : value.dump();
}

}  // namespace warpmark

/// `NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE`, which before version 3.12 serves only the unordered type.
#define WARPMARK_JSON_FIELDS(Type, ...)                                                   \
  inline void to_json(::warpmark::Json& nlohmann_json_j, const Type& nlohmann_json_t) {   \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))              \
  }                                                                                       \
  inline void from_json(const ::warpmark::Json& nlohmann_json_j, Type& nlohmann_json_t) { \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__))            \
  }
