"""The centre view's disparity when every single view is mostly noise.

No view can serve as the reference then, so the cost is the variance across all of them. It is
found at half size, by whole-pixel shifts, because interpolation would smooth the noise and so
favour some disparities. Lucas-Kanade steps then give the fractions.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark.projection import Basis, align_sideways, align_upright
from lfjax.dark.wiener import blur
from lfjax.geometry.filters import double, neighbours
from lfjax.geometry.sweep import best_disparity
from lfjax.geometry.views import view_offsets

_REFINEMENTS = 2


def largest_shift(rows: int, columns: int) -> int:
    """How far the search moves the outermost view: 16 pixels, or 4 a view if that is more."""
    return max(16, 2 * (max(rows, columns) - 1))


def halve(images: Float[Array, "*B H W"]) -> Float[Array, "*B h w"]:
    """The mean of each whole 2x2 block."""
    height, width = (n // 2 * 2 for n in images.shape[-2:])
    rows = images[..., :height:2, :width] + images[..., 1:height:2, :width]
    return lax.optimization_barrier((rows[..., ::2] + rows[..., 1::2]) / 4)


def find_disparity(grey: Float[Array, "S T h w"], basis: Basis) -> Float[Array, "2h 2w"]:
    """From views at half size, each at least 2x2 pixels, in which white is about 1."""
    grid = basis.gains.shape
    reach = largest_shift(*grid) // 2
    step = 2 / (max(grid) - 1)
    planes = np.arange(-reach, reach + 1, dtype=np.float32) * np.float32(step)
    variance = _variances(grey, basis.weights[:, 0], planes, reach)

    # The logarithm keeps a strong edge from deciding for the faint texture beside it.
    near = lax.optimization_barrier(jnp.log(blur(variance, 1) + 1e-6))
    wide = blur(near, 2)
    # Where nothing tells, the plane of focus is the safest guess. Chance falls with more views.
    prior = 3 / basis.gains.size * np.abs(planes / planes[-1])[:, None, None]
    cost = 0.5 * jnp.log(variance + 1e-6) + near + wide + 0.5 * blur(wide, 4) + prior
    disparity = double(best_disparity(lax.optimization_barrier(cost), jnp.asarray(planes)))
    disparity = fit_size(disparity, grey.shape[2:])

    noise = double(blur(variance.min(0), 1)) / basis.gains.size
    noise, basis = fit_size(noise, grey.shape[2:]), basis._replace(colours=jnp.ones((1, 1)))

    def refine(_: Array, disparity: Array) -> Array:
        return disparity + _correction(grey, disparity, basis, noise).clip(-step, step)

    # One map warps every view, both ways, which a sudden step in it would tear.
    return 2 * double(blur(lax.fori_loop(0, _REFINEMENTS, refine, disparity), 2))


def fit_size(image: Float[Array, "h w"], size: tuple[int, ...]) -> Float[Array, "H W"]:
    """Repeats the last row and column, which halving an odd size left out."""
    return jnp.pad(image, [(0, n - m) for n, m in zip(size, image.shape, strict=True)], "edge")


def _variances(grey: Array, gains: Array, planes: np.ndarray, reach: int) -> Float[Array, "D h w"]:
    """The variance across views for each plane, at half of `grey`'s size."""
    rows, columns, *size = grey.shape
    count = rows * columns
    padded = jnp.pad(grey.reshape(count, *size), ((0, 0), (reach, reach), (reach, reach)), "edge")
    offsets = view_offsets(rows, columns).reshape(-1, 2) * planes[:, None, None]
    corners = np.floor(reach - offsets + 0.5).astype(np.int32)

    def of_plane(corners: Array) -> Array:
        def add_view(index: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
            corner = (index, *corners[index])
            view = lax.dynamic_slice(padded, corner, (1, *size), allow_negative_indices=False)[0]
            return sums[0] + gains[index] * view, sums[1] + view**2

        total, squares = lax.fori_loop(0, count, add_view, (jnp.zeros(size), jnp.zeros(size)))
        return halve(jnp.maximum(squares / count - (total / count) ** 2, 0))

    return jax.lax.map(of_plane, corners)


def _correction(grey: Array, disparity: Array, basis: Basis, noise: Array) -> Array:
    """One Lucas-Kanade step: what still varies linearly across aligned views is disparity error."""
    terms = align_upright(align_sideways(grey[..., None], disparity, basis), disparity, basis, 0)
    mean, *moments = lax.optimization_barrier(jnp.moveaxis(terms[..., :3], -1, 0))
    agreement = contrast = jnp.zeros_like(disparity)
    for axis, offsets in enumerate((basis.s, basis.t)):
        before, _, after = neighbours(mean, 1, axis)
        slope = (after - before) / 2 * offsets.std()
        agreement += slope * moments[axis]
        contrast += slope**2
    agreement, contrast = blur(jnp.stack([agreement, contrast]), 2)
    return agreement / (contrast + 4 * noise + 1e-7)
