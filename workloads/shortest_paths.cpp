#include "workloads/shortest_paths.hpp"

#include <cmath>
#include <numeric>

#include "harness/formats/picture.hpp"

namespace warpmark::shortest_paths {
namespace {

using dijkstra::kNoPath;
using dijkstra::kNoVertex;

const std::vector<std::int64_t>& ids_of(const datasets::GraphFile& file) {
  return std::visit([](const auto& graph) -> const auto& { return graph.ids; }, file);
}

Vertex position_of(std::int64_t source, std::span<const std::int64_t> ids,
                   const std::filesystem::path& path) {
  const auto found = std::ranges::lower_bound(ids, source);
  if (found != ids.end() && *found == source) return static_cast<Vertex>(found - ids.begin());
  throw InputError("{}: source {} is not a vertex; the file's ids run from {} to {}{}", path.string(), source,
                   ids.front(), ids.back(), source > ids.front() && source < ids.back() ? ", with gaps" : "");
}

template <class Weight>
void write_csv(auto&& id, std::span<const Weight> distance, std::span<const Vertex> predecessor,
               bool whole_numbers, OutputFile& file) {
  file.write("vertex,distance,predecessor\n");
  for (Vertex v = 0; v < std::ssize(distance); ++v) {
    if (distance[v] == kNoPath<Weight>) {
      file.print(FMT_COMPILE("{},inf,\n"), id(v));
    } else if (predecessor[v] == kNoVertex) {
      file.print(FMT_COMPILE("{},0,\n"), id(v));
    } else if (whole_numbers) {
      file.print(FMT_COMPILE("{},{},{}\n"), id(v), static_cast<std::int64_t>(distance[v]),
                 id(predecessor[v]));
    } else {
      file.print(FMT_COMPILE("{},{},{}\n"), id(v), distance[v], id(predecessor[v]));
    }
  }
}

/// A vertex without a predecessor is given as its own, since any number could be an id.
template <class Weight>
void write_array(auto&& id, std::span<const Weight> distance, std::span<const Vertex> predecessor,
                 OutputFile& file) {
  const auto exact_id = [&](Vertex v) {
    const auto value = static_cast<double>(id(v));
    if (std::abs(value) < datasets::kExactIntegers) return value;
    throw InputError("vertex id {} is too large for an array of float64; write CSV instead", id(v));
  };
  file.write(datasets::npy_header<double>({distance.size(), 3}));
  for (Vertex v = 0; v < std::ssize(distance); ++v) {
    const std::array<double, 3> row{exact_id(v),
                                    distance[v] == kNoPath<Weight> ? kNoPath<double> : distance[v],
                                    exact_id(predecessor[v] == kNoVertex ? v : predecessor[v])};
    file.write(datasets::as_text(std::span<const double>(row)));
  }
}

}  // namespace

Parameter source_parameter(std::string help, std::vector<Json> sizes) {
  return {.name = "source",
          .help = std::move(help),
          .sizes = std::move(sizes),
          .least = std::numeric_limits<std::int64_t>::min()};
}

Parameter edges_parameter() {
  return {.name = "edges",
          .help = "undirected mirrors every arc, whatever the file says",
          .fallback = "as-written",
          .choices = {"as-written", "undirected"},
          .applies = Applies::to_files};
}

const datasets::GraphFile& open_graph(Request& request) {
  const std::filesystem::path path = request.input.value_or("");
  const auto& file = request.opened.emplace<datasets::GraphFile>(
      datasets::open_graph_file(path, request.is("edges", "undirected")));
  const std::vector<std::int64_t>& ids = ids_of(file);
  const std::int64_t source = request.params.value("source", ids.front());
  const Vertex position = position_of(source, ids, path);
  const bool whole_numbers = std::visit([](const auto& graph) { return graph.has_integer_weights; }, file);
  const double bound = std::visit([](const auto& graph) { return graph.longest_path_bound(); }, file);
  // The sum of all distances is part of the result.
  if (whole_numbers ? bound >= datasets::kExactIntegers
                    : !std::isfinite(bound * static_cast<double>(ids.size()))) {
    throw InputError("{}: the weights are so large that distances could overflow; scale them down",
                     path.string());
  }
  request.params["source"] = source;
  request.params["vertices"] = ids.size();
  request.facts = {{"source_position", position},
                   {"whole_numbers", whole_numbers},
                   {"fits_32_bits", whole_numbers && bound < kNoPath<std::int32_t>}};
  return file;
}

const datasets::GraphFile* opened_graph(const Request& request) {
  return std::any_cast<datasets::GraphFile>(&request.opened);
}

Vertex source_of(const Request& request, Vertex vertices) {
  const auto source = request.facts.value("source_position", request.params.value("source", std::int64_t{0}));
  if (source >= 0 && source < vertices) return static_cast<Vertex>(source);
  throw InputError("source {} is not a vertex: the generated graph has 0 to {}", source, vertices - 1);
}

template <class Weight>
Json Answer::summary(std::span<const Weight> distance) const {
  std::size_t reached = 0;
  Weight farthest = 0;
  long double sum = 0;
  for (const Weight length : distance) {
    if (length == kNoPath<Weight>) continue;
    ++reached;
    farthest = std::max(farthest, length);
    sum += length;
  }
  const auto number = [&](long double value) -> Json {
    if (whole_numbers_ && value < 0x1p64L) return static_cast<std::uint64_t>(value);
    return static_cast<double>(value);
  };
  return {{"reached", reached}, {"max_distance", number(farthest)}, {"distance_sum", number(sum)}};
}

template <class Weight>
void Answer::write(const Request& request, std::span<const Weight> distance,
                   std::span<const Vertex> predecessor, Output& output) const {
  const datasets::GraphFile* file = opened_graph(request);
  const std::int64_t* ids = file != nullptr ? ids_of(*file).data() : nullptr;
  const auto id = [ids](Vertex vertex) { return ids != nullptr ? ids[vertex] : vertex; };
  if (output.is_npy()) {
    write_array(id, distance, predecessor, output.file());
  } else {
    write_csv(id, distance, predecessor, whole_numbers_, output.file());
  }
}

template <class Weight>
void Answer::draw(std::span<const Weight> distance, Picture& picture) const {
  constexpr double kMostBins = 100;
  const double farthest = summary(distance)["max_distance"];
  // Whole distances get bins of a whole width, or some bins would hold more of them than others.
  const double width = whole_numbers_ || farthest / kMostBins == 0 ? std::ceil((farthest + 1) / kMostBins)
                                                                   : farthest / kMostBins;
  const double start = whole_numbers_ ? -0.5 : 0;
  std::vector<double> counts(static_cast<std::size_t>(std::min(farthest / width + 1, kMostBins)));
  for (const Weight length : distance) {
    if (length != kNoPath<Weight>)
      ++counts[std::min(static_cast<std::size_t>(length / width), counts.size() - 1)];
  }
  const auto add_steps = [&](const std::string& title, const std::string& y_label) {
    picture.panel(title, "distance (in the weights' unit)", y_label)
        .line(2 * counts.size() + 1, [&](std::size_t corner) {
          const std::size_t edge = corner / 2;
          return plot::Point{start + static_cast<double>(edge) * width,
                             corner == 0 ? 0 : counts[(corner - 1) / 2]};
        });
  };
  add_steps("Distances from the source", fmt::format("vertices in each bin of {:.6g}", width));
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  add_steps(fmt::format("{:.0f} of {} vertices reached", counts.back(), distance.size()),
            "vertices within the distance");
}

template void Answer::draw(std::span<const std::int32_t>, Picture&) const;
template void Answer::draw(std::span<const double>, Picture&) const;
template Json Answer::summary(std::span<const std::int32_t>) const;
template Json Answer::summary(std::span<const double>) const;
template void Answer::write(const Request&, std::span<const std::int32_t>, std::span<const Vertex>,
                            Output&) const;
template void Answer::write(const Request&, std::span<const double>, std::span<const Vertex>, Output&) const;

}  // namespace warpmark::shortest_paths
