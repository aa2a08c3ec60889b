// Dijkstra's order on an adjacency matrix: the study of what copies cost.
#include "kernels/dijkstra/dijkstra.hpp"

#include <cmath>
#include <variant>

#include "datasets/graph.hpp"
#include "harness/workload.hpp"

namespace warpmark {
namespace {

using dijkstra::kNoPath;
using dijkstra::kNoVertex;
using dijkstra::Vertex;

constexpr int kHeaviestGenerated = 99'999;

/// The arrays and the variants, for one type of weight.
template <class Weight>
struct Search {
  Search(Layout& layout, const Request& request)
      : vertices(request.integer("vertices")),
        source(request.facts.value("source_position", request.integer<std::int64_t>("source"))),
        matrix(layout.input<Weight>("matrix", vertices * dijkstra::row_stride(vertices),
                                    request.is("matrix", "device") ? Role::resident : Role::input)),
        distance(layout.output<Weight>("distance", static_cast<std::size_t>(vertices))),
        order(layout.output<Vertex>("order", static_cast<std::size_t>(vertices))),
        mailbox(layout.scratch<std::uint64_t>("mailbox", dijkstra::kMailboxWords)) {}

  template <class Arrays>
  [[nodiscard]] dijkstra::Graph<Weight> graph(Arrays& arrays) const {
    return {arrays[matrix].data(), vertices, static_cast<Vertex>(source)};
  }
  dijkstra::Paths<Weight> paths(Context& context) const {
    return {context[distance].data(), context[order].data()};
  }

  /// The device relaxes a row, the host picks the next vertex, and the distances cross over in between.
  void round_trip(Context& context) const {
    const std::span<Vertex> settled = context.host(order);
    std::ranges::fill(settled, kNoVertex);
    std::vector<dijkstra::Rank<Weight>> closed(vertices);
    dijkstra::Candidate<Weight> next{0, static_cast<Vertex>(source)};
    for (std::size_t round = 0; next.exists(); ++round) {
      dijkstra::cuda_relax_row(graph(context), next, context[distance].data(), context.stream());
      const std::span<const Weight> tentative = context.to_host(distance);
      context.stage("select", [&] {
        settled[round] = next.vertex;
        closed[next.vertex] = ~dijkstra::Rank<Weight>{0};
        next = dijkstra::nearest_open<Weight>(tentative, closed);
      });
    }
  }

  void fill(const Request& request, HostArrays& arrays) const {
    const std::size_t stride = dijkstra::row_stride(vertices);
    if (const auto* file = std::any_cast<datasets::Graph>(&request.opened)) {
      datasets::fill_matrix(*file, arrays[matrix], stride, kNoPath<Weight>);
    } else {
      datasets::generate_matrix(request.seed(), kHeaviestGenerated, arrays[matrix], stride, kNoPath<Weight>);
    }
  }

  Vertex vertices;
  std::int64_t source;
  Array<const Weight> matrix;
  Array<Weight> distance;
  Array<Vertex> order;
  Array<std::uint64_t> mailbox;
};

class Dijkstra : public Problem {
  using AnySearch = std::variant<Search<std::int32_t>, Search<double>>;

 public:
  explicit Dijkstra(const Request& request)
      : whole_numbers_(request.facts.value("whole_numbers", true)),
        rounds_(request.facts.value("reached", request.integer("vertices"))),
        search_(request.facts.value("fits_32_bits", true) ? AnySearch(Search<std::int32_t>(layout, request))
                                                          : AnySearch(Search<double>(layout, request))) {
    const auto source = request.integer<std::int64_t>("source");
    const Vertex vertices = request.integer("vertices");
    // `open_graph` has checked a file's source against the file's own ids.
    if (request.facts.empty() && (source < 0 || source >= vertices)) {
      throw InputError("source {} is not a vertex: the generated graph has 0 to {}", source, vertices - 1);
    }
  }

  decltype(auto) visit(auto&& action) const { return std::visit(action, search_); }

  void fill(const Request& request, HostArrays& arrays) const override {
    visit([&](const auto& search) { search.fill(request, arrays); });
  }

  [[nodiscard]] Work work() const override {
    return visit([&]<class Weight>(const Search<Weight>& search) {
      const double entries = static_cast<double>(rounds_) * search.vertices;
      return Work{.bytes = entries * sizeof(Weight),
                  .operations = 3 * entries,
                  .units = static_cast<double>(rounds_)};
    });
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    std::size_t reached = 0;
    long double farthest = 0;
    long double sum = 0;
    visit([&]<class Weight>(const Search<Weight>& search) {
      for (const Weight distance : arrays[search.distance]) {
        if (distance == kNoPath<Weight>) continue;
        ++reached;
        farthest = std::max<long double>(farthest, distance);
        sum += distance;
      }
    });
    return {{"reached", reached}, {"max_distance", number(farthest)}, {"distance_sum", number(sum)}};
  }

  void write(const Request& request, const HostArrays& arrays, Output& place) const override {
    OutputFile& output = place.file();
    const auto* file = std::any_cast<datasets::Graph>(&request.opened);
    const auto id = [file](Vertex vertex) { return file != nullptr ? file->ids[vertex] : vertex; };
    output.write("vertex,distance,predecessor\n");
    visit([&]<class Weight>(const Search<Weight>& search) {
      const std::span<const Weight> distance = arrays[search.distance];
      std::vector<Vertex> predecessor(search.vertices);
      dijkstra::find_predecessors(search.graph(arrays), distance, arrays[search.order], predecessor);
      for (Vertex v = 0; v < search.vertices; ++v) {
        output.print(FMT_COMPILE("{},{},{}\n"), id(v),
                     distance[v] == kNoPath<Weight> ? "inf" : number(distance[v]).dump(),
                     predecessor[v] == kNoVertex ? "" : std::to_string(id(predecessor[v])));
      }
    });
  }

 private:
  [[nodiscard]] Json number(long double value) const {
    if (whole_numbers_ && value < 0x1p64L) return static_cast<std::uint64_t>(value);
    return static_cast<double>(value);
  }

  bool whole_numbers_;
  /// One for each vertex that the source reaches.
  Vertex rounds_;
  AnySearch search_;
};

void open_graph(Request& request) {
  const std::filesystem::path path = request.input.value_or("");
  datasets::Graph graph = datasets::read_graph(path, request.is("edges", "undirected"));
  const std::int64_t source = request.params.value("source", graph.ids.front());
  const std::optional<Vertex> position = graph.position_of(source);
  if (!position) {
    throw InputError("{}: source {} is not a vertex; the file's ids run from {} to {}{}", path.string(),
                     source, graph.ids.front(), graph.ids.back(),
                     source > graph.ids.front() && source < graph.ids.back() ? ", with gaps" : "");
  }
  const double bound = graph.longest_path_bound();
  if (graph.has_integer_weights ? bound >= datasets::kExactIntegers : !std::isfinite(bound)) {
    throw InputError("{}: the weights are so large that distances could overflow; scale them down",
                     path.string());
  }
  request.params["source"] = source;
  request.params["vertices"] = graph.ids.size();
  request.facts = {{"source_position", *position},
                   {"reached", graph.count_reachable(*position)},
                   {"whole_numbers", graph.has_integer_weights},
                   {"fits_32_bits", graph.has_integer_weights && bound < kNoPath<std::int32_t>}};
  request.opened = std::move(graph);
}

/// Adapts a variant that is written for either type of weight.
auto for_either_weight(auto body) {
  return [body](const Dijkstra& problem, Context& context) {
    problem.visit([&](const auto& search) { body(search, context); });
  };
}

const Registration registration({
    .name = "dijkstra",
    .summary = "Dijkstra's order on an adjacency matrix: what copies cost",
    .unit = "rounds",
    .accuracy = {.precision = "int32 where distances fit, else float64",
                 .ties = "the lowest vertex settles first"},
    .parameters = {{.name = "vertices",
                    .help = "vertices of a complete graph with weights 1 to 99,999",
                    .sizes = {256, 4096, 8192},
                    .most = datasets::kMostVertices,
                    .applies = Applies::to_generated},
                   {.name = "source",
                    .help = "first vertex, by the file's own id; by default the lowest",
                    .sizes = {0, 0, 0},
                    .least = std::numeric_limits<std::int64_t>::min()},
                   {.name = "matrix",
                    .help = "whether the matrix follows the transfer or stays on the device",
                    .fallback = "transfer",
                    .choices = {"transfer", "device"},
                    .swept = true},
                   {.name = "edges",
                    .help = "undirected mirrors every arc, whatever the file says",
                    .fallback = "as-written",
                    .choices = {"as-written", "undirected"},
                    .applies = Applies::to_files}},
    .make = make_problem<Dijkstra>,
    .variants = {cpu_variant<Dijkstra>("reference", for_either_weight([](const auto& s, Context& c) {
                                         dijkstra::reference(s.graph(c), s.paths(c));
                                       })),
                 cpu_variant<Dijkstra>("cpu", for_either_weight([](const auto& s, Context& c) {
                                         dijkstra::cpu(s.graph(c), s.paths(c));
                                       })),
                 gpu_variant<Dijkstra>("cuda", for_either_weight([](const auto& s, Context& c) {
                                         dijkstra::cuda(s.graph(c), s.paths(c), c[s.mailbox].data(),
                                                        c.stream());
                                       })),
                 gpu_variant<Dijkstra>("cuda-roundtrip", for_either_weight([](const auto& s, Context& c) {
                                         s.round_trip(c);
                                       }))},
    .reads = "DIMACS, Matrix Market, or a SNAP, GAP or CSV edge list",
    .writes = "CSV: vertex, distance, predecessor",
    .open = open_graph,
    .studies_transfers = true,
});

}  // namespace
}  // namespace warpmark
