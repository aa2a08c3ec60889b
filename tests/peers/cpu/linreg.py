"""Least squares with NumPy and SciPy. The normal equations are timed only where they are accurate."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from .comparison import Comparison, Setting

Matrix = NDArray[np.float64]


def from_products(products: Matrix, sums: Matrix, rows: int) -> object:
    centred = products - np.outer(sums, sums) / rows
    inverse = np.linalg.inv(centred[:-1, :-1])
    slopes = inverse @ centred[:-1, -1]
    return slopes, np.diag(inverse) * (centred[-1, -1] - slopes @ centred[:-1, -1])


def normal_equations(table: Matrix, ones: Matrix) -> object:
    """Without centring first, which flatters it: it fails on data far from the origin."""
    return from_products(table.T @ table, ones @ table, len(table))


def normal_equations_in_blocks(table: Matrix, pool: ThreadPoolExecutor, threads: int) -> object:
    """Blocks stay in cache for the second product, and are too small for the BLAS to start threads."""
    rows = max(256, 2**15 // table.shape[1])
    ones = np.ones(rows)

    def add_up(share: Matrix) -> tuple[Matrix, Matrix]:
        products, sums = np.zeros((table.shape[1],) * 2), np.zeros(table.shape[1])
        for first in range(0, len(share), rows):
            block = share[first : first + rows]
            products += block.T @ block
            sums += ones[: len(block)] @ block
        return products, sums

    products, sums = zip(*pool.map(add_up, np.array_split(table, threads)), strict=True)
    return from_products(np.sum(products, 0), np.sum(sums, 0), len(table))


def qr_in_blocks(design: Matrix, pool: ThreadPoolExecutor) -> object:
    from scipy.linalg import solve_triangular

    blocks = np.array_split(design, max(1, len(design) // 2048))
    r = np.linalg.qr(np.vstack(list(pool.map(partial(np.linalg.qr, mode="r"), blocks))), mode="r")
    return solve_triangular(r[:-1, :-1], r[:-1, -1])


def scipy_qr(design: Matrix) -> object:
    from scipy.linalg import lapack, solve_triangular

    r = lapack.dgeqrt(min(32, design.shape[1]), design)[0][: design.shape[1]]
    return solve_triangular(r[:-1, :-1], r[:-1, -1])


def comparisons(setting: Setting) -> Iterator[Comparison]:
    with ThreadPoolExecutor(setting.threads) as pool:
        for predictors, conditioning in ((32, "well"), (32, "ill"), (1, "well"), (256, "well")):
            rows = round(2**20 * 33 / (predictors + 1) * setting.scale)
            # The peers' time does not depend on the values.
            table = np.random.default_rng(1).uniform(-1, 1, (rows, predictors + 1))
            ones = np.ones(rows)
            if conditioning == "well":
                peers = {
                    "NumPy normal equations": partial(normal_equations, table, ones),
                    "NumPy normal equations in blocks": partial(
                        normal_equations_in_blocks, table, pool, setting.threads
                    ),
                }
            else:
                design = np.asfortranarray(np.column_stack([ones, table]))
                peers = {
                    "NumPy lstsq": partial(np.linalg.lstsq, design[:, :-1], design[:, -1], rcond=1e-14),
                    "SciPy geqrt": partial(scipy_qr, design),
                    "NumPy QR in blocks": partial(qr_in_blocks, design, pool),
                }
            settings = (f"rows={rows}", f"predictors={predictors}", f"conditioning={conditioning}")
            yield Comparison(
                f"linreg {rows} x {predictors}, {conditioning}-conditioned",
                ["linreg", *(word for each in settings for word in ("--set", each))],
                dict(peers),
            )
