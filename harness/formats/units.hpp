// Figures for people: three significant digits and a unit.
#pragma once

#include <string>

namespace warpmark {

std::string format_seconds(double seconds);
/// Decimal units, as bandwidths use.
std::string format_bytes(double bytes);
std::string format_joules(double joules);
/// 1.23k, 45.6M.
std::string format_count(double count);

}  // namespace warpmark
