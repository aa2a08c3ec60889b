#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace warpmark {

/// The verdict on a case's speed. Of a case's two figures, the earlier outcome in this list speaks for it.
enum class Outcome : std::uint8_t { broken, missing, slower, faster, inconclusive, is_new, same };

inline constexpr std::array<std::string_view, 7> kOutcomeNames{"broken",       "missing", "slower", "faster",
                                                               "inconclusive", "new",     "same"};

inline std::string_view name_of(Outcome outcome) { return kOutcomeNames[static_cast<std::size_t>(outcome)]; }

}  // namespace warpmark
