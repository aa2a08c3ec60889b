// Where the `snn` workload's network comes from: a seed, arrays of the user's, or an image and its templates.
#pragma once

#include <array>

#include "harness/workload.hpp"
#include "kernels/snn/snn.hpp"

namespace warpmark::snn {

inline constexpr int kMostNeurons = 1 << 25;
inline constexpr int kMostClasses = 1024;
inline constexpr int kMostSteps = 1 << 22;

/// How the network uses a model. Times are in ms.
struct ModelSettings {
  const char* name;
  Model model;
  double dt;
  /// Beyond this, forward Euler makes the voltage zigzag or run away.
  double longest_dt;
  /// Of a pixel with ink. Generated currents are uniform up to twice this.
  float current;
  /// What a level-2 neuron gets, as current times time, when exactly its template's neurons spike together.
  double charge;
  /// Enough to recognise an image at the usual `dt`.
  int recognition_steps;
  /// In the model's unit of voltage.
  double hundred_millivolts;
  /// Of one step, with an exponential or a division as eight.
  double operations;
};

inline constexpr std::array<ModelSettings, 4> kModels{{
    {"izhikevich", Model::izhikevich, 0.1, 1, 10, 25, 200, 100, 12},
    {"wilson", Model::wilson, 0.01, 0.05, 1, 0.5, 400, 1, 32},
    {"morris-lecar", Model::morris_lecar, 0.05, 3, 100, 1200, 800, 100, 54},
    {"hodgkin-huxley", Model::hodgkin_huxley, 0.01, 0.05, 10, 10, 800, 100, 94},
}};

const ModelSettings& model_of(const Request& request);
/// Refuses an unstable one.
double time_step_of(const Request& request);
double charge_of(const Request& request);

void open_files(Request& request);
void fill_network(const Request& request, std::span<float> currents, std::span<std::int8_t> weights,
                  std::span<double> gains);

}  // namespace warpmark::snn
