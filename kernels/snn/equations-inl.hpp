// The four neuron models, for any type of number: double, a GPU's float, or a SIMD vector.
//
// A neuron is made in its start state. `advance` takes one forward Euler step and returns the new `v`, before
// any reset. The neuron spikes if the old `v` was below `kThreshold` and the returned one is not. Its voltage
// is `v + kOrigin`. `Step` holds the time step, in ms, times each constant factor that goes with it.
//
// Code for a SIMD target must be compiled for that target, so this file has no guard and no namespace. It is
// included in one that has, beside arithmetic and comparisons on `Real`:
//   decay(x, scale)   exp(-x / scale)
//   magnitude(x)      |x|
//   where(c, a, b)    c ? a : b

/// Izhikevich 2003, regular spiking, in mV:
///   V' = 0.04 V^2 + 5 V + 140 - U + I      U' = 0.02 (0.2 V - U)      at 30: V = -65, U += 8
/// With v = V + 62.5 and u = U + 12.5 the large terms cancel on paper rather than in float32.
template <class Real>
struct Izhikevich {
  static constexpr double kOrigin = -62.5;
  static constexpr double kThreshold = 30 - kOrigin;
  static constexpr bool kResets = true;

  struct Step {
    WARPMARK_SHARED explicit Step(double dt) : v(dt), v_squared(0.04 * dt), u(0.02 * dt) {}
    Real v, v_squared, u;
  };

  WARPMARK_SHARED Real advance(Real current, const Step& dt) {
    const Real peak = v * (1 + dt.v_squared * v) + (dt.v * (current - 3.75) - dt.v * u);
    u = u + dt.u * (0.2 * v - u);
    const auto spikes = peak >= kThreshold;
    v = where(spikes, Real(-65 - kOrigin), peak);
    u = where(spikes, u + 8, u);
    return peak;
  }

  Real v = -70 - kOrigin;
  Real u = -14 + 12.5;
};

/// Wilson 1999, bursting, in units of 100 mV:
///   V' = I - (17.8 + 47.6 V + 33.8 V^2) (V - 0.5) - (26 R + 9.5 H) (V + 0.95) - 2.25 T (V - 1.2)
///   4.2 R' = 1.24 + 3.7 V + 3.2 V^2 - R      14 T' = 8 (V + 0.725)^2 - T      45 H' = 3 T - H
/// With v = V + 0.725, r = R - kRestingR, t = T / 8 and h = H / 24, a fifth of the operations go.
template <class Real>
struct Wilson {
  static constexpr double kOrigin = -0.725;
  static constexpr double kThreshold = -0.2 - kOrigin;
  static constexpr bool kResets = false;
  static constexpr double kRestingR = 1.24 + kOrigin * (3.7 + 3.2 * kOrigin);

  struct Step {
    WARPMARK_SHARED explicit Step(double dt) : v(dt), r(dt / 4.2), t(dt / 14), h(dt / 45) {}
    Real v, r, t, h;
  };

  WARPMARK_SHARED Real advance(Real current, const Step& dt) {
    // The reversal potentials, in terms of v.
    constexpr double kNa = 0.5 - kOrigin;
    constexpr double kK = -0.95 - kOrigin;
    constexpr double kCa = 1.2 - kOrigin;
    // The sodium conductance is kG0 + kG1 v + 33.8 v^2. Its current and that of kRestingR make a cubic.
    constexpr double kG0 = 17.8 + kOrigin * (47.6 + 33.8 * kOrigin);
    constexpr double kG1 = 47.6 + 2 * 33.8 * kOrigin;
    const Real less_cubic = (current + (kG0 * kNa + 26 * kRestingR * kK)) -
                            v * ((kG0 - kG1 * kNa + 26 * kRestingR) + v * ((kG1 - 33.8 * kNa) + 33.8 * v));
    const Real slope =
        less_cubic - (r + 9.5 * 24 / 26 * h) * (26 * v - 26 * kK) - t * (2.25 * 8 * v - 2.25 * 8 * kCa);
    r = r + dt.r * (v * ((3.7 + 2 * 3.2 * kOrigin) + 3.2 * v) - r);
    h = h + dt.h * (t - h);
    t = t + dt.t * (v * v - t);
    v = v + dt.v * slope;
    return v;
  }

  Real v = -0.75 - kOrigin;
  Real r = 0.265 - kRestingR;
  Real t = 0.005 / 8;
  Real h = 0.015 / 24;
};

/// Morris-Lecar with the Hopf parameters, in mV:
///   20 V' = I - 4.4 m (V - 120) - 8 w (V + 84) - 2 (V + 60)      m = (1 + tanh((V + 1.2) / 18)) / 2
///   w' = 0.04 (w_inf - w) cosh((V - 2) / 60)                     w_inf = (1 + tanh((V - 2) / 30)) / 2
/// As (1 + tanh x) / 2 = 1 / (1 + exp(-2x)), all three functions are ratios of powers of one exponential.
template <class Real>
struct MorrisLecar {
  static constexpr double kOrigin = 0;
  static constexpr double kThreshold = 0;
  static constexpr bool kResets = false;
  static constexpr double kExp1Over30 = 1.033895113513574;
  static constexpr double kExp2Over15 = 1.1426308117957227;

  struct Step {
    WARPMARK_SHARED explicit Step(double dt)
        : v(dt / 10), cosh_rising(0.02 * dt / kExp1Over30), cosh_falling(0.02 * dt * kExp1Over30) {}
    Real v, cosh_rising, cosh_falling;
  };

  WARPMARK_SHARED Real advance(Real current, const Step& dt) {
    // `eN` is exp(-V / N).
    const Real e180 = decay(v, 180);
    const Real e90 = e180 * e180;
    const Real e60 = e90 * e180;
    const Real e30 = e60 * e60;
    const Real e15 = e30 * e30;
    const Real e9 = e15 * (e30 * e90);
    const Real m = 1 / (1 + 1 / kExp2Over15 * e9);
    const Real inverse_w_inf = 1 + kExp2Over15 * e15;
    const Real half_slope = (0.5 * current - 60) - v - m * (2.2 * v - 2.2 * 120) - w * (4 * v + 4 * 84);
    w = w + (1 - w * inverse_w_inf) * (dt.cosh_rising + dt.cosh_falling * e30) / (inverse_w_inf * e60);
    v = v + dt.v * half_slope;
    return v;
  }

  Real v = -60.855;
  Real w = 0.01491539936;
};

/// Hodgkin-Huxley 1952, in mV above rest:
///   V' = I - 120 m^3 h (V - 115) - 36 n^4 (V + 12) - 0.3 (V - 10.613)      x' = a (1 - x) - b x
///   m: a = g(2.5 - V / 10)       b = 4 exp(-V / 18)                        g(z) = z / (exp(z) - 1)
///   h: a = 0.07 exp(-V / 20)     b = 1 / (exp(3 - V / 10) + 1)
///   n: a = 0.1 g(1 - V / 10)     b = 0.125 exp(-V / 80)
/// The constant factor of each `a` is moved into its gate's time step.
template <class Real>
struct HodgkinHuxley {
  static constexpr double kOrigin = 0;
  static constexpr double kThreshold = 50;
  static constexpr bool kResets = false;

  struct Step {
    WARPMARK_SHARED explicit Step(double dt) : v(dt), h(0.07 * dt), n(0.1 * dt) {}
    Real v, h, n;
  };

  WARPMARK_SHARED Real advance(Real current, const Step& dt) {
    constexpr double kExp1 = std::numbers::e;
    constexpr double kExp2AndAHalf = 12.182493960703473;
    constexpr double kExp3 = kExp1 * kExp1 * kExp1;
    // `eN` is exp(-V / N).
    const Real e80 = decay(v, 80);
    const Real e40 = e80 * e80;
    const Real e20 = e40 * e40;
    const Real e10 = e20 * e20;
    const Real slope = (current + 0.3 * 10.613) - 0.3 * v - (m * m) * (m * h) * (120 * v - 120 * 115) -
                       (n * n) * (n * n) * (36 * v + 36 * 12);
    m = relax(m, g(2.5 - 0.1 * v, kExp2AndAHalf * e10 - 1), 4 * decay(v, 18), dt.v);
    h = relax(h, e20, 1 / (0.07 * kExp3 * e10 + 0.07), dt.h);
    n = relax(n, g(1 - 0.1 * v, kExp1 * e10 - 1), 1.25 * e80, dt.n);
    v = v + dt.v * slope;
    return v;
  }

  static WARPMARK_SHARED Real relax(Real x, Real a, Real b, Real dt) { return x + dt * (a - (a + b) * x); }

  /// Near zero the quotient is 0/0, and its series is the more exact.
  static WARPMARK_SHARED Real g(Real z, Real exp_z_less_1) {
    constexpr double kNearZero = std::is_same_v<Real, double> ? 1e-5 : 0.02;
    return where(magnitude(z) >= kNearZero, z / exp_z_less_1, 1 - 0.5 * z);
  }

  Real v = 0;
  Real m = 0.05293248525724958;
  Real h = 0.5961207535084603;
  Real n = 0.3176769140606974;  // NOLINT(modernize-use-std-numbers): not 1 / pi.
};

/// Calls `action` with a neuron of the model, in its start state.
template <class Real, class Action>
auto with_neuron(Model model, Action action) {
  if (model == Model::izhikevich) return action(Izhikevich<Real>{});
  if (model == Model::wilson) return action(Wilson<Real>{});
  if (model == Model::morris_lecar) return action(MorrisLecar<Real>{});
  return action(HodgkinHuxley<Real>{});
}
