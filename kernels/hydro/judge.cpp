#include "kernels/hydro/judge.hpp"

#include <fmt/format.h>

#include <random>

#include "kernels/runtime/executor.hpp"

namespace warpmark::hydro {
namespace {

struct Difference {
  Distance distance;
  /// Of the values that differ by more than the tolerance.
  std::size_t count = 0;
  /// The one that differs most.
  const char* field = "";
  std::size_t column = 0;
  std::size_t row = 0;
  double value = 0;
  double expected = 0;

  void add(const Difference& other) {
    const double mean = distance.mean + other.distance.mean;
    const std::size_t total = count + other.count;
    if (other.distance.largest > distance.largest) *this = other;
    distance.mean = mean;
    count = total;
  }
};

double largest_magnitude(const FieldWindow& window, const double* field) {
  double largest = std::numeric_limits<double>::min();
#pragma omp parallel for schedule(static) reduction(max : largest)
  for (std::size_t row = 0; row < window.rows; ++row) {
    for (const double value : std::span(field + window.first + row * window.pitch, window.columns))
      largest = std::max(largest, std::abs(value));
  }
  return largest;
}

Difference compare(const Simulation& simulation, const HostArrays& got, const HostArrays& expected,
                   double tolerance) {
  const GasFields<const double*> gas = gas_in(simulation, got);
  const GasFields<const double*> right = gas_in(simulation, expected);
  const FieldWindow cells = window_of(simulation.grid);
  const FieldWindow nodes = window_of(simulation.grid, 1, 1);
  std::vector<Difference> of_row(nodes.rows);
  const auto add_field = [&](const char* name, const FieldWindow& window, const double* values,
                             const double* wanted, double scale) {
    const double weight = 0.25 / static_cast<double>(window.columns * window.rows);
#pragma omp parallel for schedule(static)
    for (std::size_t row = 0; row < window.rows; ++row) {
      Difference found;
      for (std::size_t column = 0; column < window.columns; ++column) {
        const std::size_t at = window.first + row * window.pitch + column;
        const double gap = std::abs(values[at] - wanted[at]) / scale;
        const double error = std::isnan(gap) ? HUGE_VAL : gap;
        found.add({{error, error * weight},
                   error > tolerance ? 1U : 0U,
                   name,
                   column,
                   row,
                   values[at],
                   wanted[at]});
      }
      of_row[row].add(found);
    }
  };
  const double energy = largest_magnitude(cells, right.energy);
  // Gas at rest has velocities of rounding alone, which are small only beside the speed of sound.
  const double speed = std::max(
      {std::sqrt(energy), largest_magnitude(nodes, right.xvel), largest_magnitude(nodes, right.yvel)});
  add_field("density", cells, gas.density, right.density, largest_magnitude(cells, right.density));
  add_field("energy", cells, gas.energy, right.energy, energy);
  add_field("xvel", nodes, gas.xvel, right.xvel, speed);
  add_field("yvel", nodes, gas.yvel, right.yvel, speed);
  Difference whole;
  for (const Difference& row : of_row) whole.add(row);
  return whole;
}

HostArrays solve(auto variant, const Simulation& simulation, const Layout& layout, const HostArrays& start) {
  const auto executor = make_host_executor(layout, start);
  executor->reset(std::byte{0xff});
  variant(simulation, *executor);
  return executor->results();
}

}  // namespace

Distance sensitivity(const Simulation& simulation, const Layout& layout, HostArrays start) {
  constexpr double kNudge = 1e-12;
  const HostArrays plain = solve(cpu, simulation, layout, start);
  std::minstd_rand random;
  std::uniform_real_distribution nudge(1 - kNudge, 1 + kNudge);
  for (double& density : start[simulation.arrays.gas.density]) density *= nudge(random);
  const Distance moved = compare(simulation, solve(cpu, simulation, layout, start), plain, 0).distance;
  return std::isfinite(moved.largest) ? moved : Distance{};
}

Judgement judge(const Simulation& simulation, const HostArrays& got, const HostArrays& expected,
                double tolerance, const std::function<Distance()>& find_sensitivity) {
  // Two runs that have drifted apart fully are about as far from each other as any other two.
  constexpr double kMargin = 5;
  const Clock clock = clock_in(got[simulation.clock]);
  const Clock due = clock_in(expected[simulation.clock]);
  if (const auto failure = diagnose(simulation.grid, gas_in(simulation, got), clock))
    return {HUGE_VAL, failure};

  const Difference found = compare(simulation, got, expected, tolerance);
  const double lateness = std::abs(clock.time - due.time) / due.time;
  if (clock.steps != due.steps || !(lateness <= std::max(tolerance, found.distance.largest))) {
    return {HUGE_VAL, fmt::format("it reached time {} in {} steps, expected {} in {}", clock.time,
                                  clock.steps, due.time, due.steps)};
  }
  if (found.count == 0) return {found.distance.largest};
  const Distance natural = find_sensitivity();
  if (found.distance.largest <= kMargin * natural.largest && found.distance.mean <= kMargin * natural.mean)
    return {.error = found.distance.largest, .excused = found.count};
  return {found.distance.largest,
          fmt::format("{}({}, {}) is {}, expected {}; {} values wrong", found.field, found.column, found.row,
                      found.value, found.expected, found.count)};
}

bool cpu_agrees_on_sample(const Simulation& simulation, Context& context, double tolerance) {
  // Wide enough for two tiles and a rim, and of an odd number of steps, which ends in the other arrays.
  constexpr int kMostColumns = 300;
  constexpr int kMostRows = 80;
  constexpr int kSteps = 21;
  const Grid& fine = simulation.grid;
  Grid grid = fine;
  grid.nx = std::min(fine.nx, kMostColumns);
  grid.ny = std::min(fine.ny, kMostRows);
  Limits limits = simulation.limits;
  limits.end_step = std::min(limits.end_step, kSteps);
  Layout layout;
  const Simulation sample(layout, grid, limits, simulation.walls);

  HostArrays given = allocate_given(layout);
  std::ranges::copy(values_of(sample.start()), given[sample.clock].begin());
  using Gas = GasFields<Array<double>>;
  for (const auto field : {&Gas::density, &Gas::energy, &Gas::xvel, &Gas::yvel}) {
    const std::span<double> to = given[sample.arrays.gas.*field];
    std::ranges::fill(to, 0);
    const std::span<const double> from = context[simulation.arrays.gas.*field];
    for (int j = 0; j <= grid.ny; ++j) {
      for (int i = 0; i <= grid.nx; ++i)
        to[grid.at(i, j)] = from[fine.at(i * fine.nx / grid.nx, j * fine.ny / grid.ny)];
    }
  }

  const HostArrays expected = solve(reference, sample, layout, given);
  // `cpu` finds sooner than the reference that a run fails.
  if (diagnose(grid, gas_in(sample, expected), clock_in(expected[sample.clock]))) return true;
  const auto find_sensitivity = [&] { return sensitivity(sample, layout, given); };
  return !judge(sample, solve(cpu, sample, layout, given), expected, tolerance, find_sensitivity).fault;
}

}  // namespace warpmark::hydro
