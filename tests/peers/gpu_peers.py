#!/usr/bin/env python3
"""Time what a user would pick instead of warpmark's kernels: JAX on the same GPU.

Inputs are already on the device and compilation is excluded, so each figure compares with
warpmark's `compute` time. Each includes one dispatch and synchronisation from Python, which
favours warpmark on cases of about a millisecond. Where a problem is written several ways, the fastest
is the peer.

    python3 gpu_peers.py [dijkstra] [motion] [--scale 0.7]

`--scale` multiplies the problem sizes, to check that a lead holds away from the headline cases.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import jax.numpy as jnp
from jax import lax

KEY = jax.random.PRNGKey(1)

Entry = tuple[str, str, Callable[[], object]]  # problem, implementation, one run


def median_ms(run: Callable[[], object]) -> float:
    samples = []
    for _ in range(6):
        start = time.perf_counter()
        jax.block_until_ready(run())
        samples.append(time.perf_counter() - start)
    return 1e3 * statistics.median(samples[1:])


def dijkstra(scale: float) -> Iterator[Entry]:
    n = int(8192 * scale)
    matrix = jax.random.randint(KEY, (n, n), 1, 100_000)
    start = jnp.full(n, 1 << 30).at[0].set(0)

    @jax.jit
    def search(matrix):
        def settle(_, state):
            distance, done = state
            u = jnp.argmin(jnp.where(done, 1 << 30, distance))
            return jnp.minimum(distance, distance[u] + matrix[u]), done | (jnp.arange(n) == u)

        return lax.fori_loop(0, n, settle, (start, jnp.zeros(n, bool)), unroll=16)[0]

    yield f"dijkstra {n} vertices", "jax", partial(search, matrix)


def motion(scale: float) -> Iterator[Entry]:
    rows, columns, frames = int(68 * scale), int(120 * scale), 8
    height, width = 16 * rows, 16 * columns
    current = jax.random.bits(KEY, (frames, height, width), jnp.uint8)
    reference = jax.random.bits(KEY, (frames, height + 64, width + 64), jnp.uint8)

    @partial(jax.jit, static_argnums=0)
    def full_search(batch, current, reference):
        def cost(index):
            window = lax.dynamic_slice(reference, (0, index // 65, index % 65), current.shape)
            difference = jnp.maximum(window, current) - jnp.minimum(window, current)
            sad = difference.reshape(frames, rows, 16, columns, 16).sum((2, 4), dtype=jnp.int32)
            return sad << 13 | index

        return lax.map(cost, jnp.arange(65 * 65), batch_size=batch).min(0)

    for batch in (5, 65):
        yield (
            f"motion full search {frames} frames {width}x{height}, range 32",
            f"jax, {batch} offsets fused",
            partial(full_search, batch, current, reference),
        )


def main() -> None:
    problems = {f.__name__: f for f in (dijkstra, motion)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=" ".join(problems))
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    for name in arguments.names or problems:
        for problem, implementation, run in problems[name](arguments.scale):
            print(f"{median_ms(run):10.3f} ms  {problem}  [{implementation}]", flush=True)


if __name__ == "__main__":
    main()
