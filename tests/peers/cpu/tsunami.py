"""The Monai valley tank in ANUGA 4.0.0 (conda-forge's `anuga`), in both of its compute modes.

It needs the benchmark's files in $WARPMARK_DATA/shallow_water. ANUGA stores no output, and only its
evolve loop is timed, as only warpmark's steps are.
"""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from .comparison import Comparison, Seconds, Setting

TANK = (5.488, 3.402)
MANNING = 0.0025
INTERVAL = 0.05


def with_anuga(bed: Path, wave: Path, columns: int, rows: int, scheme: str, mode: str) -> Seconds:
    import anuga
    from scipy.interpolate import RegularGridInterpolator

    elevations = np.loadtxt(bed, skiprows=6)[::-1].T
    axes = [np.linspace(0, length, count) for length, count in zip(TANK, elevations.shape, strict=True)]
    times, stages = np.loadtxt(wave, skiprows=1).T

    domain = anuga.rectangular_cross_domain(columns, rows, len1=TANK[0], len2=TANK[1])
    domain.set_flow_algorithm(scheme.upper())
    domain.set_store(False)
    elevation = RegularGridInterpolator(axes, elevations)(domain.centroid_coordinates)
    domain.set_quantity("elevation", elevation, location="centroids")
    domain.set_quantity("stage", np.maximum(elevation, 0), location="centroids")
    domain.set_quantity("friction", MANNING)
    wall = anuga.Reflective_boundary(domain)
    inlet = anuga.Transmissive_n_momentum_zero_t_momentum_set_stage_boundary(
        domain, lambda t: float(np.interp(t, times, stages))
    )
    domain.set_boundary({"left": inlet, "right": wall, "top": wall, "bottom": wall})
    domain.set_compute_mode(mode)

    start = time.perf_counter()
    for _ in domain.evolve(yieldstep=INTERVAL, finaltime=times[-1]):
        pass
    return Seconds(time.perf_counter() - start)


def comparisons(setting: Setting) -> Iterator[Comparison]:
    if "WARPMARK_DATA" not in os.environ:
        print("skipped tsunami: WARPMARK_DATA is not set")
        return
    folder = Path(os.environ["WARPMARK_DATA"]) / "shallow_water"
    bed, wave = folder / "Benchmark_2_Bathymetry.asc", folder / "Benchmark_2_input.txt"
    # The steps grow in number with the columns.
    columns, rows = (round(count * setting.scale ** (1 / 3)) for count in (98, 61))
    for scheme in ("de0", "de1"):
        settings = {"wave": wave, "columns": columns, "rows": rows, "manning": MANNING, "scheme": scheme}
        yield Comparison(
            f"tsunami: Monai valley, {4 * columns * rows} triangles, {scheme}",
            ["tsunami", "--input", str(bed), *(f"--set={key}={value}" for key, value in settings.items())],
            {
                f"ANUGA, {mode}": partial(with_anuga, bed, wave, columns, rows, scheme, mode)
                for mode in ("legacy", "unified")
            },
        )
