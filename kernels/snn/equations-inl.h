// The four neuron models, for any type of number: double, a GPU's float, or a SIMD vector. They are in the
// common part of C++ and OpenCL C, so every variant uses them.
//
// A model's function takes one forward Euler step and returns the new `v`, before any reset. The neuron
// spikes if the old `v` was below the threshold and the returned one is not. `dt` holds the time step, in ms,
// times each constant factor that goes with it.
//
// This file is compiled for each type and SIMD target, so it has no guard. Whoever includes it gives
// `models.h`, arithmetic and comparisons on `Real`, and:
//   SNN_FUNCTION      what precedes a function
//   SNN(name)         a function's name for this type
//   SNN_IS_DOUBLE     whether `Real` is
//   decay(x, scale)   exp(-x / scale)
//   magnitude(x)      |x|
//   where(c, a, b)    c ? a : b

// Keeps a constant from promoting the arithmetic to double.
#define K(constant) ((Real)(constant))

// Under sparse, strong input an Izhikevich neuron amplifies any other rounding than that of the check's
// replay of level 2. Not every compiler can be told to leave a product unfused, but none can fuse it a second
// time.
#ifdef SNN_ROUNDS_PRODUCTS
#define TIMES(a, b) fma(a, b, 0.0)
#else
#define TIMES(a, b) ((a) * (b))
#endif

/// Izhikevich 2003, regular spiking, in mV:
///   V' = 0.04 V^2 + 5 V + 140 - U + I      U' = 0.02 (0.2 V - U)      at 30: V = -65, U += 8
/// With v = V + 62.5 and u = U + 12.5 the large terms cancel on paper rather than in float32.
SNN_FUNCTION Real SNN(izhikevich)(Real* state, Real current, const Real* dt) {
  const Real v = state[0];
  const Real peak =
      TIMES(v, 1 + TIMES(dt[1], v)) + (TIMES(dt[0], current - K(3.75)) - TIMES(dt[0], state[1]));
  const Real u = state[1] + TIMES(dt[2], TIMES(K(0.2), v) - state[1]);
  const Real threshold = K(SNN_THRESHOLD(kSnnIzhikevich));
  state[0] = where(peak >= threshold, K(-65 - SNN_ORIGIN(kSnnIzhikevich)), peak);
  state[1] = where(peak >= threshold, u + 8, u);
  return peak;
}

/// Wilson 1999, bursting, in units of 100 mV:
///   V' = I - (17.8 + 47.6 V + 33.8 V^2) (V - 0.5) - (26 R + 9.5 H) (V + 0.95) - 2.25 T (V - 1.2)
///   4.2 R' = 1.24 + 3.7 V + 3.2 V^2 - R      14 T' = 8 (V + 0.725)^2 - T      45 H' = 3 T - H
/// With v = V + 0.725, r = R - SNN_RESTING_R, t = T / 8 and h = H / 24, a fifth of the operations go.
SNN_FUNCTION Real SNN(wilson)(Real* state, Real current, const Real* dt) {
  const double origin = SNN_ORIGIN(kSnnWilson);
  // The reversal potentials, in terms of v.
  const double na = 0.5 - origin;
  const double k = -0.95 - origin;
  const double ca = 1.2 - origin;
  // The sodium conductance is g0 + g1 v + 33.8 v^2. Its current and that of the resting R make a cubic.
  const double g0 = 17.8 + origin * (47.6 + 33.8 * origin);
  const double g1 = 47.6 + 2 * 33.8 * origin;
  const Real v = state[0];
  const Real r = state[1];
  const Real t = state[2];
  const Real h = state[3];
  const Real less_cubic = (current + K(g0 * na + 26 * SNN_RESTING_R * k)) -
                          v * (K(g0 - g1 * na + 26 * SNN_RESTING_R) + v * (K(g1 - 33.8 * na) + K(33.8) * v));
  const Real slope = less_cubic - (r + K(9.5 * 24 / 26) * h) * (26 * v - K(26 * k)) -
                     t * (K(2.25 * 8) * v - K(2.25 * 8 * ca));
  state[1] = r + dt[1] * (v * (K(3.7 + 2 * 3.2 * origin) + K(3.2) * v) - r);
  state[3] = h + dt[3] * (t - h);
  state[2] = t + dt[2] * (v * v - t);
  state[0] = v + dt[0] * slope;
  return state[0];
}

/// Morris-Lecar with the Hopf parameters, in mV:
///   20 V' = I - 4.4 m (V - 120) - 8 w (V + 84) - 2 (V + 60)      m = (1 + tanh((V + 1.2) / 18)) / 2
///   w' = 0.04 (w_inf - w) cosh((V - 2) / 60)                     w_inf = (1 + tanh((V - 2) / 30)) / 2
/// As (1 + tanh x) / 2 = 1 / (1 + exp(-2x)), all three functions are ratios of powers of one exponential.
SNN_FUNCTION Real SNN(morris_lecar)(Real* state, Real current, const Real* dt) {
  const double exp_2_over_15 = 1.1426308117957227;
  const Real v = state[0];
  const Real w = state[1];
  // `eN` is exp(-V / N).
  const Real e180 = decay(v, 180);
  const Real e90 = e180 * e180;
  const Real e60 = e90 * e180;
  const Real e30 = e60 * e60;
  const Real e15 = e30 * e30;
  const Real e9 = e15 * (e30 * e90);
  const Real m = 1 / (1 + K(1 / exp_2_over_15) * e9);
  const Real inverse_w_inf = 1 + K(exp_2_over_15) * e15;
  const Real half_slope =
      (K(0.5) * current - 60) - v - m * (K(2.2) * v - K(2.2 * 120)) - w * (4 * v + 4 * 84);
  state[1] = w + (1 - w * inverse_w_inf) * (dt[1] + dt[2] * e30) / (inverse_w_inf * e60);
  state[0] = v + dt[0] * half_slope;
  return state[0];
}

SNN_FUNCTION Real SNN(relax)(Real x, Real a, Real b, Real dt) { return x + dt * (a - (a + b) * x); }

/// z / (exp(z) - 1). Near zero the quotient is 0/0, and its series is the more exact.
SNN_FUNCTION Real SNN(g)(Real z, Real exp_z_less_1) {
  return where(magnitude(z) >= K(SNN_IS_DOUBLE ? 1e-5 : 0.02), z / exp_z_less_1, 1 - K(0.5) * z);
}

/// Hodgkin-Huxley 1952, in mV above rest:
///   V' = I - 120 m^3 h (V - 115) - 36 n^4 (V + 12) - 0.3 (V - 10.613)      x' = a (1 - x) - b x
///   m: a = g(2.5 - V / 10)       b = 4 exp(-V / 18)
///   h: a = 0.07 exp(-V / 20)     b = 1 / (exp(3 - V / 10) + 1)
///   n: a = 0.1 g(1 - V / 10)     b = 0.125 exp(-V / 80)
/// The constant factor of each `a` is moved into its gate's time step.
SNN_FUNCTION Real SNN(hodgkin_huxley)(Real* state, Real current, const Real* dt) {
  const double e = 2.718281828459045;  // NOLINT(modernize-use-std-numbers): C has none.
  const double exp_2_and_a_half = 12.182493960703473;
  const Real v = state[0];
  const Real m = state[1];
  const Real h = state[2];
  const Real n = state[3];
  // `eN` is exp(-V / N).
  const Real e80 = decay(v, 80);
  const Real e40 = e80 * e80;
  const Real e20 = e40 * e40;
  const Real e10 = e20 * e20;
  const Real slope = (current + K(0.3 * 10.613)) - K(0.3) * v - (m * m) * (m * h) * (120 * v - 120 * 115) -
                     (n * n) * (n * n) * (36 * v + 36 * 12);
  state[1] =
      SNN(relax)(m, SNN(g)(K(2.5) - K(0.1) * v, K(exp_2_and_a_half) * e10 - 1), 4 * decay(v, 18), dt[0]);
  state[2] = SNN(relax)(h, e20, 1 / (K(0.07 * (e * e * e)) * e10 + K(0.07)), dt[1]);
  state[3] = SNN(relax)(n, SNN(g)(1 - K(0.1) * v, K(e) * e10 - 1), K(1.25) * e80, dt[2]);
  state[0] = v + dt[0] * slope;
  return state[0];
}

SNN_FUNCTION Real SNN(advance)(int model, Real* state, Real current, const Real* dt) {
  if (model == kSnnIzhikevich) return SNN(izhikevich)(state, current, dt);
  if (model == kSnnWilson) return SNN(wilson)(state, current, dt);
  if (model == kSnnMorrisLecar) return SNN(morris_lecar)(state, current, dt);
  return SNN(hodgkin_huxley)(state, current, dt);
}

#undef K
#undef TIMES
#undef SNN_ROUNDS_PRODUCTS
#undef SNN_FUNCTION
#undef SNN
#undef SNN_IS_DOUBLE
