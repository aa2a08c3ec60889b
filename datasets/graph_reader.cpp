#include <fmt/ranges.h>

#include <array>
#include <cmath>
#include <numeric>
#include <regex>
#include <string>

#include "datasets/graph.hpp"
#include "datasets/text_table.hpp"

namespace warpmark::datasets {
namespace {

/// Which fields of a row make an arc.
struct Columns {
  std::size_t count = 0;
  std::size_t from = 0;
  std::size_t to = 1;
  std::optional<std::size_t> weight{};
};

/// A row of words above the data, which may name its columns.
struct Header {
  std::vector<std::string> words;

  [[nodiscard]] std::optional<std::size_t> find(std::initializer_list<std::string_view> names) const {
    const auto found = std::ranges::find_first_of(words, names);
    return found == words.end() ? std::nullopt : std::optional<std::size_t>(found - words.begin());
  }
  [[nodiscard]] auto from() const { return find({"source", "src", "from", "fromnodeid", "u", "tail"}); }
  [[nodiscard]] auto to() const {
    return find({"target", "dst", "destination", "to", "tonodeid", "v", "head"});
  }
  [[nodiscard]] auto weight() const { return find({"weight", "w", "cost", "length", "distance"}); }
};

Header header_of(std::span<const std::string_view> fields) {
  Header header;
  for (std::string_view field : fields) {
    if (field.starts_with('#')) field.remove_prefix(1);
    if (!field.empty()) header.words.push_back(lower_case(field));
  }
  return header;
}

struct WrittenArc {
  ArcIds ids;
  double weight;
};

constexpr auto is_data = [](const TextTable& row) { return !row.is_comment(); };

double read_weight(TextTable& row, std::size_t field) {
  const double weight = row.real(field, "the weight");
  const std::string_view text = row.fields()[field];
  if (weight < 0) row.fail("negative weight {}; shortest paths need weights of 0 or more", text);
  if (weight >= kExactIntegers && text.find_first_of(".eE") == std::string_view::npos) {
    row.fail("the weight {} is too large to add exactly; whole weights must be below 2^53", excerpt(text));
  }
  // Turns -0 into 0.
  return std::abs(weight);
}

void require_fields(const TextTable& row, std::size_t count) {
  const std::size_t found = row.fields().size();
  if (found == count) return;
  row.fail("{} has {} fields where {} are expected{}", excerpt(row.line()), found, count,
           found < count ? "; a value is missing or the file is truncated" : "");
}

class GraphReader {
 public:
  GraphReader(const std::filesystem::path& path, bool undirected)
      : path_(path), table_(path), mirror_(undirected) {}

  Graph read() && {
    read_by_content();
    table_.check_decimal_marks();
    const auto rows = std::ssize(graph_.arcs);
    if (declared_arcs_ && rows < *declared_arcs_) {
      table_.fail("the file is truncated: it ends after {} of the {} arcs that it declares", rows,
                  *declared_arcs_);
    }
    if (!declaration_.empty() && rows > declared_arcs_) {
      table_.fail_at(declaration_, fmt::format("the file has {} arcs, more than it declares here", rows));
    }
    if (mirror_) graph_.mirror_arcs();
    return std::move(graph_);
  }

 private:
  /// Passes over comments and titles until a line shows what the format is.
  void read_by_content() {
    constexpr int kMostTitles = 10;
    Header header;
    for (int titles = 0; table_.next_row();) {
      const std::string first = lower_case(table_.fields()[0]);
      if (first.starts_with("%%matrixmarket") || first.starts_with("%matrixmarket"))
        return read_matrix_market();
      if (first == "p") return read_dimacs();
      if (table_.is_comment()) {
        read_snap_comment();
        // SNAP names its columns in a comment.
        if (Header named = header_of(table_.fields());
            named.words.size() <= 3 && named.from() && named.to()) {
          header = std::move(named);
        }
      } else if (first != "c") {
        if (looks_like_data() || ++titles > kMostTitles) return read_edge_list(header);
        header = header_of(table_.fields());
      }
    }
    throw InputError(
        "{}: no arcs found; expected DIMACS, Matrix Market, or rows of `from to [weight]` with "
        "whole numbers as vertex ids",
        path_.string());
  }

  /// A damaged first row must be reported, not passed over as a title.
  [[nodiscard]] bool looks_like_data() const {
    const auto is_number = [](std::string_view field) { return parse_real(field).has_value(); };
    return 2 * std::ranges::count_if(table_.fields(), is_number) >= std::ssize(table_.fields());
  }

  /// SNAP says only in comments whether a graph is directed, and how long it is.
  void read_snap_comment() {
    constexpr std::size_t kLongest = 200;
    static const std::regex undirected(R"(^\W*undirected\b)", std::regex::icase);
    static const std::regex sizes(R"(nodes:\W*\d+\W+edges:\W*(\d{1,18}))", std::regex::icase);
    const std::string comment(table_.line().substr(0, kLongest));
    mirror_ = mirror_ || std::regex_search(comment, undirected);
    if (std::smatch match; std::regex_search(comment, match, sizes)) declared_arcs_ = std::stoll(match[1]);
  }

  void read_dimacs() {
    if (table_.fields().size() != 4 || lower_case(table_.fields()[1]) != "sp") {
      table_.fail("only DIMACS shortest-path files are read, which begin `p sp VERTICES ARCS`");
    }
    declare(table_.integer(2, "the number of vertices"), table_.integer(3, "the number of arcs"));
    if (!table_.next_row()) return;
    read_arcs({.count = 4, .from = 1, .to = 2, .weight = 3}, [](const TextTable& row) {
      const std::string_view kind = row.fields()[0];
      if (kind == "c" || kind == "C") return false;
      if (kind != "a" && kind != "A") row.fail("expected `a FROM TO WEIGHT`, not {}", excerpt(row.line()));
      return true;
    });
  }

  void read_matrix_market() {
    constexpr std::size_t kLongest = 200;
    static const std::regex banner(R"(matrixmarket\W+matrix\W+([\w-]+)\W+([\w-]+)\W+([\w-]+))");
    const std::string line = lower_case(table_.line().substr(0, kLongest));
    std::smatch words;
    if (!std::regex_search(line, words, banner)) {
      table_.fail("expected `%%MatrixMarket matrix coordinate FIELD SYMMETRY`");
    }
    const auto require = [&](const std::string& word, std::initializer_list<std::string_view> known) {
      if (std::ranges::find(known, word) != known.end()) return;
      table_.fail("a Matrix Market file of kind `{}` is not read as a graph; it must be {}", word,
                  fmt::join(known, " or "));
    };
    require(words[1], {"coordinate"});
    require(words[2], {"real", "double", "integer", "pattern"});
    require(words[3], {"general", "symmetric"});
    mirror_ = mirror_ || words[3] == "symmetric";
    const Columns columns = words[2] == "pattern" ? Columns{.count = 2} : Columns{.count = 3, .weight = 2};

    if (!next_data_row()) table_.fail("the file is truncated: it ends before the matrix's size");
    if (table_.fields().size() != 3)
      table_.fail("expected `ROWS COLUMNS ENTRIES`, not {}", excerpt(table_.line()));
    const std::int64_t rows = table_.integer(0, "the number of rows");
    const std::int64_t width = table_.integer(1, "the number of columns");
    if (rows != width) table_.fail("the matrix is {} x {}, but a graph's is square", rows, width);
    declare(rows, table_.integer(2, "the number of entries"));
    if (next_data_row()) read_arcs(columns, is_data);
  }

  void read_edge_list(const Header& header) {
    // Its size line would pass for an arc.
    if (lower_case(path_.extension().string()) == ".mtx") table_.fail("the `%%MatrixMarket` line is missing");
    if (lower_case(table_.fields()[0]) == "a") table_.fail("a DIMACS arc comes before the `p sp` line");
    read_arcs(edge_list_columns(header), is_data);
    graph_.number_vertices(wide_ids_);
    require_vertices(std::ssize(graph_.ids));
  }

  [[nodiscard]] Columns edge_list_columns(const Header& header) const {
    const std::size_t count = table_.fields().size();
    const std::size_t words = header.words.size();
    const auto from = header.from();
    const auto to = header.to();
    // A title can hold the words "from" and "to" as well, but then it has words to spare.
    if (from && to && (words <= 3 || count > 3)) {
      if (words != count) table_.fail("this row has {} fields, but its header has {}", count, words);
      auto weight = header.weight();
      if (!weight && count == 3 && *from + *to == 1) weight = 2;
      if (!weight && count > 2) table_.fail("no column of the header is named `weight`");
      return {count, *from, *to, weight};
    }
    if (count != 2 && count != 3) table_.fail("expected `FROM TO [WEIGHT]`, not {}", excerpt(table_.line()));
    return {.count = count, .weight = count == 3 ? std::optional<std::size_t>(2) : std::nullopt};
  }

  void require_vertices(std::int64_t vertices) const {
    if (vertices >= 1 && vertices <= kMostVertices) return;
    table_.fail("the graph has {} vertices; the limits are 1 and {}", vertices, kMostVertices);
  }

  void declare(std::int64_t vertices, std::int64_t arcs) {
    require_vertices(vertices);
    if (arcs < 0) table_.fail("the number of arcs is negative");
    graph_.ids.resize(vertices);
    std::iota(graph_.ids.begin(), graph_.ids.end(), 1);
    declared_arcs_ = arcs;
    declaration_ = table_.line();
  }

  /// Formats that declare their size number the vertices from 1. An edge list's arcs hold ids for now.
  void read_arcs(const Columns& columns, auto is_arc) {
    const std::int64_t vertices = std::ssize(graph_.ids);
    const auto end_of = [vertices](const TextTable& row, std::size_t field) {
      const std::int64_t id = row.integer(field, "a vertex id");
      if (vertices > 0 && (id < 1 || id > vertices)) row.fail("vertex {} is outside 1 to {}", id, vertices);
      return vertices > 0 ? id - 1 : id;
    };
    graph_.arcs.reserve(table_.estimate_lines_left() * (mirror_ ? 2 : 1));
    table_.read_rest<std::vector<WrittenArc>>(
        [&](TextTable& row, std::vector<WrittenArc>& part) {
          if (!is_arc(row)) return;
          require_fields(row, columns.count);
          part.push_back({{end_of(row, columns.from), end_of(row, columns.to)},
                          columns.weight ? read_weight(row, *columns.weight) : 1});
        },
        [this](const std::vector<WrittenArc>& part) {
          for (const auto& [ids, weight] : part) graph_.add_arc(ids, weight, wide_ids_);
        });
  }

  bool next_data_row() {
    while (table_.next_row()) {
      if (!table_.is_comment()) return true;
    }
    return false;
  }

  std::filesystem::path path_;
  TextTable table_;
  bool mirror_;
  Graph graph_;
  std::optional<std::int64_t> declared_arcs_;
  /// The line that fixes the number of arcs. SNAP's comment gives only a least number.
  std::string_view declaration_;
  /// Empty while every id fits an `Arc`.
  std::vector<ArcIds> wide_ids_;
};

}  // namespace

Graph read_graph(const std::filesystem::path& path, bool undirected) {
  return GraphReader(path, undirected).read();
}

}  // namespace warpmark::datasets
