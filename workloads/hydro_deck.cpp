// Generates decks, and turns a deck's states into fields.
#include "workloads/hydro_deck.hpp"

#include "datasets/random.hpp"

namespace warpmark::hydro {
namespace {

/// CloverLeaf moves each edge inwards by a hundredth of a cell, so that an edge on a grid line is no tie.
bool covers(const Region& region, const Grid& grid, int i, int j) {
  const double west = grid.xmin + grid.dx * i;
  const double south = grid.ymin + grid.dy * j;
  const double xmin = region.box.xmin + grid.dx / 100;
  const double ymin = region.box.ymin + grid.dy / 100;
  if (region.geometry == Geometry::rectangle) {
    return west + grid.dx >= xmin && west < region.box.xmax - grid.dx / 100 && south + grid.dy >= ymin &&
           south < region.box.ymax - grid.dy / 100;
  }
  if (region.geometry == Geometry::circle) {
    const double x = west + grid.dx / 2 - xmin;
    const double y = south + grid.dy / 2 - ymin;
    return std::sqrt(x * x + y * y) <= region.radius;
  }
  return region.geometry == Geometry::everywhere || (west == xmin && south == ymin);
}

struct Run {
  int first = 0;
  int end = 0;

  [[nodiscard]] bool is_empty() const { return first == end; }
};

/// Every geometry is convex, so it covers one run of cells in a row.
Run covered_run(const Region& region, const Grid& grid, int j) {
  if (j < 0 || j >= grid.ny) return {};
  Run run{0, grid.nx};
  while (!run.is_empty() && !covers(region, grid, run.first, j)) ++run.first;
  while (!run.is_empty() && !covers(region, grid, run.end - 1, j)) --run.end;
  return run;
}

/// Returns whether any cell is covered.
bool paint_region(const Region& region, const Grid& grid, GasFields<double*> gas) {
  bool is_seen = false;
#pragma omp parallel for schedule(static) reduction(|| : is_seen)
  for (int j = 0; j <= grid.ny; ++j) {
    const auto fill = [&](double* field, int first, int end, double value) {
      std::fill(field + grid.at(first, j), field + grid.at(end, j), value);
    };
    const Run cells = covered_run(region, grid, j);
    fill(gas.density, cells.first, cells.end, region.gas.density);
    fill(gas.energy, cells.first, cells.end, region.gas.energy);
    for (const Run touching : {cells, covered_run(region, grid, j - 1)}) {
      if (touching.is_empty()) continue;
      fill(gas.xvel, touching.first, touching.end + 1, region.gas.xvel);
      fill(gas.yvel, touching.first, touching.end + 1, region.gas.yvel);
      is_seen = true;
    }
  }
  return is_seen;
}

/// Calls `visit` with each number of a deck but the count of its regions.
void for_each_number(Deck& deck, auto visit) {
  const auto visit_all = [&](auto&... numbers) { (visit(numbers), ...); };
  const auto visit_box = [&](Box& box) { visit_all(box.xmin, box.xmax, box.ymin, box.ymax); };
  Limits& limits = deck.limits;
  visit_all(deck.x_cells, deck.y_cells, limits.initial_timestep, limits.max_timestep, limits.timestep_rise,
            limits.end_time, limits.end_step);
  visit_box(deck.domain);
  for (auto& [gas, geometry, box, radius] : deck.regions) {
    visit_all(gas.density, gas.energy, gas.xvel, gas.yvel, geometry, radius);
    visit_box(box);
  }
}

}  // namespace

std::vector<double> pack(Deck deck) {
  std::vector<double> numbers{static_cast<double>(deck.regions.size())};
  for_each_number(deck, [&](auto number) { numbers.push_back(static_cast<double>(number)); });
  return numbers;
}

Deck unpack(const std::vector<double>& numbers) {
  Deck deck{.regions = std::vector<Region>(static_cast<std::size_t>(numbers.at(0)))};
  std::size_t next = 1;
  for_each_number(deck,
                  [&]<class Number>(Number& number) { number = static_cast<Number>(numbers.at(next++)); });
  return deck;
}

double likely_steps(const Deck& deck) {
  double dt = deck.limits.max_timestep;
  for (const Region& region : deck.regions) {
    const auto [density, energy, u, v] = region.gas;
    dt = std::min(dt, allowed_step(hydro_squared_rate(deck.grid().spacing(), {density, energy}, 0,
                                                      {u, u, u, u}, {v, v, v, v})));
  }
  // Such a run stops at once.
  if (dt < kLeastTimestep) return 1;
  return std::min<double>(deck.limits.end_step, std::ceil(deck.limits.end_time / dt));
}

Deck generate_deck(std::string_view setup, std::uint64_t seed) {
  Deck deck{.domain = {0, 10, 0, 10},
            .limits = {.initial_timestep = 0.04, .max_timestep = 0.04, .end_time = 1e300},
            .regions = {{.gas = {0.2, 1, 0, 0}}}};
  if (setup != "blasts") {
    deck.regions.push_back({{1, 2.5, 0, 0}, Geometry::rectangle, {0, 5, 0, setup == "tube" ? 10.0 : 2.0}});
    return deck;
  }
  constexpr int kBlasts = 24;
  const datasets::RandomField random(seed, 0);
  auto next = [&, index = std::size_t{0}](double least, double most) mutable {
    return least + (most - least) * random.between(index++, 0, 1 << 20) / (1 << 20);
  };
  for (int blast = 0; blast < kBlasts; ++blast) {
    deck.regions.push_back({{next(0.3, 1), next(1, 3), next(-0.4, 0.4), next(-0.4, 0.4)},
                            Geometry::circle,
                            {.xmin = next(0, 10), .ymin = next(0, 10)},
                            next(0.6, 2)});
  }
  return deck;
}

std::vector<std::size_t> paint(const Deck& deck, Walls walls, GasFields<double*> gas) {
  const Grid grid = deck.grid();
  for (double* field : {gas.density, gas.energy, gas.xvel, gas.yvel})
    fill_bytes(std::as_writable_bytes(std::span(field, grid.size())), std::byte{0});
  std::vector<std::size_t> unseen;
  for (std::size_t k = 0; k < deck.regions.size(); ++k) {
    if (!paint_region(deck.regions[k], grid, gas)) unseen.push_back(k + 1);
  }
  // Nothing moves through a mirror. CloverLeaf lets a state's velocity carry gas through its walls.
  if (walls == Walls::mirror) {
    for (int j = 0; j <= grid.ny; ++j) gas.xvel[grid.at(0, j)] = gas.xvel[grid.at(grid.nx, j)] = 0;
    for (int i = 0; i <= grid.nx; ++i) gas.yvel[grid.at(i, 0)] = gas.yvel[grid.at(i, grid.ny)] = 0;
  }
  return unseen;
}

}  // namespace warpmark::hydro
