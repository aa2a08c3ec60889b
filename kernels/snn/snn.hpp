// A two-level spiking network, after Bhuiyan et al. Each level-1 neuron gets a constant current of its own.
// The weights of those that spike in a step are summed for each level-2 neuron, and drive it in the next.
// Level 1 is float32 in the fast variants. Level 2 is a few dozen neurons, and is always float64.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "kernels/runtime/portability.hpp"
#include "kernels/snn/models.h"

namespace warpmark::snn {

enum class Model : std::uint8_t {
  izhikevich = kSnnIzhikevich,
  wilson = kSnnWilson,
  morris_lecar = kSnnMorrisLecar,
  hodgkin_huxley = kSnnHodgkinHuxley
};

/// The most variables that a model has, and so the numbers that `states` needs for each neuron.
inline constexpr std::size_t kMostVariables = kSnnMostVariables;
using Variables = std::array<double, kMostVariables>;

// Both in the order of `equations-inl.h`.

WARPMARK_SHARED constexpr Variables start_state(Model model) {
  if (model == Model::izhikevich) return {-70 - SNN_ORIGIN(kSnnIzhikevich), -14 + 12.5};
  if (model == Model::wilson)
    return {-0.75 - SNN_ORIGIN(kSnnWilson), 0.265 - SNN_RESTING_R, 0.005 / 8, 0.015 / 24};
  if (model == Model::morris_lecar) return {-60.855, 0.01491539936};
  // NOLINTNEXTLINE(modernize-use-std-numbers): not 1 / pi.
  return {0, 0.05293248525724958, 0.5961207535084603, 0.3176769140606974};
}

WARPMARK_SHARED constexpr Variables step_factors(Model model, double dt) {
  constexpr double kExp1Over30 = 1.033895113513574;
  if (model == Model::izhikevich) return {dt, 0.04 * dt, 0.02 * dt};
  if (model == Model::wilson) return {dt, dt / 4.2, dt / 14, dt / 45};
  // The two halves of the cosh.
  if (model == Model::morris_lecar) return {dt / 10, 0.02 * dt / kExp1Over30, 0.02 * dt * kExp1Over30};
  return {dt, 0.07 * dt, 0.1 * dt};
}

/// One neuron's spikes in 32 steps, the earliest in bit 0. Steps past the last are zero.
using SpikeWord = std::uint32_t;
inline constexpr int kStepsPerWord = kSnnStepsPerWord;

struct Network {
  Model model = Model::izhikevich;
  /// In ms.
  double dt = 0;
  int steps = 0;
  /// Of level 1.
  int neurons = 0;
  /// The neurons of level 2.
  int classes = 0;
  /// [neurons]
  const float* currents = nullptr;
  /// [neurons][classes]. A class's weights of either sign must sum to within 32 bits.
  const std::int8_t* weights = nullptr;
  /// [classes]. A level-2 neuron's current is its gain times its input, if that is positive.
  const double* gains = nullptr;

  [[nodiscard]] WARPMARK_SHARED int words() const { return divide_up(steps, kStepsPerWord); }
  [[nodiscard]] WARPMARK_SHARED std::size_t inputs() const {
    return static_cast<std::size_t>(steps) * classes;
  }
};

struct Level1 {
  /// [words][neurons]
  SpikeWord* spikes = nullptr;
  /// [neurons], after the last step.
  float* voltages = nullptr;
};

struct Level2Voltages {
  /// In the step of the first spike, before any reset; zero without one.
  double first_peak = 0;
  double last = 0;
};

struct Level2 {
  /// [steps][classes]: the summed weights of the level-1 neurons that spiked in each step.
  std::int32_t* input = nullptr;
  /// [words][classes]
  SpikeWord* spikes = nullptr;
  /// [classes]
  Level2Voltages* voltages = nullptr;
};

void reference(const Network& network, const Level1& level1, const Level2& level2);
/// The reference's level 1 for one neuron.
void reference_neuron(const Network& network, int neuron, const Level1& level1);
/// The reference's input of level 2, from the spikes of level 1.
void reference_sums(const Network& network, const Level1& level1, std::int32_t* input);
/// Makes level 2's spikes and voltages from its input.
void run_level2(const Network& network, const std::int32_t* input, SpikeWord* spikes,
                Level2Voltages* voltages);

/// Returns a function that takes level 2 one step on, given a bit for each level-1 neuron that spiked in that
/// step. `level2` is complete after the last call.
std::function<void(std::span<const std::uint32_t>)> stepwise_level2(const Network& network,
                                                                    const Level2& level2);

void cpu(const Network& network, const Level1& level1, const Level2& level2);

/// On the device, level 2's input is first summed as [groups][steps][kGroupClasses], in whole groups of
/// classes and whole words of steps, so that the kernel needs no bounds. Of each 16 classes the even ones
/// come first, which is how the tensor cores deliver them.
inline constexpr int kGroupClasses = 48;

WARPMARK_SHARED std::size_t sum_index(const Network& network, int step, int c) {
  const auto group_steps = static_cast<std::size_t>(network.words()) * kStepsPerWord;
  return (c / kGroupClasses * group_steps + step) * kGroupClasses + c % kGroupClasses / 16 * 16 + c % 2 * 8 +
         c % 16 / 2;
}

inline std::size_t sums_length(const Network& network) {
  return sum_index(network, 0, round_up(network.classes, kGroupClasses));
}

void cuda(const Network& network, const Level1& level1, const Level2& level2, std::int32_t* sums,
          Stream stream);
void cuda_naive(const Network& network, const Level1& level1, const Level2& level2, float* states,
                std::int32_t* sums, Stream stream);
/// Step `step` (from 0) of level 1 alone. `fired` gets a bit for each neuron.
void cuda_level1_step(const Network& network, int step, const Level1& level1, float* states,
                      std::uint32_t* fired, Stream stream);
/// Copies finished `sums` to level 2's input, and runs level 2.
void cuda_level2(const Network& network, const std::int32_t* sums, const Level2& level2, Stream stream);

}  // namespace warpmark::snn
