// What `dijkstra` and `sssp` share: users' graphs, the source, the result and the output.
#pragma once

#include <span>

#include "datasets/graph_npy.hpp"
#include "harness/workload.hpp"
#include "kernels/dijkstra/dijkstra.hpp"

namespace warpmark::shortest_paths {

using dijkstra::Vertex;

inline constexpr const char* kReads = "DIMACS, Matrix Market, a SNAP, GAP or CSV edge list, or .npy";
inline constexpr const char* kWrites = "CSV or .npy: vertex, distance, predecessor";
inline constexpr const char* kDraws = "how many vertices lie at and within each distance";
inline constexpr std::string_view kPrecision = "int32 where distances fit, else float64";
inline constexpr int kHeaviestInMatrix = 99'999;

Parameter source_parameter(std::string help, std::vector<Json> sizes);
Parameter edges_parameter();

/// Reads and checks the request's input, and sets `vertices`, `source` and the facts that are read below.
const datasets::GraphFile& open_graph(Request& request);
/// Null for a generated graph.
const datasets::GraphFile* opened_graph(const Request& request);

/// Whether `std::int32_t` holds the weights and distances.
inline bool fits_32_bits(const Request& request) { return request.facts.value("fits_32_bits", true); }
/// The position of the vertex that `source` names.
Vertex source_of(const Request& request, Vertex vertices);

/// The user's graph, or else a complete one.
template <class Weight>
void fill_matrix(const Request& request, std::span<Weight> matrix, Vertex vertices) {
  const std::size_t stride = dijkstra::row_stride(vertices);
  constexpr Weight kNoArc = dijkstra::kNoPath<Weight>;
  if (const datasets::GraphFile* file = opened_graph(request)) {
    std::visit([&](const auto& graph) { graph.fill_matrix(matrix, stride, kNoArc); }, *file);
  } else {
    datasets::generate_matrix(request.seed(), kHeaviestInMatrix, matrix, stride, kNoArc);
  }
}

/// Presents distances: as integers if the weights are whole, whichever type holds them.
class Answer {
 public:
  explicit Answer(const Request& request) : whole_numbers_(request.facts.value("whole_numbers", true)) {}

  template <class Weight>
  [[nodiscard]] Json summary(std::span<const Weight> distance) const;
  template <class Weight>
  void write(const Request& request, std::span<const Weight> distance, std::span<const Vertex> predecessor,
             Output& output) const;
  template <class Weight>
  void draw(std::span<const Weight> distance, Picture& picture) const;

 private:
  bool whole_numbers_;
};

/// Adapts a variant to a problem that `visit`s one of several types.
template <class Derived>
auto for_any_type(auto body) {
  return [body](const Derived& problem, Context& context) {
    problem.visit([&](const auto& search) { body(search, context); });
  };
}

}  // namespace warpmark::shortest_paths
