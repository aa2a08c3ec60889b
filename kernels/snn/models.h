// The constants of the four neuron models, in the common part of C++ and OpenCL C.
#ifndef WARPMARK_SNN_MODELS_H
#define WARPMARK_SNN_MODELS_H

// NOLINTBEGIN(performance-enum-size): C has no such sizes.
enum { kSnnIzhikevich, kSnnWilson, kSnnMorrisLecar, kSnnHodgkinHuxley };
enum { kSnnMostVariables = 4, kSnnStepsPerWord = 32 };
// NOLINTEND(performance-enum-size)

#define SNN_VARIABLES(model) ((model) == kSnnWilson || (model) == kSnnHodgkinHuxley ? 4 : 2)

/// A neuron's voltage is its first variable plus this.
#define SNN_ORIGIN(model) ((model) == kSnnIzhikevich ? -62.5 : (model) == kSnnWilson ? -0.725 : 0.0)

/// In terms of the first variable.
#define SNN_THRESHOLD(model)                   \
  ((model) == kSnnIzhikevich    ? 30 + 62.5    \
   : (model) == kSnnWilson      ? -0.2 + 0.725 \
   : (model) == kSnnMorrisLecar ? 0.0          \
                                : 50.0)

/// Wilson's R at the origin.
#define SNN_RESTING_R (1.24 - 0.725 * (3.7 - 3.2 * 0.725))

#endif
