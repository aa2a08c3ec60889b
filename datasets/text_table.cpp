#include "datasets/text_table.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cctype>
#include <charconv>
#include <cmath>
#include <exception>

namespace warpmark::datasets {
namespace {

constexpr std::uint8_t kBlank = 1;
constexpr std::uint8_t kComma = 2;
constexpr std::uint8_t kOtherSeparator = 4;

constexpr auto kLetterKinds = [] {
  std::array<std::uint8_t, 256> kinds{};
  kinds[' '] = kinds['\t'] = kBlank;
  kinds[','] = kComma;
  kinds[';'] = kinds['|'] = kOtherSeparator;
  return kinds;
}();

bool is_any(std::uint8_t kinds, char letter) {
  return (kLetterKinds[static_cast<unsigned char>(letter)] & kinds) != 0;
}
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::size_t line_length(std::string_view text) {
  // The search for a line feed is bounded, since a file may have none.
  constexpr std::size_t kWindow = 256;
  for (std::size_t at = 0; at < text.size(); at += kWindow) {
    const std::string_view window = text.substr(at, kWindow);
    const std::size_t feed = window.find('\n');
    const std::size_t end = std::min(feed, window.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) return at + end;
  }
  return text.size();
}

std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  for (std::size_t end = line_length(text); end < text.size(); end = line_length(text), ++count) {
    text.remove_prefix(end + (text.substr(end, 2) == "\r\n" ? 2 : 1));
  }
  return count;
}

template <class Number>
bool parse_whole(std::string_view text, Number& value) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size();
}

/// Most numbers in most files are a few plain digits, which this reads several times sooner.
bool parse_digits(std::string_view text, std::int64_t& value) {
  constexpr std::size_t kAlwaysExact = 15;
  if (text.empty() || text.size() > kAlwaysExact) return false;
  value = 0;
  for (const char letter : text) {
    if (!is_digit(letter)) return false;
    value = 10 * value + (letter - '0');
  }
  return true;
}

/// Whether `mark` could as well group thousands, as in 1,234 but not in 0,234 or 1,23.
bool could_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-')) number.remove_prefix(1);
  return number.size() >= 5 && number.size() <= 7 && number[number.size() - 4] == mark && number[0] != '0' &&
         std::ranges::all_of(number.substr(number.size() - 3), is_digit);
}

}  // namespace

std::optional<double> parse_real(std::string_view text) {
  std::string pointed(text);
  std::ranges::replace(pointed, ',', '.');
  double value = 0;
  return parse_whole(pointed, value) ? std::optional(value) : std::nullopt;
}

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
  line_ = rest_.substr(0, 0);
}

bool TextTable::next_row() {
  while (!rest_.empty()) {
    line_ = rest_.substr(0, line_length(rest_));
    rest_.remove_prefix(std::min(rest_.size(), line_.size() + 1));
    fields_.clear();
    separator_ == 0 || separator_ == ' ' ? split_at_any_separator() : split_at_one_separator();
    if (!fields_.empty()) return true;
  }
  return false;
}

void TextTable::split_at_any_separator() {
  std::uint8_t separators = separator_ == ' ' ? kBlank : kBlank | kComma | kOtherSeparator;
  const char* const end = line_.end();
  for (const char* at = line_.begin(); at < end && fields_.size() < kMostFields;) {
    if (is_any(separators, *at)) {
      ++at;
      continue;
    }
    const bool quoted = *at == '"';
    const char* const first = quoted ? ++at : at;
    while (at < end && (quoted ? *at != '"' : !is_any(separators, *at))) ++at;
    if (at > first || separator_ != 0) fields_.emplace_back(first, at - first);
    if (quoted && at < end) ++at;
    if (fields_.size() == 1) {
      // Commas separate unless another separator comes first; then they are decimal marks.
      while (at < end && *at == ' ') ++at;
      if (at < end && *at != ',') separators &= ~kComma;
    }
  }
}

void TextTable::split_at_one_separator() {
  const auto is_padding = [this](char letter) { return is_any(kBlank, letter) && letter != separator_; };
  for (std::size_t at = 0; at <= line_.size() && fields_.size() < kMostFields;) {
    while (at < line_.size() && is_padding(line_[at])) ++at;
    std::size_t unquoted = at;
    while (unquoted < line_.size() && line_[unquoted] == '"') {
      unquoted = std::min(line_.size() - 1, line_.find('"', unquoted + 1)) + 1;
    }
    const std::size_t end = std::min(line_.size(), line_.find(separator_, unquoted));
    std::string_view field = line_.substr(at, end - at);
    while (!field.empty() && is_padding(field.back())) field.remove_suffix(1);
    if (field.size() >= 2 && field.front() == '"' && field.back() == '"')
      field = field.substr(1, field.size() - 2);
    fields_.push_back(field);
    at = end + 1;
  }
  while (!fields_.empty() && fields_.back().empty()) fields_.pop_back();
}

std::size_t TextTable::estimate_lines_left() const {
  constexpr std::size_t kWindow = 4096;
  const std::size_t step = std::max(kWindow, rest_.size() / 64);
  std::size_t count = 0;
  for (std::size_t at = 0; at < rest_.size(); at += step)
    count += count_line_ends(rest_.substr(at, kWindow)) + 1;
  return count * step / kWindow * 9 / 8 + 1;
}

void TextTable::read_pieces(const std::function<std::function<void()>(TextTable&)>& read_piece) {
  constexpr std::size_t kPieceBytes = std::size_t{256} << 10;
  std::vector<std::string_view> pieces;
  for (std::string_view text(line_.begin(), rest_.end()); !text.empty();
       text.remove_prefix(pieces.back().size())) {
    const std::size_t least = std::min(kPieceBytes, text.size());
    pieces.push_back(text.substr(0, least + line_length(text.substr(least))));
  }
  const TextTable start = *this;
  std::exception_ptr first_error;
  std::atomic<bool> failed = false;
#pragma omp parallel for ordered schedule(dynamic) if (pieces.size() > 1)
  for (const std::string_view text : pieces) {
    if (failed) continue;
    TextTable piece = start;
    piece.rest_ = text;
    std::function<void()> merge;
    try {
      merge = read_piece(piece);
    } catch (...) {
      merge = [error = std::current_exception()] { std::rethrow_exception(error); };
    }
    file_.release(text);
#pragma omp ordered
    try {
      if (!failed) merge();
      marks_.add(piece.marks_);
      if (!piece.fields_.empty()) line_ = piece.line_;
    } catch (...) {
      first_error = std::current_exception();
      failed = true;
    }
  }
  if (first_error) std::rethrow_exception(first_error);
  rest_.remove_prefix(rest_.size());
}

std::int64_t TextTable::integer(std::size_t field, std::string_view what) const {
  std::string_view text = fields_[field];
  std::int64_t value = 0;
  if (parse_digits(text, value)) return value;
  // Data frames write whole numbers as 7.0.
  if (text.ends_with(".0")) text.remove_suffix(2);
  if (!parse_whole(text, value)) fail("{} should be a whole number, not {}", what, excerpt(fields_[field]));
  return value;
}

double TextTable::real(std::size_t field, std::string_view what) {
  const std::string_view text = fields_[field];
  if (std::int64_t whole = 0; parse_digits(text, whole)) return static_cast<double>(whole);
  double value = 0;
  if (!parse_whole(text, value) || !std::isfinite(value)) return unusual_real(text, what);
  if (marks_.doubtful_point.empty() && could_group_thousands(text, '.')) marks_.doubtful_point = text;
  return value;
}

double TextTable::unusual_real(std::string_view text, std::string_view what) {
  if (text.empty()) fail("{} is empty", what);
  const std::optional<double> value = parse_real(text);
  if (!value || !std::isfinite(*value)) fail("{} should be a finite number, not {}", what, excerpt(text));
  if (!could_group_thousands(text, ',')) {
    marks_.has_decimal_commas = true;
  } else if (marks_.doubtful_comma.empty()) {
    marks_.doubtful_comma = text;
  }
  return *value;
}

void TextTable::Marks::add(const Marks& later) {
  if (doubtful_comma.empty()) doubtful_comma = later.doubtful_comma;
  if (doubtful_point.empty()) doubtful_point = later.doubtful_point;
  has_decimal_commas = has_decimal_commas || later.has_decimal_commas;
}

void TextTable::check_decimal_marks() const {
  const std::string_view doubtful = marks_.has_decimal_commas ? marks_.doubtful_point : marks_.doubtful_comma;
  if (doubtful.empty()) return;
  fail_at(doubtful,
          fmt::format("the {} in {} could mark decimals or thousands; write decimal points throughout, "
                      "and leave out the thousands separators",
                      marks_.has_decimal_commas ? "point" : "comma", excerpt(doubtful)));
}

void TextTable::fail_at(std::string_view place, std::string_view message) const {
  throw InputError("{}: line {}: {}", path_.string(),
                   count_line_ends({file_.text().begin(), place.begin()}) + 1, message);
}

}  // namespace warpmark::datasets
