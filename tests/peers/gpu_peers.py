#!/usr/bin/env python3
"""Time what a user would pick instead of warpmark's kernels: JAX, PyTorch and CuPy on the same GPU.

Inputs are already on the device and compilation is excluded, so each figure compares with
warpmark's `compute` time. Each includes one dispatch and synchronisation from Python, which
favours warpmark on cases of about a millisecond. Where a problem is written several ways, the fastest
is the peer.

    python3 gpu_peers.py [WORKLOAD...] [--scale 0.7]

`--scale` multiplies the problem sizes, to check that a lead holds away from the headline cases.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import cupy as cp
import jax
import jax.numpy as jnp
import torch
from jax import lax

jax.config.update("jax_default_matmul_precision", "highest")
KEY = jax.random.PRNGKey(1)

Entry = tuple[str, str, Callable[[], object]]  # problem, implementation, one run


def median_ms(run: Callable[[], object]) -> float:
    samples = []
    for _ in range(6):
        start = time.perf_counter()
        jax.block_until_ready(run())
        torch.cuda.synchronize()
        samples.append(time.perf_counter() - start)
    return 1e3 * statistics.median(samples[1:])


def izhikevich(state, current, dt=0.1):
    v, u = state
    v, u = v + dt * ((0.04 * v + 5) * v + 140 - u + current), u + dt * 0.02 * (0.2 * v - u)
    spike = v >= 30
    return (jnp.where(spike, -65.0, v), jnp.where(spike, u + 8, u)), spike


def wilson(state, current, dt=0.01):
    v, r, t, h = state
    sodium = (17.8 + (47.6 + 33.8 * v) * v) * (v - 0.5)
    after = v + dt * (0.1 * current - sodium - (26 * r + 9.5 * h) * (v + 0.95) - 2.25 * t * (v - 1.2))
    r, t, h = (
        r + dt / 4.2 * (1.24 + (3.7 + 3.2 * v) * v - r),
        t + dt / 14 * (8 * (v + 0.725) ** 2 - t),
        h + dt / 45 * (3 * t - h),
    )
    return (after, r, t, h), (after >= -0.2) & (v < -0.2)


def morris_lecar(state, current, dt=0.05):
    v, w = state
    calcium, potassium = (1 + jnp.tanh((v + 1.2) / 18)) / 2, (1 + jnp.tanh((v - 2) / 30)) / 2
    after = v + dt / 20 * (10 * current - 4.4 * calcium * (v - 120) - 8 * w * (v + 84) - 2 * (v + 60))
    return (after, w + dt * 0.04 * (potassium - w) * jnp.cosh((v - 2) / 60)), (after >= 0) & (v < 0)


def hodgkin_huxley(state, current, dt=0.01):
    v, m, h, n = state
    am, bm = 1 / exprel(2.5 - 0.1 * v), 4 * jnp.exp(-v / 18)
    ah, bh = 0.07 * jnp.exp(-v / 20), 1 / (jnp.exp(3 - 0.1 * v) + 1)
    an, bn = 0.1 / exprel(1 - 0.1 * v), 0.125 * jnp.exp(-v / 80)
    ionic = 120 * m**3 * h * (v - 115) + 36 * n**4 * (v + 12) + 0.3 * (v - 10.613)
    after = v + dt * (current - ionic)
    gates = [g + dt * (a - (a + b) * g) for g, a, b in ((m, am, bm), (h, ah, bh), (n, an, bn))]
    return (after, *gates), (after > 50) & (v <= 50)


def exprel(x):
    return jnp.where(jnp.abs(x) < 1e-3, 1.0, (jnp.exp(x) - 1) / x)


@partial(jax.jit, static_argnums=(0, 1, 2))
def network(model, rest, block, current, weights):
    """Level-2 input currents of 1,024 steps, `block` steps fused at a time."""

    def advance(state, _):
        word = jnp.zeros(current.shape, jnp.uint32)
        for step in range(block):
            state, spike = model(state, current)
            word |= spike.astype(jnp.uint32) << step
        word = lax.optimization_barrier(word)
        spikes = (word[None] >> jnp.arange(block, dtype=jnp.uint32)[:, None]) & 1
        return state, jnp.dot(spikes.astype(jnp.bfloat16), weights, preferred_element_type=jnp.float32)

    return lax.scan(advance, tuple(jnp.full_like(current, x) for x in rest), length=1024 // block)


def snn(scale: float) -> Iterator[Entry]:
    count = int(3120 * scale) ** 2
    current = 20 * jax.random.uniform(KEY, (count,))
    weights = jax.random.normal(KEY, (count, 48), jnp.bfloat16)
    for model, rest in (
        (izhikevich, (-65.0, -13.0)),
        (wilson, (-0.75, 0.265, 0.005, 0.015)),
        (morris_lecar, (-60.855, 0.0149)),
        (hodgkin_huxley, (0.0, 0.0529, 0.596, 0.3177)),
    ):
        for block in (8, 32):
            yield (
                f"snn {model.__name__} {count} neurons, 1024 steps",
                f"jax, {block} steps fused",
                partial(network, model, rest, block, current, weights),
            )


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


def sssp(scale: float) -> Iterator[Entry]:
    n = int(8192 * scale)
    matrix = jax.random.randint(KEY, (n, n), 1, 100_000)
    start = jnp.full(n, 1 << 30).at[0].set(0)

    @jax.jit
    def bellman_ford(matrix):
        def relax(state):
            return jnp.minimum(state[0], (state[0][:, None] + matrix).min(0)), state[0]

        return lax.while_loop(lambda s: (s[0] != s[1]).any(), relax, (start, start + 1))[0]

    yield f"sssp dense {n}", "jax Bellman-Ford", partial(bellman_ford, matrix)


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


def perfusion(scale: float) -> Iterator[Entry]:
    voxels, frames = int(512 * scale) ** 2 * 16, 64
    tissue = jax.random.uniform(KEY, (voxels, frames))
    local_aif = jax.random.uniform(jax.random.PRNGKey(2), (voxels, frames))
    inverse = jax.random.normal(KEY, (frames, 2 * frames))

    @jax.jit
    def shared_aif(tissue, inverse):
        residue = tissue @ inverse
        return residue.max(1), residue.argmax(1), tissue.sum(1)

    def own_aif(xp, tissue, aif):
        spectrum = xp.fft.rfft(aif, 2 * frames)
        size = abs(spectrum)
        kept = size > 0.1 * size.max(1, keepdims=True)
        residue = xp.fft.irfft(xp.where(kept, xp.fft.rfft(tissue, 2 * frames) / spectrum, 0))
        return residue.max(1), residue.argmax(1), tissue.sum(1) / aif.sum(1)

    def torch_shared_aif(tissue, inverse):
        return (tissue @ inverse).max(1), tissue.sum(1)

    problem = f"perfusion circulant {voxels} voxels x {frames}"
    yield f"{problem}, global AIF", "jax", partial(shared_aif, tissue, inverse)
    yield (
        f"{problem}, global AIF",
        "torch",
        partial(torch_shared_aif, *map(torch.from_dlpack, (tissue, inverse))),
    )
    yield f"{problem}, local AIF", "jax", partial(jax.jit(partial(own_aif, jnp)), tissue, local_aif)
    yield f"{problem}, local AIF", "cupy", partial(own_aif, cp, *map(cp.from_dlpack, (tissue, local_aif)))

    @jax.jit
    def own_toeplitz(tissue, aif):
        """With its columns reversed, the matrix is symmetric."""
        lag = jnp.arange(frames)[:, None] + jnp.arange(frames) - (frames - 1)
        values, vectors = jnp.linalg.eigh(jnp.where(lag >= 0, aif[:, lag], 0))
        kept = abs(values) >= 0.2 * abs(values).max(1, keepdims=True)
        along = jnp.where(kept, jnp.einsum("vij,vi->vj", vectors, tissue) / values, 0)
        return jnp.einsum("vij,vj->vi", vectors, along).max(1)

    few = voxels // 256
    yield (
        f"perfusion ssvd {few} voxels x {frames}, local AIF",
        "jax eigh",
        partial(own_toeplitz, tissue[:few], local_aif[:few]),
    )


def linreg(scale: float) -> Iterator[Entry]:
    rows, features, pixels = int(2**23 * scale), 32, int(2**28 * scale)
    x = torch.randn(rows, features, device="cuda", dtype=torch.float64)
    y = torch.randn(rows, 1, device="cuda", dtype=torch.float64)
    problem = f"linreg least squares {rows} x {features} float64"
    yield problem, "torch QR", partial(torch.linalg.qr, torch.cat((x, y), 1), mode="r")
    yield problem, "torch normal equations", lambda: torch.linalg.solve(x.T @ x, x.T @ y)

    @jax.jit
    def best_fit_line(rgb):
        r, g, b = (rgb[:, channel].astype(jnp.float32) for channel in range(3))
        return [term.sum() for term in (r, g, b, r * r, r * g, r * b, g * g, g * b, b * b)]

    yield (
        f"linreg-image covariance {pixels} RGB pixels",
        "jax (float32 sums)",
        partial(best_fit_line, jax.random.bits(KEY, (pixels, 3), jnp.uint8)),
    )


def polarization(scale: float) -> Iterator[Entry]:
    frames, height, width = 16, int(1024 * scale) * 2, int(1224 * scale) * 2
    raw = jax.random.bits(KEY, (frames, height, width), jnp.uint8)

    def by_selection(raw):
        """Each angle is one of four averages, by the pixel's place in its cell."""

        def near(dy, dx):
            return raw[:, 1 + dy : height - 1 + dy, 1 + dx : width - 1 + dx].astype(jnp.int32)

        across, down = (near(0, -1) + near(0, 1) + 1) >> 1, (near(-1, 0) + near(1, 0) + 1) >> 1
        diagonal = (near(-1, -1) + near(-1, 1) + near(1, -1) + near(1, 1) + 2) >> 2
        y, x = jnp.ogrid[1 : height - 1, 1 : width - 1]
        for row, column in ((1, 1), (0, 1), (0, 0), (1, 0)):
            in_row, in_column = y % 2 == row, x % 2 == column
            yield jnp.where(
                in_row, jnp.where(in_column, near(0, 0), across), jnp.where(in_column, down, diagonal)
            )

    def by_filter(raw):
        """Each angle's own pixels under a separable filter."""
        y, x = jnp.ogrid[:height, :width]
        for row, column in ((1, 1), (0, 1), (0, 0), (1, 0)):
            own = jnp.where((y % 2 == row) & (x % 2 == column), raw, 0).astype(jnp.int16)
            own = own[:, :, :-2] + 2 * own[:, :, 1:-1] + own[:, :, 2:]
            yield (own[:, :-2] + 2 * own[:, 1:-1] + own[:, 2:] + 2) >> 2

    @partial(jax.jit, static_argnums=(0, 1))
    def analyse(demosaic, in_two_passes, raw):
        angles = [jnp.pad(each.astype(jnp.uint8), ((0, 0), (1, 1), (1, 1)), "edge") for each in demosaic(raw)]
        if in_two_passes:
            angles = lax.optimization_barrier(angles)
        i0, i45, i90, i135 = (each.astype(jnp.float32) for each in angles)
        s0, s1, s2 = (i0 + i45 + i90 + i135) / 2, i0 - i90, i45 - i135
        dolp = jnp.sqrt(s1 * s1 + s2 * s2) / jnp.maximum(s0, 0.5)
        aolp = jnp.arctan2(s2, s1) / 2 + jnp.where(s2 < 0, jnp.pi, 0)
        h, depth = aolp * (6 / jnp.pi), 255 * jnp.minimum(dolp, 1)
        ramps = (2 - abs(h - 3), abs(h - 2) - 1, abs(h - 4) - 1)
        colour = [(255.5 - depth * jnp.clip(ramp, 0, 1)).astype(jnp.uint8) for ramp in ramps]
        return s0, s1, s2, dolp, aolp, jnp.stack(colour, -1)

    for demosaic, in_two_passes in ((by_selection, False), (by_selection, True), (by_filter, True)):
        yield (
            f"polarization {frames} frames {width}x{height}",
            f"jax {demosaic.__name__}{', two passes' * in_two_passes}",
            partial(analyse, demosaic, in_two_passes, raw),
        )


def reduction(scale: float) -> Iterator[Entry]:
    values = torch.randn(int(16384 * scale), 64, 256, device="cuda")
    for axes in ((0,), (1,), (2,), (0, 1), (1, 2), (0, 2), (0, 1, 2)):
        problem = f"reduction sum of {tuple(values.shape)} floats over {axes}"
        yield problem, "torch", partial(values.sum, axes)
        yield problem, "jax", partial(jax.jit(partial(jnp.sum, axis=axes)), jnp.from_dlpack(values))


def main() -> None:
    problems = {
        f.__name__: f for f in (snn, dijkstra, sssp, motion, perfusion, linreg, polarization, reduction)
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help=" ".join(problems))
    parser.add_argument("--scale", type=float, default=1.0)
    arguments = parser.parse_args()
    for name in arguments.names or problems:
        for problem, implementation, run in problems[name](arguments.scale):
            print(f"{median_ms(run):10.3f} ms  {problem}  [{implementation}]", flush=True)


if __name__ == "__main__":
    main()
