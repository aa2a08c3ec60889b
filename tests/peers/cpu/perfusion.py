"""Deconvolution in NumPy and SciPy: float32, in blocks that stay in cache, with a block to a thread."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .comparison import Comparison, Setting

Curves = NDArray[np.float32]
Deconvolve = Callable[[Curves, slice], Any]
"""Gives k for a block's curves."""


def study(voxels: int, frames: int) -> tuple[Curves, Curves]:
    draw = np.random.default_rng(1)
    time = np.maximum(np.arange(frames) - draw.uniform(8, 12, (1024, 1)), 0) / 1.2
    shapes = 48 * time**3 * np.exp(-time)
    lag = np.arange(frames) - np.arange(frames)[:, None]
    tissues = shapes @ np.triu(0.01 * np.exp(-np.abs(lag) / 4))
    kinds = draw.integers(0, 1024, voxels)
    noise = partial(draw.standard_normal, (voxels, frames), np.float32)
    return tissues.astype(np.float32)[kinds] + noise() / 40, shapes.astype(np.float32)[kinds] + noise() / 10


def triangular(aifs: NDArray[Any]) -> NDArray[Any]:
    lag = np.arange(aifs.shape[-1])[:, None] - np.arange(aifs.shape[-1])
    return np.where(lag >= 0, aifs[..., lag], 0)


def gains(aifs: Curves) -> Any:
    from scipy.fft import rfft

    spectra = rfft(aifs, 2 * aifs.shape[-1])
    power = spectra.real**2 + spectra.imag**2
    return spectra.conj() * ((power >= 0.01 * power.max(-1, keepdims=True)) / (power + np.float32(1e-30)))


def shared_product(method: str, aif: Curves) -> Deconvolve:
    if method == "ssvd":
        inverse = np.linalg.pinv(triangular(aif.astype(np.float64)), 0.2).T
    else:
        column = np.fft.irfft(gains(aif))
        inverse = np.array([np.roll(column, frame) for frame in range(len(aif))])
    matrix = np.ascontiguousarray(inverse, np.float32)
    return lambda tissue, _: tissue @ matrix


def own_fft(aifs: Curves) -> Deconvolve:
    from scipy.fft import irfft, rfft

    return lambda tissue, block: irfft(rfft(tissue, 2 * aifs.shape[1]) * gains(aifs[block]), overwrite_x=True)


def own_product(aifs: Curves) -> Deconvolve:
    """The transforms as matrix products."""
    frames = aifs.shape[1]
    forward = np.fft.rfft(np.eye(frames), 2 * frames).astype(np.complex64).view(np.float32)
    back = np.fft.irfft(np.eye(2 * frames + 2).view(np.complex128)).astype(np.float32)

    def deconvolve(tissue: Curves, block: slice) -> Any:
        spectra = (aifs[block] @ forward).view(np.complex64)
        power = spectra.real**2 + spectra.imag**2
        weights = (power >= 0.01 * power.max(1, keepdims=True)) / (power + np.float32(1e-30))
        return ((tissue @ forward).view(np.complex64) * spectra.conj() * weights).view(np.float32) @ back

    return deconvolve


def own_eigh(aifs: Curves) -> Deconvolve:
    """With its columns reversed the matrix is symmetric."""

    def deconvolve(tissue: Curves, block: slice) -> Any:
        values, vectors = np.linalg.eigh(triangular(aifs[block])[..., ::-1])
        kept = abs(values) >= 0.2 * abs(values).max(1, keepdims=True)
        weights = (tissue[:, None] @ vectors)[:, 0] / np.where(kept, values, np.inf)
        return (vectors @ weights[..., None])[:, ::-1, 0]

    return deconvolve


def make_maps(tissue: Curves, aifs: Curves, prepare: Callable[[Curves], Deconvolve], threads: int) -> Curves:
    from threadpoolctl import threadpool_limits

    voxels, frames = tissue.shape
    maps = np.empty((4, voxels), np.float32)
    trapezoid = np.ones(frames, np.float32)
    trapezoid[[0, -1]] = 0.5
    step = min(2048, -(-voxels // threads))

    def fill(start: int) -> None:
        block = slice(start, start + step)
        k = deconvolve(tissue[block], block)
        lag = k.argmax(1)
        cbf = 6000 * k[np.arange(len(k)), lag]
        cbv = 100 * (tissue[block] @ trapezoid) / ((aifs if aifs.ndim == 1 else aifs[block]) @ trapezoid)
        mtt = np.divide(60 * cbv, cbf, out=np.zeros_like(cbf), where=cbf > 0)
        maps[:, block] = cbf, cbv, mtt, np.where(lag < frames, lag, lag - 2 * frames)

    with threadpool_limits(1), ThreadPoolExecutor(threads) as pool:
        deconvolve = prepare(aifs)
        list(pool.map(fill, range(0, voxels, step)))
    return maps


def comparisons(setting: Setting) -> Iterator[Comparison]:
    cases: list[tuple[str, bool, int, dict[str, Callable[[Curves], Deconvolve]]]] = [
        ("csvd", True, 2**19, {"NumPy product": partial(shared_product, "csvd")}),
        ("ssvd", True, 2**19, {"NumPy product": partial(shared_product, "ssvd")}),
        ("csvd", False, 2**19, {"SciPy FFT": own_fft, "NumPy products": own_product}),
        ("ssvd", False, 2**12, {"NumPy eigh": own_eigh}),
    ]
    scan, aif = setting.folder / "scan.npy", setting.folder / "aif.npy"
    for method, shared, voxels, peers in cases:
        tissue, aifs = study(round(voxels * setting.scale), 64)
        aifs = aifs[0] if shared else aifs
        np.save(scan, tissue)
        np.save(aif, aifs)
        yield Comparison(
            f"perfusion {method}, {len(tissue)} voxels x 64, {'one AIF' if shared else 'an AIF each'}",
            [
                "perfusion",
                "--input",
                str(scan),
                "--set",
                f"method={method}",
                "--set",
                f"aif={aif}",
                "--set",
                "dt=1",
            ],
            {
                name: partial(make_maps, tissue, aifs, prepare, setting.threads)
                for name, prepare in peers.items()
            },
        )
