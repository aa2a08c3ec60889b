// The network as element-wise loops: a loop for each step of level 1, with the state in memory; two for the
// sums; and one for level 2.
#ifndef WARPMARK_SNN_BODIES_H
#define WARPMARK_SNN_BODIES_H

#include "kernels/runtime/body.h"
#include "kernels/snn/models.h"

// NOLINTBEGIN(modernize-*): this is also OpenCL C.
#ifdef __OPENCL_C_VERSION__
#define SNN_LOWEST_BIT(word) popcount(~(word) & ((word) - 1))
#elif defined(__CUDA_ARCH__)
#define SNN_LOWEST_BIT(word) (__ffs(word) - 1)
#else
#define SNN_LOWEST_BIT(word) __builtin_ctz(word)
#endif

#define decay(x, scale) exp((x) * (Real)(-1.0 / (scale)))
#define magnitude fabs
#define where(condition, then, otherwise) ((condition) ? (then) : (otherwise))

#define Real float
#define SNN_FUNCTION WARPMARK_BODY
#define SNN(name) snn_float_##name
#define SNN_IS_DOUBLE false
#include "kernels/snn/equations-inl.h"
#undef Real

#define Real double
#define SNN_FUNCTION WARPMARK_BODY
#define SNN(name) snn_double_##name
#define SNN_IS_DOUBLE true
#define SNN_ROUNDS_PRODUCTS
#include "kernels/snn/equations-inl.h"
#undef Real

#undef decay
#undef magnitude
#undef where

typedef struct {
  WARPMARK_GLOBAL const float* currents;
  /// [variables][neurons]
  WARPMARK_GLOBAL float* states;
  /// The row that holds this step.
  WARPMARK_GLOBAL unsigned* spikes;
  WARPMARK_GLOBAL float* voltages;
  Index neurons;
  float start[kSnnMostVariables];
  float dt[kSnnMostVariables];
  int model;
  /// From 0.
  int step;
  int steps;
} SnnStep;

WARPMARK_BODY void snn_step_as(int model, SnnStep s, Index neuron) {
  const float dt[] = {s.dt[0], s.dt[1], s.dt[2], s.dt[3]};
  float state[] = {s.start[0], s.start[1], s.start[2], s.start[3]};
  const float current = s.currents[neuron];
  if (s.step > 0) {
    for (int i = 0; i < SNN_VARIABLES(model); ++i) state[i] = s.states[i * s.neurons + neuron];
  }
  const float threshold = (float)SNN_THRESHOLD(model);
  const bool was_above = state[0] >= threshold;
  const bool spiked = snn_float_advance(model, state, current, dt) >= threshold && !was_above;
  for (int i = 0; i < SNN_VARIABLES(model); ++i) s.states[i * s.neurons + neuron] = state[i];

  const unsigned bit = (unsigned)s.step % kSnnStepsPerWord;
  if (bit == 0) s.spikes[neuron] = 0;
  if (spiked) s.spikes[neuron] |= 1U << bit;
  if (s.step + 1 == s.steps) s.voltages[neuron] = state[0] + (float)SNN_ORIGIN(model);
}

/// Each call is compiled for a constant model.
WARPMARK_BODY void snn_step(SnnStep s, Index neuron, Index row) {
  (void)row;
  if (s.model == kSnnIzhikevich) snn_step_as(kSnnIzhikevich, s, neuron);
  if (s.model == kSnnWilson) snn_step_as(kSnnWilson, s, neuron);
  if (s.model == kSnnMorrisLecar) snn_step_as(kSnnMorrisLecar, s, neuron);
  if (s.model == kSnnHodgkinHuxley) snn_step_as(kSnnHodgkinHuxley, s, neuron);
}
WARPMARK_LOOP(snn_step, SnnStep)

typedef struct {
  WARPMARK_GLOBAL const unsigned* spikes;
  WARPMARK_GLOBAL const signed char* weights;
  /// [parts][words * steps of a word][classes]
  WARPMARK_GLOBAL int* partial_sums;
  WARPMARK_GLOBAL int* input;
  Index neurons;
  Index classes;
  Index words;
  Index parts;
} SnnSums;

/// One class's sums over one part of the neurons, in one word of steps. Atomics would all hit a few
/// addresses.
WARPMARK_BODY void snn_sum_part(SnnSums s, Index c, Index row) {
  const Index part = row / s.words;
  const Index end = (part + 1) * s.neurons / s.parts;
  WARPMARK_GLOBAL const unsigned* spikes = s.spikes + row % s.words * s.neurons;
  WARPMARK_GLOBAL int* sums = s.partial_sums + row * kSnnStepsPerWord * s.classes + c;
  for (int step = 0; step < kSnnStepsPerWord; ++step) sums[step * s.classes] = 0;
  for (Index neuron = part * s.neurons / s.parts; neuron < end; ++neuron) {
    for (unsigned rest = spikes[neuron]; rest != 0; rest &= rest - 1)
      sums[SNN_LOWEST_BIT(rest) * s.classes] += s.weights[neuron * s.classes + c];
  }
}
WARPMARK_LOOP(snn_sum_part, SnnSums)

WARPMARK_BODY void snn_sum_parts(SnnSums s, Index at, Index row) {
  (void)row;
  int sum = 0;
  for (Index part = 0; part < s.parts; ++part)
    sum += s.partial_sums[part * s.words * kSnnStepsPerWord * s.classes + at];
  s.input[at] = sum;
}
WARPMARK_LOOP(snn_sum_parts, SnnSums)

typedef struct {
  WARPMARK_GLOBAL const int* input;
  WARPMARK_GLOBAL const double* gains;
  WARPMARK_GLOBAL unsigned* spikes;
  /// [classes][2]: the first peak, and the last voltage.
  WARPMARK_GLOBAL double* voltages;
  Index classes;
  double start[kSnnMostVariables];
  double dt[kSnnMostVariables];
  int model;
  int steps;
} SnnLevel2;

WARPMARK_BODY void snn_level2(SnnLevel2 s, Index c, Index row) {
  (void)row;
  const double dt[] = {s.dt[0], s.dt[1], s.dt[2], s.dt[3]};
  double state[] = {s.start[0], s.start[1], s.start[2], s.start[3]};
  const double gain = s.gains[c];
  double current = 0;
  bool has_fired = false;
  unsigned word = 0;
  s.voltages[2 * c] = 0;
  for (int step = 0; step < s.steps; ++step) {
    const int input = s.input[step * s.classes + c];
    const bool was_above = state[0] >= SNN_THRESHOLD(s.model);
    const double peak = snn_double_advance(s.model, state, current, dt);
    if (!was_above && peak >= SNN_THRESHOLD(s.model)) {
      word |= 1U << step % kSnnStepsPerWord;
      if (!has_fired) s.voltages[2 * c] = peak + SNN_ORIGIN(s.model);
      has_fired = true;
    }
    current = gain * (input > 0 ? input : 0);
    if ((step + 1) % kSnnStepsPerWord != 0 && step + 1 != s.steps) continue;
    s.spikes[step / kSnnStepsPerWord * s.classes + c] = word;
    word = 0;
  }
  s.voltages[2 * c + 1] = state[0] + SNN_ORIGIN(s.model);
}
WARPMARK_LOOP(snn_level2, SnnLevel2)
// NOLINTEND(modernize-*)

#endif
