// A whole hydrocode, by CloverLeaf's scheme: the study of copying for each kernel, staying resident and
// fusing.
#include "datasets/vtk.hpp"
#include "harness/formats/picture.hpp"
#include "harness/workload.hpp"
#include "kernels/hydro/judge.hpp"
#include "workloads/hydro_deck.hpp"

namespace warpmark::hydro {
namespace {

constexpr double kTolerance = 1e-9;

/// Workers never see the file, so its deck reaches them as facts.
void open_deck(Request& request) { request.facts = {{"deck", pack(read_deck(request.input.value_or("")))}}; }

/// Parameters that are set override a file's own values.
Deck deck_of(const Request& request) {
  const Json& params = request.params;
  const bool is_generated = request.facts.empty();
  Deck deck = is_generated ? generate_deck(params.at("setup").get<std::string>(), request.seed())
                           : unpack(request.facts.at("deck").get<std::vector<double>>());
  deck.x_cells = params.value("x_cells", deck.x_cells);
  deck.y_cells = params.value("y_cells", is_generated ? deck.x_cells : deck.y_cells);
  deck.limits.end_step = params.value("steps", deck.limits.end_step);
  deck.limits.end_time = params.value("end_time", deck.limits.end_time);
  return deck;
}

class Hydro : public Problem {
 public:
  explicit Hydro(const Request& request)
      : deck(deck_of(request)),
        simulation(layout, deck.grid(), deck.limits,
                   request.is("walls", "cloverleaf") ? Walls::cloverleaf : Walls::mirror) {}

  void fill(const Request& request, HostArrays& arrays) const override {
    for (const std::size_t state : paint(deck, simulation.walls, gas_in(simulation, arrays))) {
      if (request.input)
        fmt::print(stderr, "warning: {}: state {} covers no cell\n", request.input->string(), state);
    }
    std::ranges::copy(values_of(simulation.start()), arrays[simulation.clock].begin());
  }

  [[nodiscard]] Work work() const override {
    // Four fields are read and written. The operations are those of `physics.h`, less its comparisons.
    const double updates = static_cast<double>(grid().nx) * grid().ny * likely_steps(deck);
    return {.bytes = 64 * updates, .operations = 290 * updates, .units = updates, .arithmetic = "fp64"};
  }

  std::optional<std::string> expect_quickly(Context& context) const override {
    constexpr double kMostReferenceUpdates = 4e6;
    if (work().units <= kMostReferenceUpdates || !cpu_agrees_on_sample(simulation, context, kTolerance))
      return std::nullopt;
    cpu(simulation, context);
    return "the cpu variant, which agreed with the reference on a coarser grid of the same gas";
  }

  [[nodiscard]] Verdict check(const HostArrays& got, const HostArrays& expected,
                              double tolerance) const override {
    const auto [error, fault, excused] = judge(simulation, got, expected, tolerance, [&] {
      if (!sensitivity_) {
        HostArrays start = allocate_given(layout);
        fill({}, start);
        sensitivity_ = sensitivity(simulation, layout, start);
      }
      return *sensitivity_;
    });
    return {error, fault, excused};
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    const Clock clock = clock_in(arrays[simulation.clock]);
    if (const auto failure = diagnose(grid(), gas_in(simulation, arrays), clock))
      throw InputError("{}", *failure);
    const Summary summary = summarise(grid(), gas_in(simulation, arrays));
    return {{"steps", static_cast<int>(clock.steps)},
            {"time", clock.time},
            {"mass", summary.mass},
            {"internal_energy", summary.internal_energy},
            {"kinetic_energy", summary.kinetic_energy}};
  }

  [[nodiscard]] Json recorded_result(const HostArrays& arrays) const override {
    Json recorded = result(arrays);
    recorded["work_factor"] = clock_in(arrays[simulation.clock]).steps / likely_steps(deck);
    return recorded;
  }

  void write(const Request& /*request*/, const HostArrays& arrays, Output& output) const override {
    const GasFields<const double*> gas = gas_in(simulation, arrays);
    const std::size_t columns = grid().nx;
    const auto cells = [&](const double* field) { return in_order(field, columns); };
    const auto nodes = [&](const double* field) { return in_order(field, columns + 1); };
    const auto pressure = [&](std::size_t k) {
      return hydro_pressure({cells(gas.density)(k), cells(gas.energy)(k)});
    };
    datasets::write_vtk([&](std::string_view bytes) { output.file().write(bytes); },
                        datasets::VtkGrid{{columns, static_cast<std::size_t>(grid().ny)},
                                          {grid().xmin, grid().ymin},
                                          {grid().dx, grid().dy}},
                        {.time = clock_in(arrays[simulation.clock]).time,
                         .cell_data = {{"density", {cells(gas.density)}},
                                       {"energy", {cells(gas.energy)}},
                                       {"pressure", {pressure}}},
                         .point_data = {{"velocity", {nodes(gas.xvel), nodes(gas.yvel)}}}});
  }

  void draw(const Request& /*request*/, const HostArrays& arrays, Picture& picture) const override {
    const Clock clock = clock_in(arrays[simulation.clock]);
    const FieldWindow cells = window_of(grid());
    const std::span<const double> density = arrays[simulation.arrays.gas.density].subspan(cells.first);
    const Box& box = deck.domain;
    picture.panel(fmt::format("Density at time {:.4g}, after {} steps", clock.time, clock.steps), "x", "y")
        .image({cells.columns, cells.rows, plot::Bounds{box.xmin, box.xmax, box.ymin, box.ymax}},
               [&](std::size_t i, std::size_t j) { return density[j * cells.pitch + i]; },
               {.label = "density (the deck's units)"});
  }

  Deck deck;
  Simulation simulation;

 private:
  [[nodiscard]] const Grid& grid() const { return simulation.grid; }

  /// A field without its padding.
  struct InOrder {
    const double* first;
    std::size_t columns;
    std::size_t pitch;

    double operator()(std::size_t k) const { return first[k / columns * pitch + k % columns]; }
  };

  [[nodiscard]] InOrder in_order(const double* field, std::size_t columns) const {
    return {field + grid().at(0, 0), columns, static_cast<std::size_t>(grid().pitch())};
  }

  /// It costs two runs, and few problems need it.
  mutable std::optional<Distance> sensitivity_;
};

const Registration registration({
    .name = "hydro",
    .summary = "Compressible gas on a staggered grid, by CloverLeaf's scheme",
    .unit = "cell-steps",
    .accuracy = {.precision = "float64",
                 .tolerance = kTolerance,
                 .ties = "a flow that amplifies rounding may differ as much as it does from a nudged start"},
    .parameters =
        {{.name = "setup",
          .help = "the generated deck: CloverLeaf's benchmark, a shock tube, or seeded blasts",
          .fallback = "benchmark",
          .choices = {"benchmark", "tube", "blasts"},
          .applies = Applies::to_generated},
         {.name = "x_cells", .help = "cells along x", .sizes = {60, 480, 3840}, .most = kMostCellsAlongAxis},
         {.name = "y_cells",
          .help = "cells along y; for a generated deck, by default as many as along x",
          .most = kMostCellsAlongAxis},
         {.name = "steps", .help = "the most time steps", .sizes = {20, 87, 87}, .most = kMostSteps},
         {.name = "end_time",
          .help = "stop after the step that passes this time",
          .takes = Takes::real,
          .range = {kLeastTimestep, 1e30}},
         {.name = "walls",
          .help = "true mirrors, which conserve mass, or CloverLeaf's, which leak a little",
          .fallback = "mirror",
          .choices = {"mirror", "cloverleaf"}}},
    .make = make_problem<Hydro>,
    .variants = {cpu_variant<Hydro>("reference",
                                    [](const Hydro& p, Context& c) { reference(p.simulation, c); }),
                 cpu_variant<Hydro>("cpu", [](const Hydro& p, Context& c) { cpu(p.simulation, c); }),
                 gpu_variant<Hydro>("cuda", [](const auto& p, Context& c) { cuda(p.simulation, c); }),
                 gpu_variant<Hydro>("cuda-roundtrip",
                                    [](const Hydro& p, Context& c) {
                                      staged(p.simulation, c, Residence::round_trip);
                                    })},
    .portable = computation<Hydro>([](const Hydro& p, Context& c) {
      staged(p.simulation, c, Residence::resident);
    }),
    .reads = "a CloverLeaf input deck",
    .writes = "VTK: density, energy, pressure and velocity at the end",
    .draws = "the density at the end",
    .open = open_deck,
});

}  // namespace
}  // namespace warpmark::hydro
