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

from lfjax.dark.fast.layers import blur_planes as blur
from lfjax.dark.fast.projection import Basis, align_x, align_y
from lfjax.geometry.filters import double, neighbours
from lfjax.geometry.sweep import best_disparity
from lfjax.geometry.views import view_offsets

_REFINEMENTS = 2
_MOST_DISPARITY = 20  # pixels a view
_USUAL_SHIFT = 8  # of the outermost view against the scene's main plane, at half size


def halve(images: Float[Array, "*B H W"]) -> Float[Array, "*B h w"]:
    """The mean of each whole 2x2 block."""
    height, width = (n // 2 * 2 for n in images.shape[-2:])
    rows = images[..., :height:2, :width] + images[..., 1:height:2, :width]
    return lax.optimization_barrier((rows[..., ::2] + rows[..., 1::2]) / 4)


def find_disparity(grey: Float[Array, "S T h w"], basis: Basis) -> Float[Array, "2h 2w"]:
    """From views at half size, each at least 2x2 pixels, in which white is about 1."""
    span = max(basis.gains.shape) - 1
    # Views that have moved by more than a third of their size have too little in common.
    reach = min(_MOST_DISPARITY * span // 4, max(*grey.shape[2:], 3 * _USUAL_SHIFT) // 3)
    step = 2 / span
    if reach < 1.5 * _USUAL_SHIFT or min(grey.shape[2:]) < 4:
        disparity, _, variance = _sweep(grey, basis, 0, reach, reach)
    else:
        # The whole range at quarter size, and then only the planes around the scene's main one.
        coarse, main, _ = _sweep(halve(grey), basis, 0, reach // 2, reach // 2)
        coarse, main = 2 * fit_size(double(coarse), grey.shape[2:]), 2 * main
        disparity, _, variance = _sweep(grey, basis, main, _USUAL_SHIFT, reach + _USUAL_SHIFT)
        is_far = jnp.abs(coarse - main * step) > _USUAL_SHIFT * step
        disparity = jnp.where(is_far, coarse, disparity)

    noise = double(blur(variance, 1)) / basis.num_views
    noise, basis = fit_size(noise, grey.shape[2:]), basis._replace(colours=jnp.ones((1, 1)))

    def refine(_: Array, disparity: Array) -> Array:
        return disparity + _correction(grey, disparity, basis, noise).clip(-step, step)

    # One map warps every view, both ways, which a sudden step in it would tear.
    return 2 * double(blur(lax.fori_loop(0, _REFINEMENTS, refine, disparity), 2))


def fit_size(image: Float[Array, "h w"], size: tuple[int, ...]) -> Float[Array, "H W"]:
    """Repeats the last row and column, which halving an odd size left out."""
    return jnp.pad(image, [(0, n - m) for n, m in zip(size, image.shape, strict=True)], "edge")


def _sweep(
    grey: Array, basis: Basis, middle: Array | int, extent: int, reach: int
) -> tuple[Float[Array, "h w"], Array, Array]:
    """Tries moving the outermost view by `middle` ± `extent` pixels, which is at most `reach`.

    Gives the disparity, the move that suits most of the scene, and at half size the least variance.
    """
    shifts = middle + jnp.arange(-extent, extent + 1)
    planes = shifts * np.float32(2 / (max(basis.gains.shape) - 1))
    variance = _variances(grey, basis, planes, reach)

    # The logarithm keeps a strong edge from deciding for the faint texture beside it.
    near = lax.optimization_barrier(jnp.log(blur(variance, 1) + 1e-6))
    wide = blur(near, 2)
    # Where nothing tells, the main plane is the safest guess. Chance falls with more views.
    main = shifts[jnp.argmin(near.mean((1, 2)) + 1e-3 * jnp.abs(shifts))]
    prior = 3 / basis.num_views * jnp.abs(shifts - main)[:, None, None] / _USUAL_SHIFT
    cost = 0.5 * jnp.log(variance + 1e-6) + near + wide + 0.5 * blur(wide, 4) + prior
    disparity = double(best_disparity(lax.optimization_barrier(cost), planes))
    return fit_size(disparity, grey.shape[2:]), main, variance.min(0)


def _variances(grey: Array, basis: Basis, planes: Array, reach: int) -> Float[Array, "D h w"]:
    """The variance across views for each plane, at half of `grey`'s size."""
    rows, columns, *size = grey.shape
    count, gains = rows * columns, basis.weights[:, 0]
    padded = jnp.pad(grey.reshape(count, *size), ((0, 0), (reach, reach), (reach, reach)), "edge")
    offsets = view_offsets(rows, columns).reshape(-1, 2) * planes[:, None, None]
    corners = jnp.floor(reach - offsets + 0.5001).astype(jnp.int32)

    def of_plane(corners: Array) -> Array:
        def add_view(index: Array, sums: tuple[Array, Array]) -> tuple[Array, Array]:
            corner = (index, *corners[index])
            view = lax.dynamic_slice(padded, corner, (1, *size), allow_negative_indices=False)[0]
            return sums[0] + gains[index] * view, sums[1] + view**2

        total, squares = lax.fori_loop(0, count, add_view, (jnp.zeros(size), jnp.zeros(size)))
        return halve(jnp.maximum(squares / basis.num_views - (total / basis.num_views) ** 2, 0))

    return jax.lax.map(of_plane, corners)


def _correction(grey: Array, disparity: Array, basis: Basis, noise: Array) -> Array:
    """One Lucas-Kanade step: what still varies linearly across aligned views is disparity error."""
    terms = align_y(align_x(grey[..., None], disparity, basis), disparity, basis, 0)
    mean, *moments = lax.optimization_barrier(jnp.moveaxis(terms[..., :3], -1, 0))
    agreement = contrast = jnp.zeros_like(disparity)
    for axis, offsets in enumerate((basis.s, basis.t)):
        before, _, after = neighbours(mean, 1, axis)
        slope = (after - before) / 2 * offsets.std()
        agreement += slope * moments[axis]
        contrast += slope**2
    agreement, contrast = blur(jnp.stack([agreement, contrast]), 2)
    return agreement / (contrast + 4 * noise + 1e-7)


def main_shear(disparity: Float[Array, "H W"], grid: tuple[int, ...]) -> Array:
    """The whole disparity to take out of a scene that lies far from the plane of focus, else 0.

    One map warps all views both ways, which is right only while they move by a few pixels.
    """
    middle = jnp.median(disparity[::4, ::4])
    is_far = jnp.abs(middle) * (max(grid) - 1) / 2 > _USUAL_SHIFT / 2
    # Even, because the offsets of an even grid are halves.
    return jnp.where(is_far, 2 * jnp.round(middle / 2), 0).astype(jnp.int32)


def shear_view(view: Float[Array, "H W C"], offset: Float[Array, " 2"], shear: Array) -> Array:
    """Takes `shear` from every disparity. It wraps around, so `-shear` undoes it."""
    return jnp.roll(view, jnp.round(offset * shear).astype(jnp.int32), (0, 1))
