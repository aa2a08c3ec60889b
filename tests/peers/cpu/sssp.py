"""Shortest paths from one vertex. SciPy and Boost Graph have no way to put threads on one search."""

import ctypes
import functools
import math
import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .comparison import Comparison, Seconds, Setting

Integers = NDArray[np.int32]
NO_PATH = 2**30 - 1


def both_ways(tails: NDArray[Any], heads: NDArray[Any]) -> Integers:
    """Rows of `from, to, weight`, sorted, with no repeated edge and no unused vertex."""
    keys = np.unique(np.minimum(tails, heads).astype(np.int64) << 32 | np.maximum(tails, heads))
    low, high = keys >> 32, keys & 0xFFFFFFFF
    used = np.zeros(high.max() + 1, bool)
    used[low] = used[high] = True
    position = np.cumsum(used) - 1
    weights = np.random.default_rng(1).integers(1, 256, len(keys))
    rows = np.stack([position[low], position[high], weights], 1).astype(np.int32)[low != high]
    rows = np.concatenate([rows[:, [1, 0, 2]], rows])
    return np.ascontiguousarray(rows[np.argsort(rows[:, 0], kind="stable")])


def grid(side: int) -> Integers:
    ids = np.arange(side * side).reshape(side, side)
    return both_ways(np.append(ids[:, :-1], ids[:-1]), np.append(ids[:, 1:], ids[1:]))


def kronecker(scale: int) -> Integers:
    draw = np.random.default_rng(1)
    tails, heads = np.zeros((2, 16 << scale), np.int32)
    for _ in range(scale):
        share = draw.integers(0, 100, len(tails), np.uint8)
        tails = 2 * tails + (share >= 76)
        heads = 2 * heads + ((share >= 57) ^ (share >= 76) ^ (share >= 95))
    names = draw.permutation(1 << scale)
    return both_ways(names[tails], names[heads])


@functools.cache
def boost_search(folder: Path) -> Any:
    library = folder / "sssp_boost.so"
    flags = ["-O3", "-DNDEBUG", "-shared", "-fPIC", "-o", str(library)]
    try:
        source = Path(__file__).with_name("sssp_boost.cpp")
        subprocess.run([os.environ.get("CXX", "c++"), *flags, source], check=True, capture_output=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise ImportError("it needs a C++ compiler and Boost's headers") from error
    search = ctypes.CDLL(str(library)).search
    search.restype = ctypes.c_double
    search.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_void_p]
    return search


def on_rows(title: str, rows: Integers, source: int, path: Path) -> Comparison:
    vertices = int(rows[-1, 0]) + 1

    @functools.cache
    def compressed() -> object:
        from scipy.sparse import csr_matrix

        return csr_matrix((rows[:, 2].astype(np.float64), (rows[:, 0], rows[:, 1])), (vertices, vertices))

    def scipy() -> object:
        from scipy.sparse.csgraph import dijkstra

        return dijkstra(compressed(), indices=source)

    def boost() -> Seconds:
        distance = np.empty(vertices, np.int32)
        search = boost_search(path.parent)
        return Seconds(search(rows.ctypes.data, len(rows), vertices, source, distance.ctypes.data))

    arguments = ["sssp", "--input", str(path), "--set", f"source={source}"]
    return Comparison(f"sssp {title}", arguments, {"SciPy csgraph": scipy, "Boost Graph": boost})


def numpy_dijkstra(matrix: Integers) -> Integers:
    distance = np.full(len(matrix), NO_PATH, np.int32)
    distance[0] = 0
    closed, scratch = np.zeros((2, len(matrix)), np.int32)
    for _ in matrix:
        nearest = np.bitwise_or(distance, closed, out=scratch).argmin()
        closed[nearest] = 2**31 - 1
        np.minimum(distance, np.add(matrix[nearest], distance[nearest], out=scratch), out=distance)
    return distance


def numpy_batches(matrix: Integers, pool: ThreadPoolExecutor) -> Integers:
    """Relaxes the 256 nearest improved rows at a time, in parts that stay in cache."""
    distance = np.full(len(matrix), NO_PATH, np.int32)
    distance[0] = 0
    due = distance == 0

    def offers(rows: NDArray[np.intp]) -> Any:
        block = matrix[rows]
        block += distance[rows, None]
        return block.min(0)

    while len(rows := np.flatnonzero(due)):
        rows = rows[np.argsort(distance[rows])[:256]]
        due[rows] = False
        best = np.min(list(pool.map(offers, np.array_split(rows, math.ceil(len(rows) / 32)))), 0)
        due |= best < distance
        np.minimum(distance, best, out=distance)
    return distance


def comparisons(setting: Setting) -> Iterator[Comparison]:
    path = setting.folder / "graph.npy"
    side = round(1024 * math.sqrt(setting.scale))
    np.save(path, rows := grid(side))
    yield on_rows(f"grid {side} x {side}", rows, 0, path)

    scale = 19 + round(math.log2(setting.scale))
    np.save(path, rows := kronecker(scale))
    yield on_rows(f"Kronecker scale {scale}", rows, int(rows[len(rows) // 2, 0]), path)

    side = round(4096 * math.sqrt(setting.scale))
    matrix = np.random.default_rng(1).integers(1, 100_000, (side, side), np.int32)
    np.save(path, matrix)
    tails, heads = np.indices(matrix.shape, np.int32)
    dense = on_rows(f"dense {side}", np.stack([tails, heads, matrix], 2).reshape(-1, 3), 0, path)
    with ThreadPoolExecutor(setting.threads) as pool:
        dense.peers["NumPy, Dijkstra's order"] = lambda: numpy_dijkstra(matrix)
        dense.peers["NumPy, rows in batches"] = lambda: numpy_batches(matrix, pool)
        yield dense
