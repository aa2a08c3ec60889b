// A tsunami model on unstructured triangles: the study of a whole application's copies, fusion and mesh
// order.
#include "datasets/vtk.hpp"
#include "harness/formats/picture.hpp"
#include "harness/names.hpp"
#include "kernels/tsunami/solution.hpp"
#include "kernels/tsunami/verify.hpp"
#include "workloads/tsunami_input.hpp"

namespace warpmark::tsunami {
namespace {

/// Triangle-stages that the reference takes in about a second.
constexpr double kAffordable = 5e6;

class Tsunami : public Problem {
 public:
  explicit Tsunami(const Request& request) : outline_(outline_of(request)), model_(layout, outline_.setup) {}

  [[nodiscard]] const Model& model() const { return model_; }

  void fill(const Request& request, HostArrays& arrays) const override {
    fill_model(request, model_, arrays);
  }

  [[nodiscard]] Work work() const override { return work_of(outline_.likely_steps); }

  std::optional<std::string> expect_quickly(Context& context) const override {
    trusted()(model_, context);
    const HostArrays run = arrays_of(context);
    if (const Fault fault = breakdown(model_, run)) throw std::runtime_error(*fault);
    if (trusted() == reference) return "the reference";
    const auto steps = std::max<std::int64_t>(2, std::llround(kAffordable / 2 / work_of(1).units));
    if (const Fault fault = judge_.compare_opening(run, steps)) {
      throw std::runtime_error(fmt::format("cpu differs from the reference: {}", *fault));
    }
    return fmt::format("cpu, which equalled the reference over the first {} steps", steps);
  }

  [[nodiscard]] Verdict check(const HostArrays& got, const HostArrays& expected,
                              double /*tolerance*/) const override {
    auto [error, fault, drifted] = judge_(got, expected);
    return {error, std::move(fault), drifted};
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    if (const Fault fault = breakdown(model_, arrays)) throw InputError("{}", *fault);
    const Solution run(model_, arrays, arrays);
    Json result{{"triangles", model_.triangles},   {"steps", run.clock.steps},
                {"time", run.clock.time},          {"volume", run.volume(run.last_frame)},
                {"initial_volume", run.volume(0)}, {"added_volume", run.added_volume()}};
    if (outline_.basin != nullptr && outline_.basin->is_exact && model_.manning == 0 &&
        model_.wave_rows == 0) {
      result["error"] = error_from_exact(run);
    }
    Json& gauges = result["gauges"] = Json::array();
    for (std::size_t i = 0; i < model_.gauges; ++i) {
      const auto& [name, point] = outline_.gauges[i];
      gauges.push_back({{"name", name},
                        {"x", point.x},
                        {"y", point.y},
                        {"peak", run.peaks[2 * i]},
                        {"peak_time", run.peaks[2 * i + 1]}});
    }
    return result;
  }

  [[nodiscard]] Json recorded_result(const HostArrays& arrays) const override {
    Json recorded = result(arrays);
    recorded["work_factor"] = recorded.at("steps").get<double>() / outline_.likely_steps;
    return recorded;
  }

  void write(const Request& /*request*/, const HostArrays& arrays, Output& output) const override {
    const Solution run(model_, arrays, arrays);
    if (model_.gauges > 0) write_gauges(run, output.file("gauges.csv"));
    write_frames(run, arrays, output);
  }

  void draw(const Request& /*request*/, const HostArrays& arrays, Picture& picture) const override {
    const Solution run(model_, arrays, arrays);
    picture.columns = 1;
    draw_surface(run, picture);
    if (model_.gauges == 0) return;
    constexpr std::size_t kMostLines = 10;
    plot::Panel& panel =
        picture.panel(model_.gauges > kMostLines ? fmt::format("The first {} gauges", kMostLines) : "Gauges",
                      "time (s)", "stage (m)");
    for (std::size_t gauge = 0; gauge < std::min(kMostLines, model_.gauges); ++gauge) {
      const auto point = [&](std::size_t sample) {
        return plot::Point{time_of(run, static_cast<int>(sample)),
                           run.series[sample * model_.gauges + gauge]};
      };
      panel.line(model_.schedule.samples + 1, point, {.label = outline_.gauges[gauge].name});
    }
  }

 private:
  /// A stage reads and writes the state, and reads the bed, the neighbours, the corners and half a vertex.
  /// Each comparison, division and root of `equations-inl.h` counts as one operation.
  [[nodiscard]] Work work_of(double steps) const {
    const double stages = steps * model_.scheme.stages * static_cast<double>(model_.triangles);
    return {.bytes = 88 * stages, .operations = 400 * stages, .units = stages, .arithmetic = "fp64"};
  }

  [[nodiscard]] Judge::Variant trusted() const {
    return work_of(outline_.likely_steps).units <= kAffordable ? reference : cpu;
  }

  HostArrays arrays_of(Context& context) const {
    HostArrays arrays;
    for (std::size_t i = 0; i < layout.arrays().size(); ++i) {
      arrays.buffers.push_back(
          {layout.arrays()[i].is_scratch() ? Bytes() : context[Array<std::byte>{i}], {}});
    }
    return arrays;
  }

  [[nodiscard]] double error_from_exact(const Solution& run) const {
    const auto exact = [&](std::size_t t) {
      const auto [x, y] = run.centroid(t);
      return std::max(0.0, outline_.basin->stage({x, y}, run.clock.time, 0) - run.bed[t]);
    };
    return run.integral([&](std::size_t t) { return std::abs(run.depth(run.last_frame, t) - exact(t)); }) /
           run.integral(exact);
  }

  [[nodiscard]] double time_of(const Solution& run, int sample) const {
    return sample == model_.schedule.samples ? run.clock.time : model_.schedule.time_of(sample);
  }

  void write_gauges(const Solution& run, OutputFile& file) const {
    file.write("time");
    for (const datasets::Place& gauge : outline_.gauges) file.print(FMT_COMPILE(",{}"), csv_cell(gauge.name));
    for (int sample = 0; sample <= model_.schedule.samples; ++sample) {
      file.print(FMT_COMPILE("\n{:.12g}"), time_of(run, sample));
      for (const double stage : run.series.subspan(sample * model_.gauges, model_.gauges))
        file.print(FMT_COMPILE(",{}"), stage);
    }
    file.write("\n");
  }

  void write_frames(const Solution& run, const HostArrays& arrays, Output& output) const {
    const std::span<const double> vertices = arrays[model_.arrays.vertices];
    const std::span<const int> corners = arrays[model_.arrays.corners];
    std::vector<std::size_t> position(model_.triangles);
    for (std::size_t t = 0; t < position.size(); ++t) position[run.numbers[t]] = t;
    const datasets::VtkTriangles mesh{
        model_.vertices,
        {[&](std::size_t i) { return vertices[2 * i]; }, [&](std::size_t i) { return vertices[2 * i + 1]; }},
        model_.triangles,
        [&](std::size_t i) { return corners[3 * position[i / 3] + i % 3]; }};
    const Schedule& schedule = model_.schedule;
    for (int frame = 0, sample = 0; frame <= schedule.frames; ++frame) {
      while (schedule.frames_until(sample) < frame) ++sample;
      const auto part = [&](double TsunamiState::* member) {
        return [&, member](std::size_t number) { return run.state(frame, position[number]).*member; };
      };
      OutputFile& file = output.file(fmt::format("frame_{:04}.vtk", frame));
      write_vtk(
          [&](std::string_view bytes) { file.write(bytes); }, mesh,
          {.time = time_of(run, sample),
           .cell_data = {{"stage", {part(&TsunamiState::stage)}},
                         {"elevation", {[&](std::size_t number) { return run.bed[position[number]]; }}},
                         {"depth", {[&](std::size_t number) { return run.depth(frame, position[number]); }}},
                         {"momentum", {part(&TsunamiState::x_momentum), part(&TsunamiState::y_momentum)}}}});
      file.flush();
    }
  }

  void draw_surface(const Solution& run, Picture& picture) const {
    const auto stage = [&](std::size_t t) { return run.state(run.last_frame, t).stage; };
    double deepest = 0;
    for (std::size_t t = 0; t < run.triangles(); ++t)
      deepest = std::max(deepest, run.depth(run.last_frame, t));
    const auto is_wet = [&](std::size_t t) { return run.depth(run.last_frame, t) > 1e-4 * deepest; };
    // A film that the wave left on a slope would stretch the colours to the height of the land.
    plot::ColourScale scale{.label = "stage (m); land is grey"};
    for (std::size_t t = 0; t < run.triangles(); ++t) {
      if (run.depth(run.last_frame, t) <= 0.02 * deepest) continue;
      scale.low = std::min(scale.low.value_or(stage(t)), stage(t));
      scale.high = std::max(scale.high.value_or(stage(t)), stage(t));
    }
    const auto corners = [&](std::size_t t) {
      plot::Panel::Triangle triangle;
      for (int i = 0; i < 3; ++i) triangle[i] = {run.corner(t, i).x, run.corner(t, i).y};
      return triangle;
    };
    std::vector<plot::Marker> markers;
    markers.reserve(outline_.gauges.size());
    for (const auto& [name, point] : outline_.gauges) markers.push_back({point.x, point.y, name});
    picture.panel(fmt::format("Surface at {:.6g} s", run.clock.time), "x (m)", "y (m)")
        .mesh(run.triangles(), corners, [&](std::size_t t) { return is_wet(t) ? NAN : 0.7; },
              {.palette = plot::Palette::grey, .low = 0, .high = 1})
        .mesh(
            run.triangles(), corners, [&](std::size_t t) { return is_wet(t) ? stage(t) : NAN; }, scale)
        .markers(markers);
  }

  Outline outline_;
  Model model_;
  Judge judge_{model_, trusted()};
};

std::vector<Json> basin_names() {
  const Names names = names_of(datasets::basins(), &datasets::Basin::name);
  return {names.begin(), names.end()};
}

Parameter real_parameter(std::string name, std::string help, double least, double most,
                         Applies applies = Applies::always) {
  return {.name = std::move(name),
          .help = std::move(help),
          .applies = applies,
          .takes = Takes::real,
          .range = {least, most}};
}

const Registration registration({
    .name = "tsunami",
    .summary = "Shallow water on triangles, with wetting, drying and friction",
    .unit = "tri-stages",
    .accuracy = {.precision = "float64",
                 .tolerance = kTolerance,
                 .ties =
                     "where rounding is amplified, a run may differ 100 times as much as a nudged twin does"},
    .parameters =
        {{.name = "case",
          .help = "a seeded ocean, two dam breaks, a bowl that sloshes, or a lake at rest",
          .fallback = "ocean",
          .choices = basin_names(),
          .applies = Applies::to_generated},
         {.name = "scheme",
          .help = "Euler, or the sharper Runge-Kutta",
          .fallback = "de0",
          .choices = {"de0", "de1"}},
         {.name = "order",
          .help = "in which the triangles are computed; results keep the input's",
          .fallback = "hilbert",
          .choices = {"input", "shuffled", "hilbert"}},
         {.name = "columns",
          .help = "rectangles of four triangles along x; for a grid, by default one for two cells",
          .sizes = {12, 200, 1000},
          .most = 1 << 26},
         {.name = "rows", .help = "along y; by default as many as make squares", .most = 1 << 26},
         {.name = "wave", .help = "rows of time (s) and stage (m) at the inlet", .takes = Takes::file},
         {.name = "inlet",
          .help = "a grid's side, by default west; or a mesh's tag, by default open",
          .takes = Takes::text},
         {.name = "gauges", .help = "rows of name, x and y", .takes = Takes::file},
         real_parameter("manning", "friction in s/m^(1/3); by default none, and 0.025 for the ocean", 0, 10),
         real_parameter("level", "the still water's stage in m; by default 0", -1e5, 1e5, Applies::to_files),
         {.name = "corner",
          .help = "whether a grid's xllcorner is its first point (the default) or that point's cell's corner",
          .choices = {"point", "cell"},
          .applies = Applies::to_files},
         real_parameter("time", "seconds to simulate; by default the wave's or the case's", 1e-9, 1e9),
         {.name = "steps", .help = "steps to take in place of a time; 100 for the ocean", .most = 1LL << 40},
         real_parameter("interval", "seconds between the gauges' samples; by default the wave's", 1e-9, 1e9),
         {.name = "frames", .help = "VTK frames after the first; by default 1", .most = 500},
         real_parameter("least_dt", "a shorter time step stops the run; by default 1e-6 s", 1e-15, 100)},
    .make = make_problem<Tsunami>,
    .variants = {cpu_variant<Tsunami>("reference",
                                      [](const Tsunami& p, Context& c) { reference(p.model(), c); }),
                 cpu_variant<Tsunami>("cpu", [](const Tsunami& p, Context& c) { cpu(p.model(), c); }),
                 gpu_variant<Tsunami>("cuda", [](const auto& p, Context& c) { cuda(p.model(), c); }),
                 gpu_variant<Tsunami>("cuda-roundtrip",
                                      [](const Tsunami& p, Context& c) {
                                        staged(p.model(), c, Residence::round_trip);
                                      })},
    .portable = computation<Tsunami>([](const Tsunami& p, Context& c) {
      staged(p.model(), c, Residence::resident);
    }),
    .reads = "an ESRI ASCII grid of elevations, or an ANUGA .tsh mesh",
    .writes = "a folder: gauges.csv and VTK frames",
    .writes_folder = true,
    .draws = "the surface at the end, and the gauges",
    .open = open_files,
});

}  // namespace
}  // namespace warpmark::tsunami
