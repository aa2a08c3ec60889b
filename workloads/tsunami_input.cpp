#include "workloads/tsunami_input.hpp"

#include <fmt/ranges.h>

#include <numeric>
#include <set>

#include "datasets/esri_grid.hpp"
#include "datasets/number_table.hpp"
#include "datasets/text_table.hpp"

namespace warpmark::tsunami {
namespace {

using datasets::Basin;
using datasets::PlanePoint;
using datasets::Rectangles;
using datasets::TriangleMesh;

static_assert(TriangleMesh::kBoundary == TSUNAMI_WALL);

constexpr int kOceanSteps = 100;
constexpr double kMostSamples = 1e7;
constexpr std::size_t kMostGauges = 10'000;

/// In the user's numbering.
struct Scene {
  TriangleMesh mesh;
  std::vector<double> bed;
  std::vector<double> stage;
  std::vector<double> wave{};
  std::vector<int> gauges{};
};

bool has(const Request& request, const char* name) { return request.params.contains(name); }

std::vector<double> for_each_triangle(const TriangleMesh& mesh, auto value_of) {
  std::vector<double> values(mesh.triangles.size());
#pragma omp parallel for schedule(static)
  for (std::size_t t = 0; t < values.size(); ++t) values[t] = value_of(t);
  return values;
}

const Basin& basin_of(const Request& request) {
  return *std::ranges::find(datasets::basins(), request.params.at("case").get<std::string>(), &Basin::name);
}

/// Rectangles are as near to squares as they can be, unless both counts are set.
Rectangles rectangles_over(PlanePoint corner, PlanePoint extent, const Request& request,
                           double usual_columns) {
  const auto whole = [](double count) { return std::max(1.0, std::round(count)); };
  const double aspect = extent.x / extent.y;
  const double columns = whole(
      request.params.value("columns", has(request, "rows") ? request.real("rows") * aspect : usual_columns));
  const double rows = whole(request.params.value("rows", columns / aspect));
  if (!(4 * columns * rows <= static_cast<double>(TriangleMesh::kMostTriangles))) {
    throw InputError("{} x {} rectangles make more than {} triangles", columns, rows,
                     TriangleMesh::kMostTriangles);
  }
  return {corner, extent, static_cast<std::size_t>(columns), static_cast<std::size_t>(rows)};
}

Rectangles rectangles_of(const Basin& basin, const Request& request) {
  return rectangles_over({-basin.extent.x / 2, -basin.extent.y / 2}, basin.extent, request, 1);
}

TriangleMesh mesh_of(const Rectangles& grid) {
  constexpr double kBytesPerTriangle = 100;
  require_host_memory(kBytesPerTriangle * static_cast<double>(grid.triangles()),
                      fmt::format("a mesh of {} x {} rectangles", grid.columns, grid.rows));
  return cross_mesh(grid);
}

/// `tag_of(triangle, edge)` names a boundary edge.
void open_inlet(const Request& request, TriangleMesh& mesh, const char* usual_tag, auto tag_of) {
  if (!has(request, "wave")) {
    if (has(request, "inlet")) throw InputError("an inlet needs a wave: --set wave=FILE");
    return;
  }
  const std::string wanted = datasets::lower_case(request.params.value("inlet", usual_tag));
  std::set<std::string> tags;
  for (std::size_t t = 0; t < mesh.across.size(); ++t) {
    for (int edge = 0; edge < 3; ++edge) {
      if (mesh.across[t][edge] >= 0) continue;
      const std::string tag = tag_of(t, edge);
      if (tag == wanted) mesh.across[t][edge] = TSUNAMI_INLET;
      if (!tag.empty()) tags.insert(tag);
    }
  }
  if (tags.contains(wanted)) return;
  throw InputError("no boundary is called {}; set inlet to where the wave enters, which can be {}",
                   datasets::excerpt(wanted),
                   tags.empty() ? "nothing: the mesh has no tags" : fmt::format("{}", fmt::join(tags, ", ")));
}

void open_side(const Request& request, TriangleMesh& mesh) {
  constexpr std::array kSides{"west", "south", "east", "north"};
  open_inlet(request, mesh, kSides[0],
             [&](std::size_t triangle, int /*edge*/) { return kSides[triangle % 4]; });
}

Scene generated_scene(const Request& request) {
  const Basin& basin = basin_of(request);
  const std::uint64_t seed = request.seed();
  TriangleMesh mesh = mesh_of(rectangles_of(basin, request));
  open_side(request, mesh);
  auto bed = for_each_triangle(mesh, [&](std::size_t t) { return basin.bed(mesh.centroid(t), seed); });
  auto stage = for_each_triangle(mesh, [&](std::size_t t) { return basin.stage(mesh.centroid(t), 0, seed); });
  return {std::move(mesh), std::move(bed), std::move(stage)};
}

Scene grid_scene(const Request& request, const std::filesystem::path& path) {
  const datasets::EsriGrid grid = datasets::read_esri_grid(path);
  const double shift = grid.names_corner && request.is("corner", "cell") ? 0.5 : 0;
  const PlanePoint corner{grid.origin.x + shift * grid.spacing.x, grid.origin.y + shift * grid.spacing.y};
  const PlanePoint cells{static_cast<double>(grid.columns - 1), static_cast<double>(grid.rows - 1)};
  const PlanePoint extent{cells.x * grid.spacing.x, cells.y * grid.spacing.y};
  const auto [lowest, highest] = std::ranges::minmax(grid.values);
  if (highest - lowest > 2 * std::max(extent.x, extent.y)) {
    throw InputError(
        "{}: elevations from {:g} to {:g} m on a grid of only {:g} x {:g}; if those are degrees, project it "
        "to metres",
        path.string(), lowest, highest, extent.x, extent.y);
  }
  // Four triangles to four cells.
  const Rectangles rectangles = rectangles_over(corner, extent, request, cells.x / 2);
  TriangleMesh mesh = mesh_of(rectangles);
  open_side(request, mesh);
  auto bed = for_each_triangle(mesh, [&](std::size_t t) {
    const PlanePoint at = mesh.centroid(t);
    return grid.at((at.x - corner.x) / grid.spacing.x, (at.y - corner.y) / grid.spacing.y);
  });
  std::vector<double> stage(bed.size(), request.params.value("level", 0.0));
  return {std::move(mesh), std::move(bed), std::move(stage)};
}

Scene tsh_scene(const Request& request, const std::filesystem::path& path) {
  for (const char* name : {"columns", "rows", "corner"}) {
    if (has(request, name))
      throw InputError("parameter '{}' applies to a grid, and {} is a mesh", name, path.string());
  }
  datasets::TshFile file = datasets::read_tsh(path);
  TriangleMesh& mesh = file.mesh;
  open_inlet(request, mesh, "open",
             [&](std::size_t triangle, int edge) { return file.tags[mesh.ends(triangle, edge)]; });
  if (!file.attributes.contains("elevation")) {
    throw InputError("{}: the vertices have no attribute called elevation", path.string());
  }
  const auto at_centroids = [&](const std::vector<double>& values) {
    return for_each_triangle(mesh, [&](std::size_t t) {
      const auto [a, b, c] = mesh.triangles[t];
      return (values[a] + values[b] + values[c]) / 3;
    });
  };
  auto bed = at_centroids(file.attributes.at("elevation"));
  auto stage = file.attributes.contains("stage") && !has(request, "level")
                   ? at_centroids(file.attributes.at("stage"))
                   : std::vector(bed.size(), request.params.value("level", 0.0));
  return {std::move(mesh), std::move(bed), std::move(stage)};
}

std::vector<double> read_wave(const std::filesystem::path& path) {
  const datasets::NumberTable table(path);
  if (table.columns() != 2 || table.rows() < 2) {
    throw InputError(
        "{}: a wave is at least two rows of time (s) and stage (m), but this is {} rows of {} numbers",
        path.string(), table.rows(), table.columns());
  }
  std::vector<double> rows(2 * table.rows());
  table.copy_to(rows);
  for (std::size_t row = 1; row < table.rows(); ++row) {
    if (rows[2 * row] > rows[2 * row - 2]) continue;
    throw InputError("{}: times must rise, but {} follows {} in row {} of the numbers", path.string(),
                     rows[2 * row], rows[2 * row - 2], row + 1);
  }
  return rows;
}

Json read_gauges(const std::filesystem::path& path, Scene& scene) {
  const auto objection = [&](const datasets::Place& gauge) -> std::optional<std::string> {
    if (scene.gauges.size() == kMostGauges) return fmt::format("there may be at most {} gauges", kMostGauges);
    if (const std::optional<int> triangle = scene.mesh.locate(gauge.point)) {
      scene.gauges.push_back(*triangle);
      return std::nullopt;
    }
    const auto [west, east] = std::ranges::minmax(scene.mesh.vertices, {}, &PlanePoint::x);
    const auto [south, north] = std::ranges::minmax(scene.mesh.vertices, {}, &PlanePoint::y);
    return fmt::format(
        "gauge {} at ({}, {}) is outside the mesh, which spans x {:.10g} to {:.10g} and y {:.10g} to {:.10g}",
        datasets::excerpt(gauge.name), gauge.point.x, gauge.point.y, west.x, east.x, south.y, north.y);
  };
  Json gauges = Json::array();
  for (const datasets::Place& gauge : datasets::read_places(path, objection)) {
    gauges.push_back({{"name", gauge.name}, {"x", gauge.point.x}, {"y", gauge.point.y}});
  }
  return gauges;
}

/// The least time in which a wave gets from a centroid to an edge, roughly.
double crossing_time(const Scene& scene) {
  double highest = -std::numeric_limits<double>::infinity();
  for (std::size_t at = 1; at < scene.wave.size(); at += 2) highest = std::max(highest, scene.wave[at]);
  return std::ranges::min(for_each_triangle(scene.mesh, [&](std::size_t t) {
    const PlanePoint centre = scene.mesh.centroid(t);
    double radius = std::numeric_limits<double>::infinity();
    for (const int vertex : scene.mesh.triangles[t]) {
      radius = std::min(
          radius,
          std::hypot(scene.mesh.vertices[vertex].x - centre.x, scene.mesh.vertices[vertex].y - centre.y) / 2);
    }
    return radius /
           std::sqrt(TSUNAMI_GRAVITY * std::max(1e-6, std::max(highest, scene.stage[t]) - scene.bed[t]));
  }));
}

Schedule schedule_of(const Request& request, const Basin* basin) {
  constexpr double kUsualLeastStep = 1e-6;
  Schedule schedule{.frames = request.params.value("frames", 1),
                    .least_dt = request.params.value("least_dt", kUsualLeastStep)};
  const double end =
      request.params.value("time", request.facts.value("wave_end", basin == nullptr ? 0 : basin->end_time));
  if (has(request, "steps") || (end <= 0 && basin != nullptr)) {
    for (const char* name : {"time", "interval", "frames"}) {
      if (has(request, name))
        throw InputError("parameter '{}' needs a run that ends at a time: set time, not steps", name);
    }
    schedule.end_step = request.params.value("steps", std::int64_t{kOceanSteps});
    return schedule;
  }
  if (end <= 0)
    throw InputError("nothing says how long to run: --set wave=FILE, time=SECONDS or steps=COUNT");
  constexpr int kUsualSamples = 100;
  const double even = end / round_up(basin == nullptr ? kUsualSamples : 1, schedule.frames);
  const double of_wave = request.facts.value("wave_spacing", even);
  schedule.end_time = end;
  schedule.interval = request.params.value("interval", std::min(of_wave, end / schedule.frames));
  // An end that is a multiple of the interval but for rounding gets no sliver of a last sample.
  const double samples = std::ceil(end / schedule.interval * (1 - 1e-12));
  if (samples > kMostSamples) {
    throw InputError("{} s in intervals of {} s is more than {} samples; set a longer interval", end,
                     schedule.interval, kMostSamples);
  }
  schedule.samples = static_cast<int>(samples);
  if (schedule.frames > schedule.samples) {
    throw InputError("{} frames need an interval of at most {} s", schedule.frames, end / schedule.frames);
  }
  return schedule;
}

std::vector<int> order_of(const Request& request, const TriangleMesh& mesh) {
  if (request.is("order", "hilbert")) return hilbert_order(mesh);
  if (request.is("order", "shuffled"))
    return datasets::shuffled_order(mesh.triangles.size(), request.params.value("seed", std::uint64_t{1}));
  std::vector<int> order(mesh.triangles.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

void place_scene(const Request& request, const Scene& scene, const Model& model, HostArrays& arrays) {
  const Arrays& to = model.arrays;
  const TriangleMesh& mesh = scene.mesh;
  const std::vector<int> order = order_of(request, mesh);
  std::vector<int> position(order.size());
#pragma omp parallel for schedule(static)
  for (std::size_t i = 0; i < order.size(); ++i) position[order[i]] = static_cast<int>(i);
#pragma omp parallel for schedule(static)
  for (std::size_t i = 0; i < order.size(); ++i) {
    const int t = arrays[to.numbers][i] = order[i];
    for (int edge = 0; edge < 3; ++edge) {
      const int link = mesh.across[t][edge];
      arrays[to.across][3 * i + edge] = link < 0 ? link : 4 * position[link / 4] + link % 4;
      arrays[to.corners][3 * i + edge] = mesh.triangles[t][edge];
    }
    arrays[to.bed][i] = scene.bed[t];
    arrays[to.first_stage][i] = std::max(scene.stage[t], scene.bed[t]);
  }
  for (std::size_t i = 0; i < mesh.vertices.size(); ++i) {
    arrays[to.vertices][2 * i] = mesh.vertices[i].x;
    arrays[to.vertices][2 * i + 1] = mesh.vertices[i].y;
  }
  std::ranges::copy(scene.wave, arrays[to.wave].begin());
  std::ranges::transform(scene.gauges, arrays[to.gauges].begin(), [&](int t) { return position[t]; });
}

Scene scene_of(const Request& request) {
  if (!request.input) {
    Scene scene = generated_scene(request);
    if (!has(request, "gauges")) scene.gauges = {scene.mesh.locate(basin_of(request).gauge).value_or(0)};
    return scene;
  }
  const bool is_grid = datasets::is_esri_grid(*request.input);
  if (!is_grid && datasets::lower_case(request.input->extension().string()) != ".tsh") {
    throw InputError("{}: neither an ESRI ASCII grid, which starts with ncols, nor named .tsh",
                     request.input->string());
  }
  return (is_grid ? grid_scene : tsh_scene)(request, *request.input);
}

}  // namespace

void open_files(Request& request) {
  Scene scene = scene_of(request);
  Json& facts = request.facts;
  if (has(request, "wave")) {
    scene.wave = read_wave(request.files.at("wave"));
    const std::size_t rows = scene.wave.size() / 2;
    const double end = scene.wave[2 * rows - 2];
    facts.update({{"wave_rows", rows},
                  {"wave_end", end},
                  {"wave_spacing", (end - scene.wave[0]) / static_cast<double>(rows - 1)}});
  }
  if (has(request, "gauges")) facts["gauges"] = read_gauges(request.files.at("gauges"), scene);
  facts.update({{"triangles", scene.mesh.triangles.size()},
                {"vertices", scene.mesh.vertices.size()},
                {"crossing_time", crossing_time(scene)}});
  request.opened = std::move(scene);
}

Outline outline_of(const Request& request) {
  const Json& facts = request.facts;
  Outline outline;
  Setup& setup = outline.setup;
  double crossing = facts.value("crossing_time", 0.0);
  if (has(request, "case")) {
    const Basin& basin = basin_of(request);
    const Rectangles grid = rectangles_of(basin, request);
    outline.basin = &basin;
    if (!facts.contains("gauges")) outline.gauges = {{"1", basin.gauge}};
    setup = {.manning = basin.manning, .triangles = grid.triangles(), .vertices = grid.vertices()};
    const double side = std::min(grid.extent.x / static_cast<double>(grid.columns),
                                 grid.extent.y / static_cast<double>(grid.rows));
    crossing = side / 6 / std::sqrt(TSUNAMI_GRAVITY * basin.deepest);
  } else {
    setup = {.triangles = facts.at("triangles"), .vertices = facts.at("vertices")};
  }
  for (const Json& gauge : facts.value("gauges", Json::array())) {
    outline.gauges.push_back({gauge.at("name"), {gauge.at("x"), gauge.at("y")}});
  }
  setup.scheme = request.is("scheme", "de1") ? kDe1 : kDe0;
  setup.manning = request.params.value("manning", setup.manning);
  const Schedule& schedule = setup.schedule = schedule_of(request, outline.basin);
  setup.gauges = outline.gauges.size();
  setup.wave_rows = facts.value("wave_rows", std::size_t{0});
  // The ocean's short runs stay wet and smooth, so the timed problem is spared the copy of another state.
  const bool is_tame = request.is("case", "ocean") && setup.wave_rows == 0 && schedule.end_step >= 0 &&
                       schedule.end_step <= kOceanSteps;
  setup.keeps_last_step = !is_tame;
  outline.likely_steps = schedule.end_step >= 0
                             ? static_cast<double>(schedule.end_step)
                             : schedule.end_time / std::max(schedule.least_dt, setup.scheme.cfl * crossing) +
                                   schedule.samples / 2.0;
  return outline;
}

void fill_model(const Request& request, const Model& model, HostArrays& arrays) {
  if (const auto* scene = std::any_cast<Scene>(&request.opened))
    return place_scene(request, *scene, model, arrays);
  place_scene(request, scene_of(request), model, arrays);
}

}  // namespace warpmark::tsunami
