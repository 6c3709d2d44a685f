"""Disparity, refocusing and a light field's orientation.

All of them first set the view grid upright, so that a disparity means the same to each.
"""

from collections.abc import Callable
from numbers import Real

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from lfjax import nn
from lfjax.api import depth, parallax
from lfjax.errors import InputError
from lfjax.geometry.aperture import aperture_weights, expose
from lfjax.geometry.orientation import UPRIGHT, Orientation
from lfjax.geometry.views import view_offsets
from lfjax.io import as_light_field

Progress = Callable[[int, int], None]

SWEEP_PLANES = 16

_expose = nn.jit(expose, donate_argnums=0)


class Geometry:
    """A light field, with what a rough match tells of it. Kept, it saves matching again.

    Attributes:
        orientation: What makes the grid upright, with near things at greater disparity.
        upright: The light field with its views in that order, not copied.
        lit_views: Which of the views as given [S, T] hold a picture.
        disparity_range: The least and the greatest disparity, roughly.
    """

    def __init__(self, lf: ArrayLike) -> None:
        lf = as_light_field(lf)
        self.lit_views = parallax.lit_views(lf)
        self._outline = depth.outline(lf) if self.lit_views.sum() > 1 else None
        self.orientation: Orientation = self._outline.orientation if self._outline else UPRIGHT
        self.disparity_range = self._outline.disparity_range if self._outline else (0.0, 0.0)
        self.upright = self.orientation.apply(lf)

    def disparity(self, progress: Progress | None = None) -> np.ndarray:
        if self._outline is None:
            raise InputError("disparity needs two views or more that hold a picture, not one")
        return depth.estimate(self._outline, progress or (lambda done, total: None))

    def subject_disparity(self) -> float:
        """The disparity of the middle of the picture."""
        if self._outline is None:
            return 0.0
        height, width = self._outline.rough.shape
        top, left = 2 * height // 5, 2 * width // 5
        middle = self._outline.rough[top : height - top, left : width - left]
        return float(np.quantile(middle, 0.5, method="nearest"))

    def refocus(
        self, disparity: ArrayLike | None = None, aperture: float | None = None
    ) -> np.ndarray:
        check_aperture(aperture)
        size = self.upright.shape[2:4]
        focus = self.subject_disparity() if disparity is None else disparity
        focus = jnp.asarray(checked_focus(focus, size))
        weights = aperture_weights(parallax.lit_views(self.upright), aperture)
        offsets = view_offsets(*weights.shape)
        exposure = jnp.zeros(self.upright.shape[2:]), jnp.zeros((*size, 1))
        for index in zip(*weights.nonzero(), strict=True):
            view = self.upright[index]
            # Waiting keeps copies of the views from piling up in the queue.
            exposure = jax.block_until_ready(
                _expose(exposure, view, offsets[index], weights[index], focus)
            )
        return np.clip(np.divide(*map(np.asarray, exposure)), 0, 1)

    def focal_sweep(
        self, aperture: float | None = None, progress: Progress | None = None
    ) -> list[np.ndarray]:
        """Photographs focused from the farthest thing to the nearest."""
        far, near = self.disparity_range
        # Even a flat scene is seen to pass through its focus.
        margin = max(0, 0.5 - (near - far)) / 2
        frames = []
        for plane in np.linspace(far - margin, near + margin, SWEEP_PLANES):
            frames.append(self.refocus(plane, aperture))
            if progress:
                progress(len(frames), SWEEP_PLANES)
        return frames


def survey(lf: ArrayLike) -> Geometry:
    """Finds a light field's orientation, lit views and disparity range."""
    return Geometry(lf)


def disparity(lf: ArrayLike, *, progress: Progress | None = None) -> np.ndarray:
    """The disparity at the grid's centre, as float32 [H, W], in pixels a view and greater if near.

    Args:
        lf: A light field [S, T, H, W, C] of two views or more, in any orientation.
        progress: Called with (done, total).
    """
    return Geometry(lf).disparity(progress)


def refocus(
    lf: ArrayLike, disparity: ArrayLike | None = None, *, aperture: float | None = None
) -> np.ndarray:
    """A photograph [H, W, C] through a lens as wide as the grid.

    Args:
        lf: A light field [S, T, H, W, C], in any orientation.
        disparity: What is sharp, as `lfjax.disparity` measures it. A number is one plane, and a
            map [H, W] brings all into focus. By default, the middle of the picture.
        aperture: The lens's diameter in views: 1 is a pinhole. By default, all views.
    """
    return Geometry(lf).refocus(disparity, aperture)


def check_aperture(aperture: float | None) -> None:
    if aperture is not None and not (isinstance(aperture, Real) and aperture >= 0):
        raise InputError(f"the aperture must be a number of views, 0 or more, not {aperture!r}")


def checked_focus(disparity: ArrayLike, size: tuple[int, ...]) -> np.ndarray:
    """A number or a map of `size`, as float32."""
    focus = np.asarray(disparity)
    if focus.dtype.kind not in "uif" or focus.shape not in ((), size):
        given = repr(disparity) if focus.ndim == 0 else f"{focus.dtype} {focus.shape}"
        raise InputError(f"the disparity must be a number or a map of shape {size}, not {given}")
    if not (np.abs(focus) <= 1e6).all():
        raise InputError("the disparity must be finite, and within a million pixels a view")
    return focus.astype(np.float32)
