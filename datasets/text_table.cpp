#include "datasets/text_table.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>

namespace warpmark::datasets {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

template <class Number>
std::optional<Number> parse_whole(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

/// Whether a comma could as well group thousands, as in 1,234 but not in 0,234 or 1,23.
bool could_group_thousands(std::string_view number, std::size_t comma) {
  return comma >= 1 && comma <= 3 && number[0] != '0' && number.size() == comma + 4 &&
         std::ranges::all_of(number.substr(comma + 1), is_digit);
}

}  // namespace

std::optional<double> parse_real(std::string_view text) { return parse_whole<double>(text); }

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 40;
  return fmt::format("{:?}{}", text.substr(0, kLongest), text.size() > kLongest ? "..." : "");
}

TextTable::TextTable(const std::filesystem::path& path) : path_(path), file_(path), rest_(file_.text()) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  constexpr std::size_t kSniffedBytes = 4096;
  if (rest_.substr(0, kSniffedBytes).find('\0') != std::string_view::npos) {
    throw InputError("{}: not UTF-8 or ASCII text; decompress it or save it as UTF-8", path.string());
  }
  if (rest_.starts_with(kByteOrderMark)) rest_.remove_prefix(kByteOrderMark.size());
}

bool TextTable::next_row() {
  while (!rest_.empty()) {
    const auto* const end =
        std::ranges::find_if(rest_, [](char letter) { return letter == '\n' || letter == '\r'; });
    line_ = {rest_.begin(), end};
    rest_.remove_prefix(line_.size());
    rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest_.size()));
    ++line_number_;
    split();
    if (!fields_.empty()) return true;
  }
  return false;
}

void TextTable::split() {
  // Far more than any table here has; it bounds the memory that one endless line can take.
  constexpr std::size_t kMostFields = 1024;
  fields_.clear();
  // Commas separate unless another separator comes first; then they are decimal marks.
  bool commas_separate = true;
  for (std::size_t at = 0; at < line_.size() && fields_.size() < kMostFields;) {
    const auto separates = [&](char letter) {
      return is_blank(letter) || letter == ';' || letter == '|' || (letter == ',' && commas_separate);
    };
    if (separates(line_[at])) {
      ++at;
      continue;
    }
    const bool quoted = line_[at] == '"';
    const std::size_t first = at + (quoted ? 1 : 0);
    for (at = first; at < line_.size() && (quoted ? line_[at] != '"' : !separates(line_[at]));) ++at;
    if (at > first) fields_.push_back(line_.substr(first, at - first));
    if (quoted) ++at;
    if (fields_.size() == 1) {
      const std::size_t next = line_.find_first_not_of(' ', at);
      commas_separate = next == std::string_view::npos || line_[next] == ',';
    }
  }
}

std::int64_t TextTable::integer(std::size_t field, std::string_view what) const {
  std::string_view text = fields_[field];
  // Data frames write whole numbers as 7.0.
  if (text.ends_with(".0")) text.remove_suffix(2);
  const std::optional<std::int64_t> value = parse_whole<std::int64_t>(text);
  if (!value) fail("{} should be a whole number, not {}", what, excerpt(fields_[field]));
  return *value;
}

double TextTable::real(std::size_t field, std::string_view what) {
  const std::string_view text = fields_[field];
  std::optional<double> value = parse_real(text);
  if (const std::size_t comma = value ? std::string_view::npos : text.find(',');
      comma != std::string_view::npos) {
    std::string pointed(text);
    pointed[comma] = '.';
    value = parse_real(pointed);
    if (!could_group_thousands(text, comma)) {
      has_decimal_commas_ = true;
    } else if (ambiguous_line_ == 0) {
      ambiguous_line_ = line_number_;
      ambiguous_number_ = text;
    }
  }
  if (!value || !std::isfinite(*value)) fail("{} should be a finite number, not {}", what, excerpt(text));
  return *value;
}

void TextTable::check_commas() const {
  if (ambiguous_line_ == 0 || has_decimal_commas_) return;
  fail_at(ambiguous_line_, fmt::format("the comma in {} could mark decimals or thousands; write a decimal "
                                       "point, or leave out the thousands separators",
                                       excerpt(ambiguous_number_)));
}

void TextTable::fail_at(std::size_t line, std::string_view message) const {
  throw InputError("{}: line {}: {}", path_.string(), line, message);
}

}  // namespace warpmark::datasets
