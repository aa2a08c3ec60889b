#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace warpmark {

/// How a GPU variant's data gets to the card and back.
enum class Transfer : std::uint8_t { pageable, pinned, zero_copy, managed, overlapped, system };

inline constexpr std::array<std::string_view, 6> kTransferNames{"pageable", "pinned",     "zero-copy",
                                                                "managed",  "overlapped", "system"};

constexpr std::string_view name_of(Transfer transfer) {
  return kTransferNames[static_cast<std::size_t>(transfer)];
}

}  // namespace warpmark
