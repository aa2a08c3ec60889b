#include "datasets/places.hpp"

#include <algorithm>
#include <set>

#include "datasets/text_table.hpp"

namespace warpmark::datasets {
namespace {

bool is_number(std::string_view field) { return parse_real(field).has_value(); }
std::size_t numbers_in(const TextTable& row) {
  return row.is_comment() ? 0 : std::ranges::count_if(row.fields(), is_number);
}

/// The first separator under which the most rows hold two numbers.
char find_separator(const TextTable& start) {
  char best = 0;
  std::size_t most = 0;
  for (const char separator : {'\t', ';', '|', ',', ' '}) {
    TextTable table = start;
    table.use_separator(separator);
    std::size_t rows = 0;
    while (table.next_row()) rows += numbers_in(table) >= 2 ? 1 : 0;
    if (rows <= most) continue;
    most = rows;
    best = separator;
  }
  return best;
}

struct Columns {
  std::size_t x = 0;
  std::size_t y = 1;
  std::optional<std::size_t> name{};
};

/// Units in brackets and a comment's mark are passed over.
std::optional<Columns> columns_named_by(const TextTable& row) {
  std::vector<std::string> words;
  for (std::string_view field : row.fields()) {
    if (row.separator() == ' ' && (field == "#" || field.starts_with('(') || field.starts_with('[')))
      continue;
    field.remove_prefix(std::min(field.size(), field.find_first_not_of("# ")));
    words.push_back(lower_case(field.substr(0, field.find_first_of(" ([_"))));
  }
  const auto find = [&](std::initializer_list<std::string_view> names) -> std::optional<std::size_t> {
    const auto found = std::ranges::find_first_of(words, names);
    return found == words.end() ? std::nullopt : std::optional<std::size_t>(found - words.begin());
  };
  const auto x = find({"x", "easting"});
  const auto y = find({"y", "northing"});
  if (!x || !y) return std::nullopt;
  const auto name = find({"name"});
  return Columns{*x, *y, name ? name : find({"gauge", "station", "label", "id"})};
}

Columns guess_columns(const TextTable& row) {
  const auto fields = row.fields();
  if (fields.size() == 2) return {};
  if (fields.size() == 3 && !is_number(fields[0])) return {1, 2, 0};
  if (fields.size() == 3 && !is_number(fields[2])) return {0, 1, 2};
  row.fail("which of these {} cells are x and y? Add a header such as name,x,y", fields.size());
}

}  // namespace

std::vector<Place> read_places(const std::filesystem::path& path,
                               const std::function<std::optional<std::string>(const Place&)>& objection) {
  TextTable table(path);
  table.use_separator(find_separator(table));
  std::optional<Columns> columns;
  std::size_t width = 0;
  std::vector<Place> places;
  std::set<std::string> names;
  while (table.next_row()) {
    if (const auto header =
            places.empty() && numbers_in(table) == 0 ? columns_named_by(table) : std::nullopt) {
      columns = header;
      continue;
    }
    const auto fields = table.fields();
    const bool is_title = !columns && (numbers_in(table) == 0 || fields.size() == 1);
    if (is_title || table.is_comment()) continue;
    if (!columns) {
      columns = guess_columns(table);
      width = fields.size();
    }
    if (fields.size() <= std::max(columns->x, columns->y)) table.fail("this row lacks x or y");
    if (width != 0 && fields.size() != width)
      table.fail("this row has {} cells, and the first {}", fields.size(), width);
    const bool is_named = columns->name && *columns->name < fields.size() && !fields[*columns->name].empty();
    const Place& place = places.emplace_back(
        Place{is_named ? std::string(fields[*columns->name]) : std::to_string(places.size() + 1),
              {table.real(columns->x, "x"), table.real(columns->y, "y")}});
    if (!names.insert(place.name).second) table.fail("the name {} is used twice", excerpt(place.name));
    if (const auto why = objection(place)) table.fail("{}", *why);
  }
  if (places.empty()) throw InputError("{}: no rows with an x and a y found", path.string());
  table.check_decimal_marks();
  return places;
}

}  // namespace warpmark::datasets
