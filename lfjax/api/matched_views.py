"""The views that disparity is measured on, at one brightness and in units of their noise."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from lfjax import nn
from lfjax.api import parallax
from lfjax.geometry import vignetting
from lfjax.geometry.views import view_offsets

RADIUS = 4  # views each way from the reference; further ones add occlusions more than accuracy
STAR_VIEWS = 8 * RADIUS + 1

_view_gains = nn.jit(vignetting.view_gains)


@dataclass(frozen=True)
class MatchedViews:
    """The reference comes first: the lit view nearest the grid's centre."""

    pictures: list[np.ndarray]  # [H, W, C], not copied
    gains: np.ndarray  # [V, h, w, C], at the size of thumbnails
    offsets: np.ndarray  # [V, 2], from the reference
    reference_offset: np.ndarray  # from the grid's centre

    @property
    def size(self) -> tuple[int, int]:
        return self.pictures[0].shape[0], self.pictures[0].shape[1]

    @property
    def radius(self) -> float:
        return float(np.abs(self.offsets).max())

    def star(self) -> "MatchedViews":
        """The reference's row, column and diagonals, which hold most of what the grid can tell."""
        s, t = np.abs(self.offsets).T
        chosen = np.flatnonzero((s == 0) | (t == 0) | (s == t))
        if len(self.offsets) <= STAR_VIEWS or len(chosen) < 2:
            return self
        pictures = [self.pictures[index] for index in chosen]
        return replace(
            self, pictures=pictures, gains=self.gains[chosen], offsets=self.offsets[chosen]
        )

    def half_turned(self) -> "MatchedViews":
        return replace(self, offsets=-self.offsets, reference_offset=-self.reference_offset)

    def shrunk(self, factor: int) -> np.ndarray:
        """[V, C, H / factor, W / factor]."""
        height, width = (side // factor for side in self.size)
        planar = np.empty((len(self.offsets), self.gains.shape[-1], height, width), np.float32)
        for out, picture, gain in zip(planar, self.pictures, self.gains, strict=True):
            gain = cv2.resize(gain, (width, height)).reshape(height, width, -1)
            out[:] = (parallax.shrink(picture, factor) * gain).transpose(2, 0, 1)
        return planar

    def rows(self, rows: slice, *, grey: bool = False) -> np.ndarray:
        """[V, rows, W, C] at full size, or [V, rows, W] if `grey`."""
        scale = np.divide(self.gains.shape[1:3], self.size)
        corner = (np.array([rows.start, 0]) + 0.5) * scale - 0.5
        to_gain = np.array([[scale[1], 0, corner[1]], [0, scale[0], corner[0]]])

        def read(picture: np.ndarray, gain: np.ndarray) -> np.ndarray:
            strip = picture[rows]
            gain = cv2.warpAffine(
                gain,
                to_gain,
                strip.shape[1::-1],
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderMode=cv2.BORDER_REPLICATE,
            )
            strip = strip * gain.reshape(strip.shape)
            return parallax.grey(strip) if grey else strip

        return np.stack(list(map(read, self.pictures, self.gains)))


def match_views(lf: np.ndarray, thumbnail_disparity: np.ndarray) -> MatchedViews:
    """From an upright grid with two lit views or more, and its survey's disparity."""
    indices = parallax.views_by_distance(lf)
    distance = np.abs(indices - indices[0]).max(axis=1)
    indices = indices[distance <= max(RADIUS, distance[1])]
    pictures = [lf[s, t] for s, t in indices]
    offsets = (indices - indices[0]).astype(np.float32)
    factor = parallax.thumbnail_factor(lf)
    thumbnails = np.stack([parallax.shrink(picture, factor) for picture in pictures])
    gains = np.asarray(_view_gains(thumbnails, offsets, thumbnail_disparity)) / _noise(pictures[0])
    return MatchedViews(pictures, gains, offsets, view_offsets(*lf.shape[:2])[tuple(indices[0])])


def _noise(view: np.ndarray) -> float:
    """The noise's deviation, from the flatter pixels, and at least what compression leaves."""
    curvature = np.array([1, -2, 1], np.float32)
    residue = cv2.sepFilter2D(view, -1, curvature, curvature).reshape(view.shape)[::2, ::2]
    # The filter multiplies white noise by 6, and 40 % of pixels lie under about 0.6 deviations.
    measured = np.quantile(np.abs(residue).mean(axis=-1), 0.4) / (6 * 0.6)
    return float(max(measured, 0.008 * view.mean(), 1e-6))
