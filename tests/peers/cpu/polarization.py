"""OpenCV's pipeline on whole frames, with a thread for each. The `opencv` variant is the same in bands."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from .comparison import Comparison, Setting


def opencv_pipeline(raw: NDArray[np.uint8]) -> object:
    import cv2

    i90, _, i0 = cv2.split(cv2.cvtColor(raw, cv2.COLOR_BayerBG2RGB))
    i45, _, i135 = cv2.split(cv2.cvtColor(raw, cv2.COLOR_BayerGB2RGB))
    s1, s2 = cv2.subtract(i0, i90, dtype=cv2.CV_32F), cv2.subtract(i45, i135, dtype=cv2.CV_32F)
    pairs = cv2.add(i0, i90, dtype=cv2.CV_16S), cv2.add(i45, i135, dtype=cv2.CV_16S)
    s0 = cv2.addWeighted(pairs[0], 0.5, pairs[1], 0.5, 0, dtype=cv2.CV_32F)
    magnitude, doubled = cv2.cartToPolar(s1, s2)
    dolp = cv2.divide(magnitude, np.maximum(s0, 0.5))
    hue, saturation = cv2.convertScaleAbs(doubled, alpha=90 / np.pi), cv2.convertScaleAbs(dolp, alpha=255)
    colour = cv2.cvtColor(cv2.merge([hue, saturation, np.full_like(hue, 255)]), cv2.COLOR_HSV2RGB)
    return s0, s1, s2, dolp, doubled / 2, colour


def comparisons(setting: Setting) -> Iterator[Comparison]:
    count = max(2, round(16 * setting.scale))
    frames = np.random.default_rng(1).integers(0, 256, (count, 2048, 2448), np.uint8)
    np.save(setting.folder / "frames.npy", frames)
    with ThreadPoolExecutor(setting.threads) as pool:
        yield Comparison(
            f"polarization, {count} frames of 2448x2048",
            ["polarization", "--input", str(setting.folder / "frames.npy")],
            {"OpenCV on whole frames": lambda: list(pool.map(opencv_pipeline, frames))},
        )
