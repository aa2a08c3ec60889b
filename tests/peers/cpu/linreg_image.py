"""The sums behind each image's covariance, with a thread for each image."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from .comparison import Comparison, Setting

Image = NDArray[np.uint8]


def opencv_covariance(image: Image) -> object:
    import cv2

    flags = cv2.COVAR_NORMAL | cv2.COVAR_ROWS
    return cv2.eigen(cv2.calcCovarMatrix(image.reshape(-1, 3), None, flags)[0])


def opencv_moments(image: Image) -> object:
    import cv2

    return cv2.moments(cv2.threshold(image, 127, 1, cv2.THRESH_BINARY)[1])


def numpy_colour(image: Image) -> object:
    """In blocks that stay in cache."""
    products, sums = np.zeros((3, 3)), np.zeros(3)
    for block in np.array_split(image.reshape(-1, 3), 64):
        planes = block.T.astype(np.float64, order="C")
        products += planes @ planes.T
        sums += planes.sum(1)
    return np.linalg.eigh(products - np.outer(sums, sums) / (image.size // 3))


def numpy_shape(image: Image) -> object:
    x, y = (np.arange(side, dtype=np.float64) for side in image.shape[::-1])
    return np.stack([y**0, y, y * y]) @ (image >= 128).astype(np.float64) @ np.stack([x**0, x, x * x], 1)


def comparisons(setting: Setting) -> Iterator[Comparison]:
    count = max(2, round(64 * setting.scale))

    def on_each(fit: Callable[[Image], object], images: Image) -> Callable[[], object]:
        return lambda: list(pool.map(fit, images))

    with ThreadPoolExecutor(setting.threads) as pool:
        for points, channels, peers in (
            ("colour", (3,), {"OpenCV calcCovarMatrix": opencv_covariance, "NumPy": numpy_colour}),
            ("shape", (), {"OpenCV moments": opencv_moments, "NumPy": numpy_shape}),
        ):
            images = np.random.default_rng(1).integers(0, 256, (count, 1080, 1920, *channels), np.uint8)
            np.save(setting.folder / "images.npy", images)
            yield Comparison(
                f"linreg-image {points}, {count} images of 1920x1080",
                ["linreg-image", "--input", str(setting.folder / "images.npy"), "--set", f"points={points}"],
                {name: on_each(fit, images) for name, fit in peers.items()},
            )
