// Neurons one at a time, on the host or the device.
#pragma once

#include <cmath>
#include <numbers>
#include <type_traits>

#include "kernels/snn/snn.hpp"

namespace warpmark::snn {

WARPMARK_SHARED double decay(double x, double scale) { return std::exp(x * (-1 / scale)); }
WARPMARK_SHARED double magnitude(double x) { return std::fabs(x); }
template <class Real>
WARPMARK_SHARED Real where(bool condition, Real then, Real otherwise) {
  return condition ? then : otherwise;
}

#include "kernels/snn/neuron-inl.hpp"

/// Takes one step, and says whether the neuron spiked in it.
template <class Neuron, class Real>
WARPMARK_SHARED bool fires(Neuron& neuron, Real current, const typename Neuron::Step& dt, Real& peak) {
  const bool was_above = neuron.v() >= Neuron::kThreshold;
  peak = neuron.advance(current, dt);
  return !was_above && peak >= Neuron::kThreshold;
}

/// One step of the reference's level 1.
template <class Neuron>
void reference_step(const Network& network, Neuron& state, const typename Neuron::Step& dt,
                    std::size_t neuron, int step, const Level1& level1) {
  SpikeWord& word = level1.spikes[static_cast<std::size_t>(step / kStepsPerWord) * network.neurons + neuron];
  if (step % kStepsPerWord == 0) word = 0;
  double peak = 0;
  if (fires<Neuron, double>(state, network.currents[neuron], dt, peak))
    word |= SpikeWord{1} << step % kStepsPerWord;
  if (step + 1 == network.steps) level1.voltages[neuron] = static_cast<float>(state.v() + Neuron::kOrigin);
}

/// The level-2 neuron of one class, which records what it does.
template <class Neuron>
class Level2Neuron {
 public:
  WARPMARK_SHARED Level2Neuron(const Network& network, int index, SpikeWord* spikes, Level2Voltages* voltages)
      : dt_(network.dt),
        gain_(network.gains[index]),
        steps_(network.steps),
        classes_(network.classes),
        spikes_(spikes + index),
        voltages_(voltages + index) {}

  /// `input` comes from this step's level-1 spikes, and so acts in the next.
  WARPMARK_SHARED void step(std::int32_t input) {
    double peak = 0;
    if (fires(neuron_, current_, dt_, peak)) {
      word_ |= SpikeWord{1} << step_ % kStepsPerWord;
      if (!has_fired_) first_peak_ = peak + Neuron::kOrigin;
      has_fired_ = true;
    }
    current_ = gain_ * (input > 0 ? input : 0);
    ++step_;
    if (step_ % kStepsPerWord != 0 && step_ != steps_) return;
    *spikes_ = word_;
    word_ = 0;
    if (step_ == steps_) {
      *voltages_ = {first_peak_, neuron_.v() + Neuron::kOrigin};
    } else {
      spikes_ += classes_;
    }
  }

 private:
  Neuron neuron_;
  typename Neuron::Step dt_;
  double gain_;
  double current_ = 0;
  double first_peak_ = 0;
  bool has_fired_ = false;
  int step_ = 0;
  int steps_;
  int classes_;
  SpikeWord word_ = 0;
  SpikeWord* spikes_;
  Level2Voltages* voltages_;
};

}  // namespace warpmark::snn
