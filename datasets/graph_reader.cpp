#include <fmt/ranges.h>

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

class GraphReader {
 public:
  GraphReader(const std::filesystem::path& path, bool undirected)
      : path_(path), table_(path), mirror_(undirected) {}

  Graph read() && {
    read_by_content();
    table_.check_commas();
    if (declared_arcs_ && rows_ < *declared_arcs_) {
      table_.fail("the file is truncated: it ends after {} of the {} arcs that it declares", rows_,
                  *declared_arcs_);
    }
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
    while (table_.next_row()) {
      const std::string_view kind = table_.fields()[0];
      if (kind == "c" || kind == "C") continue;
      if (kind != "a" && kind != "A")
        table_.fail("expected `a FROM TO WEIGHT`, not {}", excerpt(table_.line()));
      read_numbered_arc({.count = 4, .from = 1, .to = 2, .weight = 3});
    }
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
    while (next_data_row()) read_numbered_arc(columns);
  }

  void read_edge_list(const Header& header) {
    // Its size line would pass for an arc.
    if (lower_case(path_.extension().string()) == ".mtx") table_.fail("the `%%MatrixMarket` line is missing");
    if (lower_case(table_.fields()[0]) == "a") table_.fail("a DIMACS arc comes before the `p sp` line");
    const Columns columns = edge_list_columns(header);
    std::vector<std::int64_t> ends;
    do {
      require_fields(columns.count);
      ends.push_back(table_.integer(columns.from, "a vertex id"));
      ends.push_back(table_.integer(columns.to, "a vertex id"));
      graph_.arcs.push_back({0, 0, read_weight(columns)});
      ++rows_;
    } while (next_data_row());
    number_vertices(ends);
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

  /// An edge list's vertices are the ids that occur in it.
  void number_vertices(const std::vector<std::int64_t>& ends) {
    const auto [lowest, highest] = std::ranges::minmax(ends);
    const auto offset = [base = static_cast<std::uint64_t>(lowest)](std::int64_t id) { return id - base; };
    // Ids are usually dense enough for a table, which is much faster than sorting.
    std::vector<std::int32_t> table(offset(highest) < 4 * ends.size() ? offset(highest) + 1 : 0);
    if (table.empty()) {
      graph_.ids = ends;
      std::ranges::sort(graph_.ids);
      graph_.ids.erase(std::ranges::unique(graph_.ids).begin(), graph_.ids.end());
    } else {
      for (const std::int64_t id : ends) table[offset(id)] = 1;
      for (std::size_t i = 0; i < table.size(); ++i) {
        if (table[i] == 0) continue;
        table[i] = static_cast<std::int32_t>(graph_.ids.size());
        graph_.ids.push_back(lowest + static_cast<std::int64_t>(i));
      }
    }
    require_vertices(std::ssize(graph_.ids));
    const auto position = [&](std::int64_t id) {
      return table.empty() ? graph_.position_of(id).value_or(0) : table[offset(id)];
    };
    for (std::size_t i = 0; i < ends.size() / 2; ++i) {
      graph_.arcs[i].from = position(ends[2 * i]);
      graph_.arcs[i].to = position(ends[2 * i + 1]);
      add_mirror_of(graph_.arcs[i]);
    }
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
  }

  /// For the formats that declare their size and number vertices from 1.
  void read_numbered_arc(const Columns& columns) {
    if (++rows_ > declared_arcs_) table_.fail("more arcs than the {} that the file declares", rows_ - 1);
    require_fields(columns.count);
    const auto position = [&](std::size_t field) {
      const std::int64_t id = table_.integer(field, "a vertex id");
      if (id < 1 || id > std::ssize(graph_.ids))
        table_.fail("vertex {} is outside 1 to {}", id, graph_.ids.size());
      return static_cast<std::int32_t>(id - 1);
    };
    graph_.arcs.push_back({position(columns.from), position(columns.to), read_weight(columns)});
    add_mirror_of(graph_.arcs.back());
  }

  void add_mirror_of(Arc arc) {
    if (mirror_ && arc.from != arc.to) graph_.arcs.push_back({arc.to, arc.from, arc.weight});
  }

  double read_weight(const Columns& columns) {
    if (!columns.weight) return 1;
    const double weight = table_.real(*columns.weight, "the weight");
    const std::string_view text = table_.fields()[*columns.weight];
    if (weight < 0) table_.fail("negative weight {}; shortest paths need weights of 0 or more", text);
    if (weight >= kExactIntegers && text.find_first_of(".eE") == std::string_view::npos) {
      table_.fail("the weight {} is too large to add exactly; whole weights must be below 2^53",
                  excerpt(text));
    }
    if (weight >= kExactIntegers || weight != std::floor(weight)) graph_.has_integer_weights = false;
    // Turns -0 into 0.
    return std::abs(weight);
  }

  void require_fields(std::size_t count) const {
    const std::size_t found = table_.fields().size();
    if (found == count) return;
    table_.fail("{} has {} fields where {} are expected{}", excerpt(table_.line()), found, count,
                found < count ? "; a value is missing or the file is truncated" : "");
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
  std::int64_t rows_ = 0;
  std::optional<std::int64_t> declared_arcs_;
};

}  // namespace

Graph read_graph(const std::filesystem::path& path, bool undirected) {
  return GraphReader(path, undirected).read();
}

}  // namespace warpmark::datasets
