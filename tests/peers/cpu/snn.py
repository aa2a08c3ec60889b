"""Level 1 of the spiking network in float32, for 1,024 steps.

NumPy also sums the weights. Brian2 is spared that and level 2, and only counts the spikes.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .comparison import Comparison, Seconds, Setting

STEPS = 1024
CLASSES = 48
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Model:
    dt: float
    highest_current: float
    threshold: float
    start: dict[str, float]
    slopes: dict[str, str]
    """Per ms, in a syntax that both Python and Brian2 read."""
    terms: tuple[str, ...] = ()
    resets: bool = False


MODELS = {
    "izhikevich": Model(
        0.1,
        20,
        30,
        {"v": -70, "u": -14},
        {"v": "(0.04*v + 5)*v + 140 - u + I", "u": "0.004*v - 0.02*u"},
        resets=True,
    ),
    "wilson": Model(
        0.01,
        2,
        -0.2,
        {"v": -0.75, "R": 0.265, "T": 0.005, "H": 0.015},
        {
            "v": "I - (17.8 + v*(47.6 + 33.8*v))*(v - 0.5) - (26*R + 9.5*H)*(v + 0.95) - 2.25*T*(v - 1.2)",
            "R": "(1.24 + v*(3.7 + 3.2*v) - R)*(1/4.2)",
            "T": "(8*excess*excess - T)*(1/14.0)",
            "H": "(3*T - H)*(1/45.0)",
        },
        ("excess = v + 0.725",),
    ),
    "morris-lecar": Model(
        0.05,
        200,
        0,
        {"v": -60.855, "w": 0.01491539936},
        {
            "v": "0.05*(I - 4.4*(v - 120)/(1 + exp((v + 1.2)*(-1/9.0))) - 8*w*(v + 84) - 2*(v + 60))",
            "w": "0.02*(1/(1 + a2*a2) - w)*(a + 1/a)",
        },
        ("a = exp((2 - v)*(1/60.0))", "a2 = a*a"),
    ),
    # The millionths keep its two 0/0 points finite, more cheaply than a test would.
    "hodgkin-huxley": Model(
        0.01,
        20,
        50,
        {"v": 0, "m": 0.052932485, "h": 0.596120754, "n": 0.317676914},
        {
            "v": "I - 120*m*m*m*h*(v - 115) - 36*n*n*n*n*(v + 12) - 0.3*(v - 10.613)",
            "m": "(2.500001 - 0.1*v)/(12.182494*e10 - 1 + 1e-6)*(1 - m) - 4*exp(v*(-1/18.0))*m",
            "h": "0.07*e20*(1 - h) - h/(20.085537*e10 + 1)",
            "n": "(0.1000001 - 0.01*v)/(2.7182818*e10 - 1 + 1e-6)*(1 - n) - 0.125*e80*n",
        },
        ("e80 = exp(v*(-1/80.0))", "e40 = e80*e80", "e20 = e40*e40", "e10 = e20*e20"),
    ),
}


def numpy_block(model: Model, currents: Floats, weights: NDArray[np.int8]) -> NDArray[np.int32]:
    """A block that stays in cache goes through every step."""
    terms = compile("\n".join(model.terms), "terms", "exec")
    slopes = {name: compile(slope, name, "eval") for name, slope in model.slopes.items()}
    state = {name: np.full_like(currents, value) for name, value in model.start.items()}
    scope = {"exp": np.exp, "I": currents, **state}
    sums = np.zeros((STEPS, CLASSES), np.int32)
    was_above = np.zeros(len(currents), bool)
    for step in range(STEPS):
        exec(terms, scope)
        for name, change in [(name, eval(slope, scope)) for name, slope in slopes.items()]:
            change *= model.dt
            state[name] += change
        above = state["v"] >= model.threshold
        spiked = np.flatnonzero(above if model.resets else above > was_above)
        was_above = above
        if model.resets:
            state["v"][spiked] = -65
            state["u"][spiked] += 8
        sums[step] = weights[spiked].sum(0)
    return sums


def with_numpy(model: Model, currents: Floats, setting: Setting) -> Callable[[], object]:
    weights = np.random.default_rng(2).integers(-128, 128, (len(currents), CLASSES), np.int8)
    blocks = setting.threads * -(-len(currents) // (setting.threads << 16))

    def run() -> object:
        with ThreadPoolExecutor(setting.threads) as pool:
            parts = np.array_split(currents, blocks), np.array_split(weights, blocks)
            return sum(pool.map(partial(numpy_block, model), *parts))

    return run


def with_brian2(model: Model, currents: Floats, setting: Setting) -> Callable[[], Seconds]:
    """As a compiled program, which Brian2 builds with -march=native and -ffast-math."""

    @cache
    def build() -> Any:
        import brian2 as b2

        b2.set_device("cpp_standalone", build_on_run=False)
        b2.device.reinit()
        b2.device.activate(build_on_run=False)
        b2.BrianLogger.log_level_error()
        b2.prefs.core.default_float_dtype = np.float32
        b2.prefs.devices.cpp_standalone.openmp_threads = setting.threads if setting.threads > 1 else 0
        lines = [f"d{name}/dt = ({slope})/ms : 1" for name, slope in model.slopes.items()]
        lines += [f"{term} : 1" for term in model.terms] + ["I : 1 (constant)"]
        above = f"v >= {model.threshold}"
        start = {**model.start, "I": currents}
        if not model.resets:
            # Remembering the last voltage is several times faster than Brian2's `refractory`.
            lines.append("dbefore/dt = (v - before)/dt : 1")
            above += f" and before < {model.threshold}"
            start["before"] = model.start["v"]
        firing = {"reset": "v = -65; u += 8"} if model.resets else {}
        group = b2.NeuronGroup(
            len(currents), "\n".join(lines), method="euler", threshold=above, dt=model.dt * b2.ms, **firing
        )
        group.set_states(start)
        b2.Network(group, b2.SpikeMonitor(group, record=False)).run(STEPS * model.dt * b2.ms, namespace={})
        b2.device.build(str(setting.folder / f"brian2-{id(model)}"), run=False)
        return b2.device

    def run() -> Seconds:
        device = build()
        device.run(with_output=False)
        return Seconds(device._last_run_time)

    return run


def comparisons(setting: Setting) -> Iterator[Comparison]:
    neurons = max(1, round(552**2 * setting.scale))
    for name, model in MODELS.items():
        currents = model.highest_current * np.random.default_rng(1).random(neurons, np.float32)
        yield Comparison(
            f"snn {name}, {neurons} neurons x {STEPS} steps",
            ["snn", "--set", f"model={name}", "--set", f"neurons={neurons}"],
            {"NumPy": with_numpy(model, currents, setting), "Brian2": with_brian2(model, currents, setting)},
        )
