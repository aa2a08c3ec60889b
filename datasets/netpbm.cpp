// PBM, PGM and PPM, in text (P1 to P3) or binary (P4 to P6).
#include <algorithm>
#include <charconv>
#include <limits>
#include <utility>

#include "datasets/image.hpp"
#include "datasets/text_table.hpp"
#include "kernels/runtime/portability.hpp"

namespace warpmark::datasets {
namespace {

constexpr unsigned kWhite = 255;

class NetpbmReader {
 public:
  NetpbmReader(const std::filesystem::path& path, Reading reading)
      : path_(path), file_(path), rest_(file_.text()), is_raw_(reading == Reading::raw) {}

  std::vector<Image> read_all() && {
    std::vector<Image> images{read_next()};
    for (skip_blanks(); is_raw_ && !rest_.empty(); skip_blanks()) {
      if (rest_[0] != 'P') fail("there are more pixels than the header declares");
      images.push_back(read_next());
    }
    return images;
  }

 private:
  Image read_next() {
    rest_.remove_prefix(rest_.find_first_of("Pp") + 1);
    const unsigned format = number("the format", 6, 1);
    const bool is_text = format <= 3;
    image_.is_bitmap = format % 3 == 1;
    image_.channels = format % 3 == 0 ? 3 : 1;
    image_.width = static_cast<int>(number("the width", std::numeric_limits<int>::max()));
    image_.height = static_cast<int>(number("the height", std::numeric_limits<int>::max()));
    white_ = image_.is_bitmap ? 1
             : is_raw_        ? number("the value of white", std::numeric_limits<std::uint16_t>::max())
                              : number("the value of white (only 8-bit images are read)", kWhite);
    image_.sample_bytes = white_ > kWhite ? 2 : 1;
    if (image_.area() == 0 || white_ == 0) fail("the width, the height and the value of white must not be 0");

    if (!is_text) rest_.remove_prefix(std::min<std::size_t>(1, rest_.size()));
    // A sample of text takes at least a byte. The cap keeps an absurd size from wrapping round.
    const std::size_t samples = std::min(image_.area() * image_.channels, std::size_t{1} << 62);
    const std::size_t needed =
        format == 4 ? packed_row_bytes() * image_.height : samples * (is_text ? 1 : image_.sample_bytes);
    if (rest_.size() < needed) {
      fail(fmt::format("the file is truncated: {} x {} pixels need {} bytes, and {} are left", image_.width,
                       image_.height, needed, rest_.size()));
    }
    if (is_text) {
      read_text();
    } else {
      const std::span bytes(reinterpret_cast<const std::uint8_t*>(rest_.data()), needed);
      image_.is_bitmap ? read_bits(bytes) : read_bytes(bytes);
      rest_.remove_prefix(needed);
    }
    return std::exchange(image_, {});
  }

  [[nodiscard]] std::size_t packed_row_bytes() const { return divide_up<std::size_t>(image_.width, 8); }

  [[nodiscard]] std::uint8_t shade(unsigned value) const {
    if (image_.is_bitmap) return (1 - value) * kWhite;
    return white_ == kWhite || is_raw_ ? value : (value * kWhite + white_ / 2) / white_;
  }

  std::span<std::uint16_t> allocate_words() {
    return elements_of<std::uint16_t>(std::as_writable_bytes(image_.allocate()));
  }

  void read_text() {
    // A bitmap's digits need no blanks between them.
    const std::size_t digits = image_.is_bitmap ? 1 : std::string_view::npos;
    if (image_.sample_bytes == 2) {
      for (std::uint16_t& pixel : allocate_words()) pixel = number("a pixel", white_);
    } else {
      for (std::uint8_t& pixel : image_.allocate()) pixel = shade(number("a pixel", white_, digits));
    }
    skip_blanks();
    if (!rest_.empty() && rest_[0] != 'P') fail("there are more pixels than the header declares");
  }

  void read_bits(std::span<const std::uint8_t> bytes) {
    auto pixel = image_.allocate().begin();
    for (std::size_t row = 0; row < bytes.size(); row += packed_row_bytes()) {
      for (int x = 0; x < image_.width; ++x) *pixel++ = shade(bytes[row + x / 8] >> (7 - x % 8) & 1U);
    }
  }

  void read_bytes(std::span<const std::uint8_t> bytes) {
    // A process can hold only so many mappings, so small files are copied.
    constexpr std::size_t kLeastKeptMapped = std::size_t{1} << 20;
    if (image_.sample_bytes == 2) {
      const std::span<std::uint16_t> words = allocate_words();
      for (std::size_t i = 0; i < words.size(); ++i) words[i] = bytes[2 * i] << 8 | bytes[2 * i + 1];
      require_within_white(std::ranges::max(words));
    } else if (white_ == kWhite && bytes.size() >= kLeastKeptMapped) {
      image_.pixels = bytes;
      image_.owner = std::make_shared<MappedFile>(file_);
    } else if (white_ == kWhite) {
      std::ranges::copy(bytes, image_.allocate().begin());
    } else {
      require_within_white(std::ranges::max(bytes));
      std::ranges::transform(bytes, image_.allocate().begin(),
                             [this](unsigned value) { return shade(value); });
    }
  }

  void require_within_white(unsigned brightest) const {
    if (brightest > white_) fail(fmt::format("a pixel is above {}, the value of white", white_));
  }

  void skip_blanks() {
    while (!rest_.empty() && (rest_[0] == ' ' || rest_[0] == '#' || (rest_[0] >= '\t' && rest_[0] <= '\r'))) {
      rest_.remove_prefix(rest_[0] == '#' ? std::min(rest_.size(), rest_.find_first_of("\r\n")) : 1);
    }
  }

  unsigned number(const char* what, unsigned most, std::size_t most_digits = std::string_view::npos) {
    skip_blanks();
    const std::string_view text = rest_.substr(0, most_digits);
    unsigned value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || value > most) reject_number(what, most);
    rest_.remove_prefix(end - text.begin());
    return value;
  }

  [[noreturn]] void reject_number(const char* what, unsigned most) const {
    if (rest_.empty()) fail(fmt::format("the file is truncated: it ends where {} should be", what));
    fail(fmt::format("{} should be a whole number up to {}, not {}", what, most,
                     excerpt(rest_.substr(0, rest_.find_first_of(" \r\n")))));
  }

  [[noreturn]] void fail(std::string_view message) const {
    throw InputError("{}: byte {}: {}", path_.string(), rest_.data() - file_.text().data(), message);
  }

  std::filesystem::path path_;
  MappedFile file_;
  std::string_view rest_;
  bool is_raw_;
  Image image_;
  unsigned white_ = 1;
};

}  // namespace

std::vector<Image> read_netpbm(const std::filesystem::path& path, Reading reading) {
  return NetpbmReader(path, reading).read_all();
}

}  // namespace warpmark::datasets
