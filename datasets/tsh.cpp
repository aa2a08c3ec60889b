// ANUGA's text mesh: counted blocks of vertices, triangles and boundary segments. What follows them is the
// outline that the mesh was made from.
#include <algorithm>

#include "datasets/text_table.hpp"
#include "datasets/triangle_mesh.hpp"

namespace warpmark::datasets {
namespace {

class TshReader {
 public:
  explicit TshReader(const std::filesystem::path& path) : table_(path), bytes_(file_size(path)) {
    table_.use_separator(' ');
  }

  TshFile read() {
    read_vertices();
    read_triangles();
    if (next_row()) read_segments();
    return std::move(file_);
  }

 private:
  bool next_row() {
    while (table_.next_row()) {
      const auto fields = table_.fields();
      width_ = std::ranges::find_if(fields, [](std::string_view text) { return text.starts_with('#'); }) -
               fields.begin();
      if (width_ > 0) return true;
    }
    return false;
  }

  [[nodiscard]] std::size_t count(std::size_t field, std::string_view what, std::int64_t least) const {
    const std::int64_t value = table_.integer(field, fmt::format("the number of {}", what));
    const auto most = static_cast<std::int64_t>(std::min(bytes_, TriangleMesh::kMostTriangles));
    if (value < least || value > most) table_.fail("this file cannot hold {} {}", value, what);
    return value;
  }

  void require_row(std::string_view kind, std::size_t number, std::size_t of, std::size_t width) {
    if (!next_row()) table_.fail("the file ends after {} of {} {} rows", number, of, kind);
    if (width_ < width || table_.integer(0, "a row's number") != static_cast<std::int64_t>(number)) {
      table_.fail("expected {} {} of {}, counted from 0, in {} fields, not {}", kind, number, of, width,
                  excerpt(table_.line()));
    }
  }

  [[nodiscard]] int vertex(std::size_t field) const {
    const std::int64_t index = table_.integer(field, "a vertex");
    const auto vertices = static_cast<std::int64_t>(file_.mesh.vertices.size());
    if (index < 0 || index >= vertices)
      table_.fail("there is no vertex {}; they are 0 to {}", index, vertices - 1);
    return static_cast<int>(index);
  }

  /// Ends on the row that counts the triangles.
  void read_vertices() {
    if (!next_row() || width_ != 2)
      table_.fail("a .tsh mesh starts with its numbers of vertices and of attributes");
    const std::size_t vertices = count(0, "vertices", 3);
    std::vector<std::vector<double>> attributes(count(1, "attributes", 0));
    for (std::size_t i = 0; i < vertices; ++i) {
      require_row("vertex", i, vertices, 3 + attributes.size());
      file_.mesh.vertices.push_back({table_.real(1, "x"), table_.real(2, "y")});
      for (std::size_t a = 0; a < attributes.size(); ++a)
        attributes[a].push_back(table_.real(3 + a, "an attribute"));
    }
    table_.check_decimal_marks();
    std::size_t named = 0;
    for (; next_row() && !parse_real(table_.fields()[0]); ++named) {
      if (named == attributes.size())
        table_.fail("expected the number of triangles, not {}", excerpt(table_.line()));
      file_.attributes[lower_case(table_.fields()[0])] = std::move(attributes[named]);
    }
    if (named == 0 && attributes.size() == 1) file_.attributes["elevation"] = std::move(attributes[0]);
  }

  void read_triangles() {
    if (width_ != 1)
      table_.fail("expected the number of triangles after {} vertices", file_.mesh.vertices.size());
    const std::size_t triangles = count(0, "triangles", 1);
    const TextTable start = table_;
    for (std::size_t i = 0; i < triangles; ++i) {
      require_row("triangle", i, triangles, 4);
      file_.mesh.triangles.push_back({vertex(1), vertex(2), vertex(3)});
    }
    file_.mesh.connect([&](std::size_t triangle, std::string_view why) {
      table_ = start;
      for (std::size_t i = 0; i <= triangle; ++i) next_row();
      table_.fail("triangle {} {}", triangle, why);
    });
  }

  void read_segments() {
    if (width_ != 1)
      table_.fail("expected the number of segments after {} triangles", file_.mesh.triangles.size());
    const std::size_t segments = count(0, "segments", 0);
    for (std::size_t i = 0; i < segments; ++i) {
      require_row("segment", i, segments, 3);
      if (width_ == 3) continue;
      const std::string_view tag(table_.fields()[3].begin(), table_.fields()[width_ - 1].end());
      file_.tags[{std::min(vertex(1), vertex(2)), std::max(vertex(1), vertex(2))}] = lower_case(tag);
    }
  }

  TextTable table_;
  std::size_t bytes_;
  /// Of the row's fields, those before a comment.
  std::size_t width_ = 0;
  TshFile file_;
};

}  // namespace

TshFile read_tsh(const std::filesystem::path& path) { return TshReader(path).read(); }

}  // namespace warpmark::datasets
