// A stroke font, fitted to an image so that a pixel-by-pixel match can name a character of another font. The
// arithmetic is in integers, so the templates are the same on any machine.
#include <algorithm>
#include <array>

#include "datasets/glyphs.hpp"

namespace warpmark::datasets {
namespace {

/// For each of `kDrawnCharacters`, lines through points on a grid from 0 to 8: a digit for x, then one for y,
/// which grows downward. A space lifts the pen.
constexpr std::array<std::string_view, kDrawnCharacters.size()> kStrokes{
    "0813407388 1575",                                // A
    "0008688786756404 0050717364",                    // B
    "81603011030517386887",                           // C
    "000848778583714000",                             // D
    "80000888 0474",                                  // E
    "800008 0474",                                    // F
    "816030110305173868878454",                       // G
    "0008 8088 0484",                                 // H
    "0080 4048 0888",                                 // I
    "3080 6067482806",                                // J
    "0008 7024 0424 2488",                            // K
    "000888",                                         // L
    "0800458088",                                     // M
    "08008880",                                       // N
    "30110305173858778583715030",                     // O
    "0800607182837404",                               // P
    "30110304163757768483715030 5588",                // Q
    "0800607182736404 4488",                          // R
    "816030110213758677582807",                       // S
    "0080 4048",                                      // T
    "0006173858778680",                               // U
    "004880",                                         // V
    "0018447880",                                     // W
    "0088 8008",                                      // X
    "004480 4448",                                    // Y
    "00800888",                                       // Z
    "4021030527486785836140",                         // 0
    "024048 0888",                                    // 1
    "0120507182730888",                               // 2
    "01205071726434 64858677582807",                  // 3
    "68600686",                                       // 4
    "70000353748587682807",                           // 5
    "7030110306173858778674633405",                   // 6
    "008028",                                         // 7
    "3413121130507172735434 3415061738587786755434",  // 8
    "1858778582715030110214355583",                   // 9
    "4028 7058 1383 0575",                            // #
    "82612102137586672706 4048",                      // $
    "7018 10011333413010 55465778877555",             // %
    "88221130506152150617385885",                     // &
    "0484 1078 7018",                                 // *
    "4048 0484",                                      // +
    "800488",                                         // <
    "0080 0888",                                      // =
    "008408",                                         // >
    "01206081824445 4748",                            // ?
    "65624233456584826030110305173868",               // @
    "8008",                                           // /
};
constexpr int kGrid = 8;

using Point = std::array<std::int64_t, 2>;

/// Where the ink is, and how thick its strokes are, along x and y.
struct Fit {
  Point first;
  Point last;
  Point pen;
};

/// Visits the lengths of the runs of ink along an axis.
void for_each_run(const Glyphs& image, int axis, auto visit) {
  const std::array<std::size_t, 2> extent{static_cast<std::size_t>(image.width),
                                          static_cast<std::size_t>(image.height)};
  const std::array<std::size_t, 2> stride{1, extent[0]};
  for (std::size_t line = 0; line < extent[1 - axis]; ++line) {
    int length = 0;
    for (std::size_t i = 0; i <= extent[axis]; ++i) {
      const std::size_t at = line * stride[1 - axis] + i * stride[axis];
      if (i < extent[axis] && image.on[at] != 0) {
        ++length;
        continue;
      }
      for (int back = length; back > 0; --back) visit(at - back * stride[axis], length);
      length = 0;
    }
  }
}

/// A stroke's thickness is the shorter of the two runs of ink through a pixel. Crossings overstate it, so
/// the pen is a little below the median.
Point measure_pen(const Glyphs& image) {
  std::vector<int> across(image.pixels());
  for_each_run(image, 0, [&](std::size_t pixel, int length) { across[pixel] = length; });
  std::array<std::vector<int>, 2> thickness;
  for_each_run(image, 1, [&](std::size_t pixel, int down) {
    if (across[pixel] <= down) thickness[0].push_back(across[pixel]);
    if (down <= across[pixel]) thickness[1].push_back(down);
  });
  Point pen{1, 1};
  for (const int axis : {0, 1}) {
    std::vector<int>& lengths = thickness[thickness[axis].empty() ? 1 - axis : axis];
    if (lengths.empty()) continue;
    const auto typical = lengths.begin() + std::ssize(lengths) * 2 / 5;
    std::ranges::nth_element(lengths, typical);
    pen[axis] = *typical;
  }
  return pen;
}

/// Specks, which have fewer than two neighbours, are not part of the character.
Fit fit_to(const Glyphs& image) {
  Fit fit{{image.width, image.height}, {-1, -1}, measure_pen(image)};
  const auto ink_at = [&](std::int64_t x, std::int64_t y) {
    return x >= 0 && y >= 0 && x < image.width && y < image.height && image.on[y * image.width + x] != 0;
  };
  for (std::int64_t y = 0; y < image.height; ++y) {
    for (std::int64_t x = 0; x < image.width; ++x) {
      if (!ink_at(x, y)) continue;
      int around = 0;
      for (int i = 0; i < 9; ++i) around += ink_at(x + i % 3 - 1, y + i / 3 - 1) ? 1 : 0;
      if (around < 3) continue;
      fit.first = {std::min(fit.first[0], x), std::min(fit.first[1], y)};
      fit.last = {std::max(fit.last[0], x), std::max(fit.last[1], y)};
    }
  }
  if (fit.last[0] < 0) return {{0, 0}, {image.width - 1, image.height - 1}, fit.pen};
  return fit;
}

/// Draws with an elliptical nib. Positions are in parts of a pixel.
class Pen {
 public:
  Pen(const Fit& fit, const Glyphs& image) : size_{image.width, image.height} {
    const std::int64_t longest = std::max(fit.last[0] - fit.first[0], fit.last[1] - fit.first[1]) + 1;
    for (const int axis : {0, 1}) {
      // A character as narrow as one stroke would make every template the same.
      span_[axis] =
          std::max((fit.last[axis] - fit.first[axis] + 1 - fit.pen[axis]) * kParts, longest * kParts / 4);
      origin_[axis] = ((fit.first[axis] + fit.last[axis]) * kParts - span_[axis]) / 2;
      // A little wider than the image's strokes, to forgive a small shift.
      radius_[axis] = fit.pen[axis] * kParts / 2 + span_[axis] / 20;
    }
  }

  void draw(std::string_view strokes, std::span<std::uint8_t> on) const {
    std::optional<Point> from;
    for (std::size_t i = 0; i < strokes.size(); i += 2) {
      if (strokes[i] == ' ') {
        from.reset();
        ++i;
      }
      const Point to{origin_[0] + (strokes[i] - '0') * span_[0] / kGrid,
                     origin_[1] + (strokes[i + 1] - '0') * span_[1] / kGrid};
      if (from) draw_line(*from, to, on);
      from = to;
    }
  }

 private:
  static constexpr std::int64_t kParts = 256;

  /// Distances are measured where the nib is a circle of radius `kParts`.
  void draw_line(const Point& from, const Point& to, std::span<std::uint8_t> on) const {
    const auto offset = [&](std::int64_t position, int axis) {
      return (position - from[axis]) * kParts / radius_[axis];
    };
    const auto reach = [&](int axis) {
      const auto [low, high] = std::minmax(from[axis], to[axis]);
      return std::pair(std::max<std::int64_t>((low - radius_[axis]) / kParts, 0),
                       std::min((high + radius_[axis]) / kParts, size_[axis] - 1));
    };
    const Point line{offset(to[0], 0), offset(to[1], 1)};
    const std::int64_t length_squared = line[0] * line[0] + line[1] * line[1];
    const auto [left, right] = reach(0);
    const auto [top, bottom] = reach(1);
    std::vector<std::int64_t> columns;
    for (std::int64_t x = left; x <= right; ++x) columns.push_back(offset(x * kParts, 0));
    for (std::int64_t y = top; y <= bottom; ++y) {
      const std::int64_t row = offset(y * kParts, 1);
      for (std::int64_t x = left; x <= right; ++x) {
        Point gap{columns[x - left], row};
        // Most pixels are far to one side of the line, which shows without a division.
        const std::int64_t aside = gap[0] * line[1] - gap[1] * line[0];
        if (aside * aside > kParts * kParts * length_squared) continue;
        const std::int64_t along =
            std::clamp<std::int64_t>(gap[0] * line[0] + gap[1] * line[1], 0, length_squared);
        if (along > 0)
          gap = {gap[0] - line[0] * along / length_squared, gap[1] - line[1] * along / length_squared};
        if (gap[0] * gap[0] + gap[1] * gap[1] < kParts * kParts) on[y * size_[0] + x] = 1;
      }
    }
  }

  Point size_;
  Point origin_{};
  Point span_{};
  Point radius_{};
};

}  // namespace

Glyphs draw_templates(const Glyphs& image) {
  const Pen pen(fit_to(image), image);
  Glyphs templates{image.width, image.height, kStrokes.size()};
  templates.on.resize(kStrokes.size() * image.pixels());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < kStrokes.size(); ++i) {
    pen.draw(kStrokes[i], std::span(templates.on).subspan(i * image.pixels(), image.pixels()));
  }
  return templates;
}

}  // namespace warpmark::datasets
