#include <map>
#include <set>

#include "datasets/text_table.hpp"
#include "workloads/hydro_deck.hpp"

namespace warpmark::hydro {
namespace {

using datasets::excerpt;
using datasets::lower_case;

constexpr int kMostStates = 1000;

std::vector<std::string_view> words_of(std::string_view line) {
  constexpr std::string_view kBetween = " \t=,";
  line = line.substr(0, line.find_first_of("!;"));
  std::vector<std::string_view> words;
  for (std::size_t first = line.find_first_not_of(kBetween); first != std::string_view::npos;
       first = line.find_first_not_of(kBetween)) {
    line.remove_prefix(first);
    words.push_back(line.substr(0, line.find_first_of(kBetween)));
    line.remove_prefix(words.back().size());
  }
  return words;
}

class DeckReader {
 public:
  explicit DeckReader(const std::filesystem::path& path) : path_(path), text_(path) {}

  Deck read() {
    while (next_line() && lower_case(take_word()) != "*clover") next_ = words_.size();
    if (words_.empty())
      throw InputError("{}: not a CloverLeaf deck: no line starts with *clover", path_.string());
    for (std::string_view last_line = text_.line();; last_line = text_.line()) {
      if (!has_word() && !next_line()) text_.fail_at(last_line, "the deck ends without *endclover");
      const std::string_view word = take_word();
      const std::string key = lower_case(word);
      if (key == "*endclover") break;
      key == "state" ? read_state() : read_setting(key, word);
    }
    check_settings();
    collect_states();
    return deck_;
  }

 private:
  struct State {
    Region region;
    std::string_view line;
  };

  bool next_line() {
    words_.clear();
    next_ = 0;
    while (words_.empty() && text_.next_row()) words_ = words_of(text_.line());
    return !words_.empty();
  }

  [[nodiscard]] bool has_word() const { return next_ < words_.size(); }
  std::string_view take_word() { return words_[next_++]; }

  std::string_view take_value(std::string_view key) {
    if (!has_word()) text_.fail("{} has no value", key);
    return take_word();
  }

  double take_real(std::string_view key) {
    const std::string_view word = take_value(key);
    // Fortran also writes 1.5d-3.
    std::string number = lower_case(word);
    std::ranges::replace(number, 'd', 'e');
    const std::optional<double> value = datasets::parse_real(number);
    if (!value || !std::isfinite(*value))
      text_.fail("{} must be a finite number, not {}", key, excerpt(word));
    return *value;
  }

  double take_at_least(std::string_view key, double least) {
    const double value = take_real(key);
    if (value < least) text_.fail("{} must be at least {}, not {}", key, least, value);
    return value;
  }

  double take_positive(std::string_view key) {
    const double value = take_real(key);
    if (value <= 0) text_.fail("{} must be positive, not {}", key, value);
    return value;
  }

  int take_count(std::string_view key, int least, int most) {
    const double value = take_real(key);
    if (value < least || value > most || value != std::floor(value))
      text_.fail("{} must be a whole number from {} to {}, not {}", key, least, most, value);
    return static_cast<int>(value);
  }

  bool take_edge(const std::string& key, Box& box) {
    const std::map<std::string, double*> edges{
        {"xmin", &box.xmin}, {"xmax", &box.xmax}, {"ymin", &box.ymin}, {"ymax", &box.ymax}};
    if (edges.contains(key)) *edges.at(key) = take_real(key);
    return edges.contains(key);
  }

  void read_setting(const std::string& key, std::string_view word) {
    static const std::set<std::string> ignored_switches{"profiler_on", "use_fortran_kernels", "use_c_kernels",
                                                        "use_oa_kernels"};
    static const std::set<std::string> ignored_counts{"summary_frequency", "visit_frequency", "test_problem",
                                                      "tiles_per_chunk", "tiles_per_problem"};

    Limits& limits = deck_.limits;
    if (take_edge(key, deck_.domain)) {
      (key[0] == 'x' ? x_range_line_ : y_range_line_) = text_.line();
    } else if (key == "x_cells" || key == "y_cells") {
      (key[0] == 'x' ? deck_.x_cells : deck_.y_cells) = take_count(key, 1, kMostCellsAlongAxis);
    } else if (key == "initial_timestep" || key == "max_timestep") {
      (key[0] == 'i' ? limits.initial_timestep : limits.max_timestep) = take_at_least(key, kLeastTimestep);
    } else if (key == "timestep_rise") {
      limits.timestep_rise = take_at_least(key, 1);
    } else if (key == "end_time") {
      limits.end_time = take_positive(key);
    } else if (key == "end_step") {
      limits.end_step = take_count(key, 1, kMostSteps);
    } else if (ignored_counts.contains(key)) {
      take_count(key, 0, kMostSteps);
    } else if (!ignored_switches.contains(key)) {
      text_.fail("unknown word {}", excerpt(word));
    }
  }

  Geometry take_geometry() {
    const std::string_view word = take_value("geometry");
    const std::string name = lower_case(word);
    if (name == "rectangle") return Geometry::rectangle;
    if (name == "circle") return Geometry::circle;
    if (name == "point") return Geometry::point;
    text_.fail("geometry must be rectangle, circle or point, not {}", excerpt(word));
  }

  void read_state() {
    const int number = take_count("state", 1, kMostStates);
    if (states_.contains(number)) text_.fail("state {} is defined twice", number);
    Region region;
    std::set<std::string> given;
    while (has_word()) {
      const std::string_view word = take_word();
      const std::string key = lower_case(word);
      given.insert(key);
      if (key == "density") {
        region.gas.density = take_positive(key);
      } else if (key == "energy") {
        region.gas.energy = take_at_least(key, 0);
      } else if (key == "xvel" || key == "yvel") {
        (key[0] == 'x' ? region.gas.xvel : region.gas.yvel) = take_real(key);
      } else if (key == "geometry") {
        region.geometry = take_geometry();
      } else if (key == "radius") {
        region.radius = take_positive(key);
      } else if (!take_edge(key, region.box)) {
        text_.fail("unknown word {} in state {}", excerpt(word), number);
      }
    }
    if (number == 1) region.geometry = Geometry::everywhere;
    check_state(number, region, given);
    states_[number] = {region, text_.line()};
  }

  void check_state(int number, const Region& region, const std::set<std::string>& given) const {
    std::vector<std::string> needed{"density", "energy"};
    if (number > 1) needed.insert(needed.end(), {"geometry", "xmin", "ymin"});
    if (region.geometry == Geometry::rectangle) needed.insert(needed.end(), {"xmax", "ymax"});
    if (region.geometry == Geometry::circle) needed.emplace_back("radius");
    for (const std::string& key : needed) {
      if (!given.contains(key)) text_.fail("state {} has no {}", number, key);
    }
    const Box& box = region.box;
    if (region.geometry == Geometry::rectangle && (box.xmax < box.xmin || box.ymax < box.ymin))
      text_.fail("the rectangle of state {} ends before it starts", number);
  }

  void check_settings() const {
    const auto check_range = [&](char axis, double width, std::string_view line) {
      if (width <= 0) text_.fail_at(line, fmt::format("{0}max must be greater than {0}min", axis));
      if (width < 1e-30 || width > 1e30)
        text_.fail_at(line,
                      fmt::format("cells must be from 1e-30 to 1e30 wide along {}, not {}", axis, width));
    };
    check_range('x', deck_.grid().dx, x_range_line_);
    check_range('y', deck_.grid().dy, y_range_line_);
  }

  void collect_states() {
    if (states_.empty()) text_.fail("the deck ends without state 1, which fills the domain");
    for (const auto& [number, state] : states_) {
      const std::size_t due = deck_.regions.size() + 1;
      if (static_cast<std::size_t>(number) != due)
        text_.fail_at(state.line, fmt::format("state {} is defined, but state {} is missing", number, due));
      deck_.regions.push_back(state.region);
    }
  }

  std::filesystem::path path_;
  datasets::TextTable text_;
  std::vector<std::string_view> words_;
  std::size_t next_ = 0;
  Deck deck_;
  std::map<int, State> states_;
  std::string_view x_range_line_;
  std::string_view y_range_line_;
};

}  // namespace

Deck read_deck(const std::filesystem::path& path) { return DeckReader(path).read(); }

}  // namespace warpmark::hydro
