#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include "harness/json.hpp"

namespace warpmark {

inline constexpr std::size_t kTerminalColumns = 120;

/// A user's text on one line, as valid UTF-8 and without the characters that steer a terminal or spoil XML.
inline std::string printable(std::string_view text) {
  std::string safe = valid_utf8(text);
  std::ranges::replace_if(safe, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  for (const char* forbidden : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = safe.find(forbidden); at != std::string::npos; at = safe.find(forbidden, at))
      safe[at + 2] = '\xbd';
  }
  return safe;
}

/// Breaks text into lines that fit the terminal, at spaces where it can. Lines after the first are indented.
inline std::string wrap(std::string_view text, std::size_t indent = 4) {
  std::string lines;
  for (std::size_t room = kTerminalColumns; text.size() > room; room = kTerminalColumns - indent) {
    const std::size_t space = text.rfind(' ', room);
    const bool at_space = space != std::string_view::npos && space > room / 2;
    std::size_t end = at_space ? space : room;
    // Never inside a UTF-8 character.
    while (end > 1 && (static_cast<unsigned char>(text[end]) & 0xc0) == 0x80) --end;
    lines.append(text.substr(0, end)).append("\n").append(indent, ' ');
    text.remove_prefix(at_space ? end + 1 : end);
  }
  return lines.append(text).append("\n");
}

}  // namespace warpmark
