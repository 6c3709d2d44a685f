"""What a quick look at a light field tells: its lit views, orientation and disparity range."""

import math

import cv2
import numpy as np

from lfjax import nn
from lfjax.geometry.orientation import DISTINCT_ORIENTATIONS, UPRIGHT, Orientation
from lfjax.geometry.survey import survey
from lfjax.geometry.views import view_offsets

THUMBNAIL_PIXELS = 128 * 128
# A view with less than this share of the usual light is a decoder's filler, or too dim to trust.
LIT_SHARE = 0.3
BLOCK = 8

_survey = nn.jit(survey)


def lit_views(lf: np.ndarray) -> np.ndarray:
    """Which views [S, T] hold a picture, unlike a Lytro decoder's black corners."""
    stride = max(1, min(lf.shape[2:4]) // 32)
    brightness = lf[:, :, ::stride, ::stride].mean(axis=(2, 3, 4))
    return brightness >= LIT_SHARE * np.quantile(brightness, 0.75)


def views_by_distance(lf: np.ndarray, usable: np.ndarray | None = None) -> np.ndarray:
    """Indices [V, 2] of the lit views, from the grid's centre out. The first is the reference."""
    lit = lit_views(lf) if usable is None else usable
    distance = np.linalg.norm(view_offsets(*lit.shape)[lit], axis=-1)
    return np.argwhere(lit)[np.argsort(distance, kind="stable")]


def thumbnail_factor(lf: np.ndarray) -> int:
    height, width = lf.shape[2:4]
    return max(1, min(round(math.sqrt(height * width / THUMBNAIL_PIXELS)), height, width))


def shrink(view: np.ndarray, factor: int) -> np.ndarray:
    """The mean of each whole `factor` x `factor` block of [H, W, C]."""
    height, width = view.shape[0] // factor, view.shape[1] // factor
    whole = view[: height * factor, : width * factor]
    small = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
    return small.reshape(height, width, -1)


def grey(view: np.ndarray) -> np.ndarray:
    """The mean of the channels of [H, W, C], ten times as fast as NumPy's."""
    channels = view.shape[-1]
    return cv2.transform(view, np.full((1, channels), 1 / channels))


def find_orientation(lf: np.ndarray, usable: np.ndarray | None = None) -> Orientation:
    """What makes the grid upright, up to a half turn. UPRIGHT unless the parallax clearly tells.

    `usable` [S, T] replaces `lit_views`.
    """
    thumbnails, offsets = _sample(lf, usable)
    if len(offsets) < 2 or min(thumbnails.shape[1:]) < 2 * BLOCK:
        return UPRIGHT
    costs = [
        np.asarray(_survey(thumbnails, orientation.upright_offsets(offsets)).cost)
        for orientation in DISTINCT_ORIENTATIONS
    ]
    best = int(np.argmin([cost.mean() for cost in costs]))
    return DISTINCT_ORIENTATIONS[best] if _clearly_less(costs[best], costs[0]) else UPRIGHT


def first_look(lf: np.ndarray) -> tuple[np.ndarray, tuple[float, float]]:
    """The disparity of an upright grid's thumbnails, and roughly its range at the full size.

    The grid needs two lit views. Without texture the range is (0, 0).
    """
    disparity, _, confidence = map(np.asarray, _survey(*_sample(lf)))
    high_confidence, highest = np.quantile(confidence, [0.9, 0.98])
    # Noise alone gives up to 0.15. Where little exceeds that, only the very best is trusted.
    trusted = confidence > max(0.6 * high_confidence, min(0.15, highest), 0.01)
    if not trusted.any():
        return np.zeros_like(disparity), (0.0, 0.0)
    low, high = np.quantile(disparity[trusted], [0.002, 0.998]) * thumbnail_factor(lf)
    return disparity, (float(low), float(high))


def _sample(lf: np.ndarray, usable: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Grey thumbnails and offsets of the reference and of two rings of views around it."""
    views = views_by_distance(lf, usable)
    offsets = views - views[0]
    compass = view_offsets(3, 3).reshape(-1, 1, 2)
    targets = np.concatenate([compass, 3 * compass])
    chosen = np.unique(np.square(offsets - targets).sum(axis=-1).argmin(axis=1))
    factor = thumbnail_factor(lf)
    thumbnails = [grey(shrink(lf[s, t], factor)) for s, t in views[chosen]]
    return np.stack(thumbnails), offsets[chosen].astype(np.float32)


def _clearly_less(cost: np.ndarray, other: np.ndarray) -> bool:
    """A paired test over blocks, which are large enough to be nearly independent."""
    gain = shrink((other - cost)[..., None], BLOCK)
    standard_error = gain.std() / math.sqrt(gain.size)
    return bool(gain.mean() > max(5 * standard_error, 0.002 * other.mean(), 1e-4))
