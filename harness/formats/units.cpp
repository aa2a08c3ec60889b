#include "harness/formats/units.hpp"

#include <fmt/format.h>

#include <cmath>
#include <initializer_list>
#include <string_view>

namespace warpmark {
namespace {

std::string format_digits(double value) {
  const double size = std::abs(value);
  if (size < 0.09995) return fmt::format("{:.2g}", value);
  return fmt::format("{:.{}f}", value, size < 0.9995 ? 3 : size < 9.995 ? 2 : size < 99.95 ? 1 : 0);
}

/// `value` is in the first of `units`, each of which is a thousand times the one before.
std::string scaled(double value, std::initializer_list<std::string_view> units) {
  const auto* unit = units.begin();
  for (; std::abs(value) >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return format_digits(value) + std::string(*unit);
}

}  // namespace

std::string format_seconds(double seconds) {
  return seconds == 0 ? "0" : scaled(seconds * 1e9, {" ns", " µs", " ms", " s"});
}

std::string format_bytes(double bytes) {
  if (bytes < 1000) return fmt::format("{:.0f} B", bytes);
  return scaled(bytes / 1000, {" kB", " MB", " GB", " TB", " PB", " EB"});
}

std::string format_joules(double joules) { return scaled(joules * 1e6, {" µJ", " mJ", " J", " kJ"}); }

std::string format_count(double count) { return scaled(count, {"", "k", "M", "G", "T"}); }

}  // namespace warpmark
