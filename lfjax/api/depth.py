"""The steps of disparity estimation, with the views and sizes that each one works on."""

import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from lfjax import nn
from lfjax.api import parallax
from lfjax.api.matched_views import MatchedViews, match_views
from lfjax.geometry import edges, matching, occlusion, refinement
from lfjax.geometry.orientation import Orientation
from lfjax.nn.strips import split

Range = tuple[float, float]

PLANE_STEP = 0.5  # pixels that the furthest view moves from one plane to the next
MOST_PLANES = 128
# Planes x pixels. Past these, the sweep runs on smaller views.
ROUGH_COSTS = 4 * 2**20
FINE_COSTS = 32 * 2**20
STRIP_PIXELS = 2**19
CLEAR_EVIDENCE = 0.1

_match = nn.jit(matching.match, static_argnames="reach")
_near_is_positive = nn.jit(occlusion.near_is_positive)
_disparity_in_view = nn.jit(occlusion.disparity_in_view)
_place_edges = nn.jit(edges.place_edges)
_polish = nn.jit(refinement.polish)


class Outline(NamedTuple):
    """What a rough match tells of a light field."""

    orientation: Orientation  # with near and far the right way round
    disparity_range: Range
    rough: np.ndarray  # the disparity, in pixels of the full size but at a lower resolution
    views: MatchedViews


def outline(lf: np.ndarray) -> Outline:
    """For a light field with two lit views or more, in any orientation."""
    orientation = parallax.find_orientation(lf)
    upright = orientation.apply(lf)
    thumbnail_disparity, (low, high) = parallax.first_look(upright)
    views = match_views(upright, thumbnail_disparity)

    # The search is wide, since thumbnails miss thin things and faint surfaces.
    star = views.star()
    small, rough, factor = _sweep(star, _widened((low, high), 0.7, 0.3), ROUGH_COSTS)
    evidence = _near_is_positive(small.mean(axis=1), star.offsets, rough)
    rough = cv2.medianBlur(rough, 5) * factor
    least, most = np.quantile(rough, [0.002, 0.998])
    low, high = min(low, float(least)), max(high, float(most))
    if evidence < -CLEAR_EVIDENCE:
        return Outline(orientation.half_turned(), (-high, -low), -rough, views.half_turned())
    return Outline(orientation, (low, high), rough, views)


def estimate(found: Outline, progress: Callable[[int, int], None]) -> np.ndarray:
    """The disparity [H, W] at the grid's centre."""
    views, star = found.views, found.views.star()
    height, width = views.size
    searched = _widened(found.disparity_range, 0.2, 0.05)
    # What the memory allows grows with the light field itself.
    spare = len(views.pictures) * views.pictures[0].size // 16
    coarse, factor = _sweep(star, searched, FINE_COSTS + spare)[1:]
    coarse = _enlarged(coarse * factor, factor, views.size)

    reach = math.ceil(max(*map(abs, searched), searched[1] - searched[0]) * views.radius) + 8
    most_rows = STRIP_PIXELS // width
    strips = split(height, most_rows=most_rows, reach=min(reach, max(most_rows // 4, 16)))
    disparity = np.empty_like(coarse)
    for done, strip in enumerate(strips, 1):
        progress(done, len(strips) + 1)
        part = _polish(views.rows(strip.read, grey=True), views.offsets, coarse[strip.read])
        part = _place_edges(star.rows(strip.read), star.offsets, part, factor + 1)
        disparity[strip.write] = np.asarray(part)[strip.keep]
    if views.reference_offset.any():
        disparity = np.asarray(_disparity_in_view(disparity, -views.reference_offset))
    progress(len(strips) + 1, len(strips) + 1)
    return cv2.medianBlur(disparity, 3)


def _sweep(views: MatchedViews, span: Range, most_costs: int) -> tuple[np.ndarray, np.ndarray, int]:
    """The views and their disparity, both at 1 / factor of the full size, and that factor."""
    planes = (span[1] - span[0]) * views.radius / PLANE_STEP
    factor = math.ceil(planes / MOST_PLANES)
    while _round_up(planes / factor) * math.prod(views.size) > most_costs * factor**2:
        factor += 1
    factor = min(factor, *views.size)
    count = min(_round_up(planes / factor), MOST_PLANES)
    disparities = np.linspace(*span, count, dtype=np.float32) / factor
    reach = _round_up(float(np.abs(disparities).max()) * views.radius)
    small = views.shrunk(factor)
    return small, np.asarray(_match(small, views.offsets, disparities, reach=reach)), factor


def _round_up(count: float) -> int:
    """To a multiple of 16, so that most scenes of one size share a compiled program."""
    return 16 * math.ceil(count / 16)


def _widened(span: Range, margin: float, share: float) -> Range:
    margin += share * (span[1] - span[0])
    return span[0] - margin, span[1] + margin


def _enlarged(image: np.ndarray, factor: int, size: tuple[int, int]) -> np.ndarray:
    """Undoes `parallax.shrink` without blending, which would invent surfaces along every edge."""
    rows, columns = (
        np.minimum(np.arange(full) // factor, small - 1)
        for full, small in zip(size, image.shape, strict=True)
    )
    return image[rows][:, columns].copy()
