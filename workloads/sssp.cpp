// Shortest paths from one vertex by the fastest exact method, on sparse or dense graphs.
#include "kernels/sssp/sssp.hpp"

#include <cmath>
#include <variant>

#include "datasets/sparse_graph.hpp"
#include "kernels/sssp/scratch.hpp"
#include "workloads/shortest_paths.hpp"

namespace warpmark {
namespace {

using sssp::Vertex;

/// The side of the largest square with at most 2^`scale` cells.
Vertex side_of(int scale) { return static_cast<Vertex>(std::sqrt(std::ldexp(1, scale))); }
datasets::Grid grid_of(const Request& request) { return {side_of(request.integer("scale"))}; }
datasets::Kronecker kronecker_of(const Request& request) { return {request.integer("scale")}; }

struct Extent {
  Vertex vertices = 0;
  std::size_t arcs = 0;
  bool is_dense = false;
};

Extent extent_of(const Request& request) {
  if (request.is("graph", "grid")) return {grid_of(request).vertices(), grid_of(request).arcs()};
  if (request.is("graph", "kron")) return {kronecker_of(request).vertices(), kronecker_of(request).arcs()};
  if (request.is("graph", "dense")) {
    const Vertex side = side_of(request.integer("scale") + 4);
    return {side, static_cast<std::size_t>(side) * side, true};
  }
  const Vertex vertices = request.integer("vertices");
  const std::size_t arcs = request.facts.at("arcs");
  return {vertices, arcs, datasets::is_dense(vertices, arcs)};
}

/// A graph's arrays as compressed rows.
template <class W>
struct Rows {
  using Weight = W;
  using Graph = sssp::Sparse<Weight>;

  Rows(Layout& layout, const Extent& extent)
      : sizes{.arcs = extent.arcs, .vertices = extent.vertices},
        offsets(layout.input<sssp::ArcIndex>("offsets", extent.vertices + std::size_t{1})),
        links(layout.input<sssp::Link<Weight>>("links", extent.arcs)) {}

  [[nodiscard]] Graph graph(auto& arrays, Vertex source) const {
    return {arrays[offsets].data(), arrays[links].data(), sizes.arcs, sizes.vertices, source};
  }

  /// Returns the source if it is the generator's to choose.
  std::optional<Vertex> fill(const Request& request, HostArrays& arrays) const {
    if (const datasets::GraphFile* file = shortest_paths::opened_graph(request)) {
      const auto for_each_arc = [file](auto&& visit) {
        for (const datasets::Arc& arc : std::get<datasets::Graph>(*file).arcs)
          visit(arc.from, arc.to, arc.weight);
      };
      datasets::compress_rows(for_each_arc, arrays[offsets], arrays[links]);
    } else if (request.is("graph", "grid")) {
      grid_of(request).generate(request.seed(), arrays[offsets], arrays[links]);
    } else {
      const datasets::Kronecker generator = kronecker_of(request);
      generator.generate(request.seed(), arrays[offsets], arrays[links]);
      if (!request.params.contains("source")) {
        return generator.pick_source<sssp::Link<Weight>>(request.seed(), arrays[offsets], arrays[links]);
      }
    }
    return std::nullopt;
  }

  Graph sizes;
  Array<const sssp::ArcIndex> offsets;
  Array<const sssp::Link<Weight>> links;
};

/// A graph's array as an adjacency matrix.
template <class W>
struct Matrix {
  using Weight = W;
  using Graph = sssp::Dense<Weight>;

  Matrix(Layout& layout, const Extent& extent)
      : sizes{.vertices = extent.vertices},
        matrix(layout.input<Weight>("matrix", extent.vertices * dijkstra::row_stride(extent.vertices))) {}

  [[nodiscard]] Graph graph(auto& arrays, Vertex source) const {
    return {arrays[matrix].data(), sizes.vertices, source};
  }

  std::optional<Vertex> fill(const Request& request, HostArrays& arrays) const {
    shortest_paths::fill_matrix(request, arrays[matrix], sizes.vertices);
    return std::nullopt;
  }

  Graph sizes;
  Array<const Weight> matrix;
};

/// All arrays, for one way to store the graph.
template <class Storage>
struct Search {
  Search(Layout& layout, const Extent& extent)
      : distance(
            layout.output<typename Storage::Weight>("distance", static_cast<std::size_t>(extent.vertices))),
        source(layout.input<Vertex>("source", std::size_t{1}, Role::resident)),
        storage(layout, extent),
        cpu_scratch(layout.host_scratch<std::byte>("cpu scratch", sssp::cpu_scratch_bytes(storage.sizes))),
        cuda_scratch(
            layout.device_scratch<std::byte>("cuda scratch", sssp::cuda_scratch_bytes(storage.sizes))) {}

  [[nodiscard]] auto graph(Context& context) const { return storage.graph(context, context.host(source)[0]); }
  [[nodiscard]] auto graph(const HostArrays& arrays) const {
    return storage.graph(arrays, arrays[source][0]);
  }

  void solve_on_cpu(Context& context) const {
    sssp::cpu(graph(context), context[distance].data(), context[cpu_scratch].data());
  }

  Array<typename Storage::Weight> distance;
  /// An array because a generator can choose it only once the graph exists.
  Array<const Vertex> source;
  Storage storage;
  Array<std::byte> cpu_scratch;
  Array<std::byte> cuda_scratch;
};

class Sssp : public Problem {
  using AnySearch = std::variant<Search<Rows<std::int32_t>>, Search<Rows<double>>,
                                 Search<Matrix<std::int32_t>>, Search<Matrix<double>>>;

 public:
  explicit Sssp(const Request& request)
      : extent_(extent_of(request)),
        source_(shortest_paths::source_of(request, extent_.vertices)),
        answer_(request),
        search_(shortest_paths::fits_32_bits(request) ? declare<std::int32_t>() : declare<double>()) {}

  decltype(auto) visit(auto&& action) const { return std::visit(action, search_); }

  void fill(const Request& request, HostArrays& arrays) const override {
    visit([&](const auto& search) {
      arrays[search.source][0] = search.storage.fill(request, arrays).value_or(source_);
    });
  }

  [[nodiscard]] Work work() const override {
    const auto arcs = static_cast<double>(extent_.arcs);
    return {.bytes = static_cast<double>(layout.bytes()),
            .operations = 2 * arcs,
            .units = arcs,
            .arithmetic = "int32"};
  }

  /// Only one set of distances passes the certificate, so equalling these is passing it.
  std::optional<std::string> expect_quickly(Context& context) const override {
    return visit([&](const auto& search) -> std::optional<std::string> {
      search.solve_on_cpu(context);
      if (sssp::certify(search.graph(context), context[search.distance].data()).fault) return std::nullopt;
      return "distances that pass the certificate";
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
      const sssp::Certificate certificate =
          sssp::certify(search.graph(arrays), arrays[search.distance].data());
      if (certificate.fault) throw std::logic_error("the distances are wrong: " + *certificate.fault);
      answer_.write(request, arrays[search.distance], certificate.predecessor, output);
    });
  }

 private:
  template <class Weight>
  AnySearch declare() {
    if (extent_.is_dense) return Search<Matrix<Weight>>(layout, extent_);
    return Search<Rows<Weight>>(layout, extent_);
  }

  Extent extent_;
  Vertex source_;
  shortest_paths::Answer answer_;
  AnySearch search_;
};

void open(Request& request) {
  const std::size_t arcs =
      std::visit([](const auto& graph) { return graph.count_arcs(); }, shortest_paths::open_graph(request));
  request.facts["arcs"] = arcs;
  if (arcs > sssp::kMostArcs && !extent_of(request).is_dense) {
    throw InputError("{}: the graph has {} arcs; the limit for a sparse one is {}",
                     request.input.value_or("").string(), arcs, sssp::kMostArcs);
  }
}

auto for_any_storage(auto body) { return shortest_paths::for_any_type<Sssp>(body); }

const Registration registration({
    .name = "sssp",
    .summary = "Shortest paths from one vertex, on sparse or dense graphs",
    .unit = "arcs",
    .accuracy = {.precision = shortest_paths::kPrecision, .ties = "distances do not depend on them"},
    .parameters = {{.name = "graph",
                    .help = "a square grid, a Graph 500 Kronecker graph, or a complete graph",
                    .fallback = "grid",
                    .choices = {"grid", "kron", "dense"},
                    .applies = Applies::to_generated,
                    .swept = true},
                   {.name = "scale",
                    .help = "grid and kron have 2^scale vertices; dense has 2^(scale + 4) arcs",
                    .sizes = {12, 20, 22},
                    .most = 26,
                    .applies = Applies::to_generated},
                   shortest_paths::source_parameter(
                       "first vertex, by the file's own id; by default the lowest, or for kron a seeded one",
                       {}),
                   shortest_paths::edges_parameter()},
    .make = make_problem<Sssp>,
    .variants = {cpu_variant<Sssp>("reference", for_any_storage([](const auto& s, Context& c) {
                                     sssp::reference(s.graph(c), c[s.distance].data());
                                   })),
                 cpu_variant<Sssp>("cpu",
                                   for_any_storage([](const auto& s, Context& c) { s.solve_on_cpu(c); })),
                 gpu_variant<Sssp>("cuda", for_any_storage([](const auto& s, Context& c) {
                                     sssp::cuda(s.graph(c), c[s.distance].data(), c[s.cuda_scratch].data(),
                                                c.stream());
                                   }))},
    .reads = shortest_paths::kReads,
    .writes = shortest_paths::kWrites,
    .draws = shortest_paths::kDraws,
    .open = open,
});

}  // namespace
}  // namespace warpmark
