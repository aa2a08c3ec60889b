// Turns a request for `tsunami`, generated or with files, into a model and its input.
#pragma once

#include "datasets/basins.hpp"
#include "datasets/places.hpp"
#include "harness/workload.hpp"
#include "kernels/tsunami/tsunami.hpp"

namespace warpmark::tsunami {

/// What the problem's constructor needs, which is all known without the mesh.
struct Outline {
  Setup setup;
  /// Null for a file.
  const datasets::Basin* basin = nullptr;
  std::vector<datasets::Place> gauges;
  /// Exact if the run ends at a step, and otherwise from the first time step.
  double likely_steps = 0;
};

void open_files(Request& request);
Outline outline_of(const Request& request);
void fill_model(const Request& request, const Model& model, HostArrays& arrays);

}  // namespace warpmark::tsunami
