// Black-and-white pictures of characters: from users' files, or drawn with a pen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace warpmark::datasets {

enum class Ink : std::uint8_t { dark, light };

/// One or more pictures of the same size.
struct Glyphs {
  int width = 0;
  int height = 0;
  int count = 1;
  /// [count][height][width]: 1 for ink, 0 for background.
  std::vector<std::uint8_t> on{};
  /// The shade that the file had for ink.
  Ink ink = Ink::dark;

  [[nodiscard]] std::size_t pixels() const { return static_cast<std::size_t>(width) * height; }
  [[nodiscard]] std::span<const std::uint8_t> operator[](int index) const {
    return std::span(on).subspan(index * pixels(), pixels());
  }
};

/// Reads an image or a 2-D .npy of at most `most_pixels`, and splits it halfway between its darkest and
/// lightest pixel. Without `ink`, the shade of the border is the background.
Glyphs read_glyph(const std::filesystem::path& path, std::optional<Ink> ink, std::size_t most_pixels);

/// Reads pictures that are stacked top to bottom, or a 3-D .npy. `image` must be of their size times a whole
/// number.
Glyphs read_templates(const std::filesystem::path& path, const Glyphs& image, int most_count);

inline constexpr std::string_view kDrawnCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789#$%&*+<=>?@/";

/// Draws each of `kDrawnCharacters` in the place, at the size and with the pen of the character in `image`.
Glyphs draw_templates(const Glyphs& image);

}  // namespace warpmark::datasets
