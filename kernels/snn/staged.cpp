#include "kernels/snn/staged.hpp"

#include <algorithm>

#include "kernels/snn/bodies.h"
#include "kernels/snn/neuron.hpp"

namespace warpmark::snn {
namespace {

/// Enough parts of the neurons to fill a large GPU with threads, each of which has some work.
Index parts_of(const Network& network) {
  constexpr Index kThreads = 1 << 19;
  constexpr Index kLeastNeurons = 128;
  const Index wanted = kThreads / (Index{network.words()} * network.classes);
  return std::max<Index>(1, std::min(wanted, network.neurons / kLeastNeurons));
}

void reach_step(const Network& network, const Results& results, auto states, int step, Context& context) {
  const auto neurons = static_cast<std::size_t>(network.neurons);
  const std::size_t gates = SNN_VARIABLES(static_cast<int>(network.model)) - 1;
  context.reached(
      step + 1, "level 1",
      {{"voltage", states, {.columns = neurons}},
       {"gates", states, {.first = neurons, .columns = neurons, .rows = gates, .pitch = neurons}},
       {"spikes", results.spikes, {.first = step / kStepsPerWord * neurons, .columns = neurons}}});
}

void reach_sums(const Network& network, const Results& results, Context& context) {
  context.reached(network.steps, "sums", {{"level2_input", results.level2_input}});
}

void reach_level2(const Network& network, const Results& results, Context& context) {
  context.reached(network.steps, "level 2", {{"level2_spikes", results.level2_spikes}});
}

/// Gives a body's arguments what depends on the model.
template <class Arguments>
Arguments with_model(const Network& network, Arguments arguments) {
  arguments.model = static_cast<int>(network.model);
  arguments.steps = network.steps;
  std::ranges::copy(start_state(network.model), arguments.start);
  std::ranges::copy(step_factors(network.model, network.dt), arguments.dt);
  return arguments;
}

}  // namespace

std::size_t partial_sums_length(const Network& network) {
  return parts_of(network) * network.words() * kStepsPerWord * network.classes;
}

void portable(const Network& network, const Results& results, Array<float> states,
              Array<std::int32_t> partial_sums, Context& context) {
  const Level1 level1 = results.level1(context);
  const Level2 level2 = results.level2(context);
  const Index neurons = network.neurons;
  const Index classes = network.classes;
  Loops& loops = context.loops();

  SnnStep step = with_model(
      network,
      SnnStep{network.currents, context[states].data(), nullptr, level1.voltages, neurons, {}, {}, 0, 0, 0});
  for (; step.step < network.steps; ++step.step) {
    step.spikes = level1.spikes + step.step / kStepsPerWord * neurons;
    loops.for_each(snn_step_loop, step, {neurons});
    reach_step(network, results, states, step.step, context);
  }

  const SnnSums sums{level1.spikes,   network.weights,  context[partial_sums].data(),
                     level2.input,    neurons,          classes,
                     network.words(), parts_of(network)};
  loops.for_each(snn_sum_part_loop, sums, {classes, sums.parts * sums.words});
  loops.for_each(snn_sum_parts_loop, sums, {classes * network.steps});
  reach_sums(network, results, context);

  auto* voltages = reinterpret_cast<double*>(level2.voltages);
  loops.for_each(
      snn_level2_loop,
      with_model(network,
                 SnnLevel2{level2.input, network.gains, level2.spikes, voltages, classes, {}, {}, 0, 0}),
      {classes});
  reach_level2(network, results, context);
}

void staged_reference(const Network& network, const Results& results, Array<double> states,
                      Context& context) {
  const Level1 level1 = results.level1(context);
  const Level2 level2 = results.level2(context);
  const std::span<double> kept = context[states];
  const auto neurons = static_cast<std::size_t>(network.neurons);
  for (int step = 0; step < network.steps; ++step) {
    with_neuron<double>(network.model, [&]<class Neuron>(Neuron state) {
      for (std::size_t neuron = 0; neuron < neurons; ++neuron, state = {}) {
        for (int i = 0; i < Neuron::kVariables && step > 0; ++i) state.state[i] = kept[i * neurons + neuron];
        reference_step(network, state, typename Neuron::Step(network.dt), neuron, step, level1);
        for (int i = 0; i < Neuron::kVariables; ++i) kept[i * neurons + neuron] = state.state[i];
      }
    });
    reach_step(network, results, states, step, context);
  }
  reference_sums(network, level1, level2.input);
  reach_sums(network, results, context);
  run_level2(network, level2.input, level2.spikes, level2.voltages);
  reach_level2(network, results, context);
}

}  // namespace warpmark::snn
