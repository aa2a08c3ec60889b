"""NumPy's sums over the same axes, with a slab of gangs for each thread."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from .comparison import Comparison, Setting

AXES = {"gang": (0,), "worker": (1,), "vector": (2,), "all": (0, 1, 2)}


def comparisons(setting: Setting) -> Iterator[Comparison]:
    gangs = max(setting.threads, round(16384 * setting.scale))
    slabs = np.array_split(np.random.default_rng(1).random((gangs, 64, 256), np.float32), setting.threads)

    def numpy_sum(axes: tuple[int, ...]) -> object:
        parts = list(pool.map(partial(np.sum, axis=axes), slabs))
        return np.sum(parts, 0) if 0 in axes else parts

    with ThreadPoolExecutor(setting.threads) as pool:
        for level, axes in AXES.items():
            yield Comparison(
                f"reduction of {gangs} x 64 x 256 floats, level {level}",
                ["reduction", "--size", "large", "--set", f"gangs={gangs}", "--set", f"level={level}"],
                {"NumPy": partial(numpy_sum, axes)},
            )
