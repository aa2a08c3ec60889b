// Dijkstra's order on an adjacency matrix: the study of what copies cost.
#include "kernels/dijkstra/dijkstra.hpp"

#include <variant>

#include "workloads/shortest_paths.hpp"

namespace warpmark {
namespace {

using dijkstra::kNoVertex;
using dijkstra::Vertex;

/// The arrays and the variants, for one type of weight.
template <class Weight>
struct Search {
  Search(Layout& layout, const Request& request)
      : vertices(request.integer("vertices")),
        source(shortest_paths::source_of(request, vertices)),
        matrix(layout.input<Weight>("matrix", vertices * dijkstra::row_stride(vertices),
                                    request.is("matrix", "device") ? Role::resident : Role::input)),
        distance(layout.output<Weight>("distance", static_cast<std::size_t>(vertices))),
        order(layout.output<Vertex>("order", static_cast<std::size_t>(vertices))),
        mailbox(layout.scratch<std::uint64_t>("mailbox", dijkstra::kMailboxWords)) {}

  template <class Arrays>
  [[nodiscard]] dijkstra::Graph<Weight> graph(Arrays& arrays) const {
    return {arrays[matrix].data(), vertices, source};
  }
  dijkstra::Paths<Weight> paths(Context& context) const {
    return {context[distance].data(), context[order].data()};
  }

  /// The device relaxes a row, the host picks the next vertex, and the distances cross over in between.
  void round_trip(Context& context) const {
    const std::span<Vertex> settled = context.host(order);
    std::ranges::fill(settled, kNoVertex);
    std::vector<dijkstra::Rank<Weight>> closed(vertices);
    dijkstra::Candidate<Weight> next{0, source};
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

  Vertex vertices;
  Vertex source;
  Array<const Weight> matrix;
  Array<Weight> distance;
  Array<Vertex> order;
  Array<std::uint64_t> mailbox;
};

class Dijkstra : public Problem {
  using AnySearch = std::variant<Search<std::int32_t>, Search<double>>;

 public:
  explicit Dijkstra(const Request& request)
      : answer_(request),
        rounds_(request.facts.value("reached", request.integer("vertices"))),
        search_(shortest_paths::fits_32_bits(request) ? AnySearch(Search<std::int32_t>(layout, request))
                                                      : AnySearch(Search<double>(layout, request))) {}

  decltype(auto) visit(auto&& action) const { return std::visit(action, search_); }

  void fill(const Request& request, HostArrays& arrays) const override {
    visit([&](const auto& search) {
      shortest_paths::fill_matrix(request, arrays[search.matrix], search.vertices);
    });
  }

  [[nodiscard]] Work work() const override {
    return visit([&]<class Weight>(const Search<Weight>& search) {
      const double entries = static_cast<double>(rounds_) * search.vertices;
      return Work{.bytes = entries * sizeof(Weight),
                  .operations = 3 * entries,
                  .units = static_cast<double>(rounds_),
                  .arithmetic = std::is_integral_v<Weight> ? "int32" : "fp64"};
    });
  }

  [[nodiscard]] Json result(const HostArrays& arrays) const override {
    return visit([&](const auto& search) { return answer_.summary(arrays[search.distance]); });
  }

  void draw(const Request& /*request*/, const HostArrays& arrays, Picture& picture) const override {
    visit([&](const auto& search) { answer_.draw(arrays[search.distance], picture); });
  }

  void write(const Request& request, const HostArrays& arrays, Output& output) const override {
    visit([&](const auto& search) {
      std::vector<Vertex> predecessor(search.vertices);
      dijkstra::find_predecessors(search.graph(arrays), arrays[search.distance], arrays[search.order],
                                  predecessor);
      answer_.write(request, arrays[search.distance], predecessor, output);
    });
  }

 private:
  shortest_paths::Answer answer_;
  /// One for each vertex that the source reaches.
  Vertex rounds_;
  AnySearch search_;
};

void open(Request& request) {
  const datasets::GraphFile& file = shortest_paths::open_graph(request);
  const Vertex source = shortest_paths::source_of(request, request.integer("vertices"));
  request.facts["reached"] =
      std::visit([&](const auto& graph) { return graph.count_reachable(source); }, file);
}

auto for_either_weight(auto body) { return shortest_paths::for_any_type<Dijkstra>(body); }

const Registration registration({
    .name = "dijkstra",
    .summary = "Dijkstra's order on an adjacency matrix: what copies cost",
    .unit = "rounds",
    .accuracy = {.precision = shortest_paths::kPrecision, .ties = "the lowest vertex settles first"},
    .parameters = {{.name = "vertices",
                    .help = "vertices of a complete graph with weights 1 to 99,999",
                    .sizes = {256, 4096, 8192},
                    .most = datasets::kMostVertices,
                    .applies = Applies::to_generated},
                   shortest_paths::source_parameter(
                       "first vertex, by the file's own id; by default the lowest", {0, 0, 0}),
                   {.name = "matrix",
                    .help = "whether the matrix follows the transfer or stays on the device",
                    .fallback = "transfer",
                    .choices = {"transfer", "device"},
                    .swept = true},
                   shortest_paths::edges_parameter()},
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
    .reads = shortest_paths::kReads,
    .writes = shortest_paths::kWrites,
    .draws = shortest_paths::kDraws,
    .open = open,
    .studies_transfers = true,
});

}  // namespace
}  // namespace warpmark
