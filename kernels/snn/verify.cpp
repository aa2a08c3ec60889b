#include "kernels/snn/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace warpmark::snn {
namespace {

bool same_train(const Network& network, int exact_steps, std::size_t neuron, const Activity& got,
                const Activity& expected) {
  int surplus = 0;
  for (std::size_t word = 0; word < static_cast<std::size_t>(network.words()); ++word) {
    const std::size_t at = word * network.neurons + neuron;
    if (std::cmp_less(word * kStepsPerWord, exact_steps) && got.spikes[at] != expected.spikes[at])
      return false;
    surplus += std::popcount(got.spikes[at]) - std::popcount(expected.spikes[at]);
  }
  return std::abs(surplus) <= 1;
}

/// A sample of a few hundred could exceed any share by chance, so it may have up to four exceptions.
std::size_t exceptions_allowed(std::size_t sample, std::size_t one_in) {
  return std::max(sample / one_in, std::min<std::size_t>(4, sample / 16));
}

/// Whether level 2's input in a word of steps is right; if not, says where.
Fault check_word_sums(const Network& network, const Activity& got, std::size_t word) {
  const auto classes = static_cast<std::size_t>(network.classes);
  const std::span<const SpikeWord> spikes = got.spikes.subspan(word * network.neurons, network.neurons);
  const std::size_t first_step = word * kStepsPerWord;
  const std::size_t steps = std::min<std::size_t>(kStepsPerWord, network.steps - first_step);
  std::vector<std::int32_t> sums(steps * classes);
  for (std::size_t neuron = 0; neuron < spikes.size(); ++neuron) {
    for (SpikeWord rest = spikes[neuron]; rest != 0; rest &= rest - 1) {
      const std::size_t step = std::countr_zero(rest);
      if (step >= steps) return fmt::format("level-1 neuron {} spikes after the last step", neuron);
#pragma omp simd
      for (std::size_t c = 0; c < classes; ++c)
        sums[step * classes + c] += network.weights[neuron * classes + c];
    }
  }
  const auto [sum, input] = std::ranges::mismatch(sums, got.level2_input.subspan(first_step * classes));
  if (sum == sums.end()) return std::nullopt;
  const std::size_t at = sum - sums.begin();
  return fmt::format("the input of level-2 neuron {} from step {} is {}, but the spikes' weights sum to {}",
                     at % classes, first_step + at / classes + 1, *input, *sum);
}

}  // namespace

Fault find_runaway(const Activity& got, double limit) {
  const auto ran_away = [limit](double voltage) { return std::isnan(voltage) || std::abs(voltage) > limit; };
  if (const auto found = std::ranges::find_if(got.voltages, ran_away); found != got.voltages.end()) {
    return fmt::format("level-1 neuron {} ended at a voltage of {:g}", found - got.voltages.begin(), *found);
  }
  const auto found = std::ranges::find_if(got.level2_voltages, ran_away, &Level2Voltages::last);
  if (found == got.level2_voltages.end()) return std::nullopt;
  return fmt::format("level-2 neuron {} ended at a voltage of {:g}", found - got.level2_voltages.begin(),
                     found->last);
}

SampleVerdict compare_sample(const Network& network, std::span<const int> sample, int exact_steps,
                             const Activity& got, const Activity& expected, double voltage_tolerance) {
  std::vector<int> differing;
  std::vector<double> errors;
  for (const int neuron : sample) {
    if (!same_train(network, exact_steps, neuron, got, expected)) differing.push_back(neuron);
    errors.push_back(std::abs(got.voltages[neuron] - expected.voltages[neuron]));
  }
  if (differing.size() > exceptions_allowed(sample.size(), 500)) {
    return {.fault = fmt::format(
                "{} of {} sampled level-1 spike trains differ from the reference's, first that of neuron {}",
                differing.size(), sample.size(), differing.front())};
  }
  if (network.steps > exact_steps) return {};
  std::ranges::sort(errors, std::greater());
  const double error = errors[exceptions_allowed(sample.size(), 100)];
  if (error <= voltage_tolerance) return {.voltage_error = error, .fault = {}};
  return {error,
          fmt::format("over 1% of the sampled level-1 neurons end {:g} or more from the reference's voltage",
                      error)};
}

Fault check_sums(const Network& network, const Activity& got) {
  std::vector<Fault> faults(network.words());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t word = 0; word < faults.size(); ++word) faults[word] = check_word_sums(network, got, word);
  const auto first = std::ranges::find_if(faults, [](const Fault& fault) { return fault.has_value(); });
  return first == faults.end() ? std::nullopt : *first;
}

Fault check_level2(const Network& network, const Activity& got, double voltage_tolerance) {
  std::vector<SpikeWord> spikes(got.level2_spikes.size());
  std::vector<Level2Voltages> voltages(network.classes);
  run_level2(network, got.level2_input.data(), spikes.data(), voltages.data());
  if (const auto wrong = std::ranges::mismatch(spikes, got.level2_spikes).in1; wrong != spikes.end()) {
    return fmt::format("level-2 neuron {} spikes otherwise than its input makes it",
                       (wrong - spikes.begin()) % network.classes);
  }
  for (int c = 0; c < network.classes; ++c) {
    const double error = std::abs(voltages[c].first_peak - got.level2_voltages[c].first_peak) +
                         std::abs(voltages[c].last - got.level2_voltages[c].last);
    if (error <= voltage_tolerance) continue;
    return fmt::format("the voltages of level-2 neuron {} are {:g} from those that its input makes", c,
                       error);
  }
  return std::nullopt;
}

}  // namespace warpmark::snn
