"""Cells of 2x2 pixels from all over a scene. A patch can't tell how its scene was exposed."""

import cv2
import numpy as np

from lfjax.geometry.views import centre_view


def scene_cells(pixels: np.ndarray) -> np.ndarray:
    """From a few views of integer exposures [E, S, T, H, W, 3], an image of cells [h, w, n].

    Its channels are the clean colour, and for a pair the dark colour and the dark capture's noise.
    """
    top = np.float32(np.iinfo(pixels.dtype).max)
    if len(pixels) == 1:
        return _halved(centre_view(pixels[0]) / top)
    # The mean of a few views stands in for the denoiser.
    clean, dark = pixels / top
    colours = [_halved(lf.mean((0, 1))) for lf in (clean, dark)]
    # What varies inside a cell is noise, but for the part that the reference shows too.
    xx, xy, yy = (
        (_halved((a * b).mean((0, 1))) - colours[i] * colours[j]).mean(-1, keepdims=True)
        for a, b, i, j in ((clean, clean, 0, 0), (clean, dark, 0, 1), (dark, dark, 1, 1))
    )
    noise = np.sqrt((yy - xy**2 / (xx + 1e-6)).clip(0))
    return np.concatenate([*colours, noise], -1)


def draw_cells(rng: np.random.Generator, cells: np.ndarray, count: int) -> np.ndarray:
    """`count` cells, in random order, from a random part of the picture."""
    places = []
    for length in cells.shape[:2]:
        extent = int(np.clip(length * rng.uniform(0.35, 1.2), 1, length))
        places.append(rng.integers(length - extent + 1) + rng.integers(extent, size=count))
    return cells[tuple(places)]


def _halved(image: np.ndarray) -> np.ndarray:
    size = max(image.shape[1] // 2, 1), max(image.shape[0] // 2, 1)
    return cv2.resize(image[: 2 * size[1], : 2 * size[0]], size, interpolation=cv2.INTER_AREA)
