// A neuron as a C++ type, for any type of number. It is made in its start state.
//
// Code for a SIMD target must be compiled for that target, so this file has no guard and no namespace. It is
// included in one that has what `equations-inl.h` needs of the number.

#define SNN_FUNCTION    \
  template <class Real> \
  WARPMARK_SHARED
#define SNN(name) name
#define SNN_IS_DOUBLE (std::is_same_v<Real, double>)
#include "kernels/snn/equations-inl.h"

template <class Real, Model kModel>
struct NeuronOf {
  static constexpr int kIndex = static_cast<int>(kModel);
  static constexpr int kVariables = SNN_VARIABLES(kIndex);
  static constexpr double kOrigin = SNN_ORIGIN(kIndex);
  static constexpr double kThreshold = SNN_THRESHOLD(kIndex);
  static constexpr bool kResets = kModel == Model::izhikevich;

  struct Step {
    WARPMARK_SHARED explicit Step(double dt) {
      const Variables exact = step_factors(kModel, dt);
      for (int i = 0; i < kSnnMostVariables; ++i) factors[i] = exact[i];
    }
    Real factors[kSnnMostVariables];
  };

  WARPMARK_SHARED NeuronOf() {
    constexpr Variables kStart = start_state(kModel);
    for (int i = 0; i < kVariables; ++i) state[i] = kStart[i];
  }

  [[nodiscard]] WARPMARK_SHARED Real v() const { return state[0]; }

  WARPMARK_SHARED Real advance(Real current, const Step& dt) {
    if constexpr (kModel == Model::izhikevich)
      return izhikevich(state, current, dt.factors);
    else if constexpr (kModel == Model::wilson)
      return wilson(state, current, dt.factors);
    else if constexpr (kModel == Model::morris_lecar)
      return morris_lecar(state, current, dt.factors);
    else
      return hodgkin_huxley(state, current, dt.factors);
  }

  Real state[kVariables];
};

/// Calls `action` with a neuron of the model.
template <class Real, class Action>
auto with_neuron(Model model, Action action) {
  if (model == Model::izhikevich) return action(NeuronOf<Real, Model::izhikevich>{});
  if (model == Model::wilson) return action(NeuronOf<Real, Model::wilson>{});
  if (model == Model::morris_lecar) return action(NeuronOf<Real, Model::morris_lecar>{});
  return action(NeuronOf<Real, Model::hodgkin_huxley>{});
}
