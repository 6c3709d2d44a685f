"""From any grid of views to the same 48 channels, and back. Nothing here is learned.

The views are aligned to the centre and projected on 6 polynomials in (s, t). What those leave is
projected, unaligned, on 10: occlusions, highlights and errors of disparity.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from lfjax.dark.fast import projection
from lfjax.dark.fast.disparity import find_disparity, fit_size, main_shear, shear_view
from lfjax.dark.fast.levels import Levels
from lfjax.dark.fast.projection import ALIGNED_TERMS, RESIDUAL_TERMS, Basis
from lfjax.geometry.views import view_offsets
from lfjax.nn.running import Runner

TERM_CHANNELS = 3 * (ALIGNED_TERMS + RESIDUAL_TERMS)
# Over all views. Strips of this size stay in a CPU's cache, and in memory that is reused.
STRIP_PIXELS = 500_000


class Analysis(NamedTuple):
    views: Float[Array, "S T H W C"]  # the capture, less `shear` of its disparity
    shear: Int[Array, ""]
    disparity: Float[Array, "H W 1"]
    basis: Basis
    terms: Float[Array, "H W 51"]  # then the variance between aligned views, in each colour


def analyse(lf: Any, levels: Levels, runner: Runner) -> Analysis:
    grid, size = lf.shape[:2], lf.shape[2:4]
    basis = runner.once(projection.make_basis, levels.gains)
    by_rows = functools.partial(runner.by_rows, pixels=STRIP_PIXELS // levels.gains.size)
    if grid == (1, 1):
        disparity, shear = jnp.zeros((*size, 1)), jnp.int32(0)
    else:
        grey = by_rows(_half_size_grey, [lf[:, :, : size[0] // 2 * 2]], levels, multiple=2)
        disparity, shear = runner.once(_disparity, grey, basis, jnp.zeros((*size, 0)))
        del grey
        lf = sheared(lf, view_offsets(*grid), shear, runner)
    partial = by_rows(_align_x, [lf, disparity], levels, basis)
    aligned = by_rows(_align_y, [disparity], partial, basis)
    del partial
    terms = by_rows(_add_residual, [lf, disparity], aligned, levels, basis)
    return Analysis(lf, shear, disparity, basis, terms)


def synthesise_views(
    top: Array | int, disparity: Float[Array, "h W 1"], terms: Float[Array, "H W 48"], basis: Basis
) -> Float[Array, "S T h W 3"]:
    """The views that the terms describe, in the rows from `top`."""
    residual = lax.dynamic_slice_in_dim(terms, top, len(disparity))[..., 3 * ALIGNED_TERMS :]
    views = projection.render(terms, disparity[..., 0], basis, top)
    return _on_whole_rows(jnp.add, views, projection.expand(residual, basis))


def sheared(lf: Any, offsets: Any, shear: Array, runner: Runner, *, reuse: bool = False) -> Any:
    """The views at `offsets`, less `shear` of their disparity. `reuse` may overwrite them."""
    return runner.either(
        shear == 0,
        lambda: lf,
        lambda: runner.by_views(shear_view, [lf, offsets], shear, into=lf if reuse else None),
    )


def _on_whole_rows(operation: Callable[..., Array], *fields: Array) -> Array:
    """Pointwise. XLA vectorises the last axis only, and three colours are too few."""
    rows = operation(*(lax.collapse(field, -2) for field in fields))
    return lax.optimization_barrier(rows).reshape(fields[0].shape)


def _half_size_grey(top: Array, lf: Array, levels: Levels) -> Array:
    pairs = lax.optimization_barrier(lax.collapse(lf[:, :, ::2] + lf[:, :, 1::2], 3))
    run = 2 * lf.shape[-1]
    grey = sum(pairs[..., i : lf.shape[3] // 2 * run : run] for i in range(run)) / (2 * run)
    return ((grey - levels.black) * ((levels.gains > 0) / levels.scale)[:, :, None, None])[
        ..., None
    ]


def _disparity(grey: Array, basis: Basis, like: Array) -> tuple[Array, Array]:
    disparity = fit_size(find_disparity(grey[..., 0], basis), like.shape[:2])
    shear = main_shear(disparity, basis.gains.shape)
    return (disparity - shear)[..., None], shear


def _align_x(top: Array, lf: Array, disparity: Array, levels: Levels, basis: Basis) -> Array:
    return projection.align_x(levels.normalise(lf), disparity[..., 0], basis)


def _align_y(top: Array, disparity: Array, partial: Array, basis: Basis) -> Array:
    return projection.align_y(partial, disparity[..., 0], basis, top)


def _add_residual(
    top: Array, lf: Array, disparity: Array, aligned: Array, levels: Levels, basis: Basis
) -> Array:
    predicted = projection.render(aligned, disparity[..., 0], basis, top)
    residual = _on_whole_rows(jnp.subtract, levels.normalise(lf), predicted)
    is_used = (basis.gains > 0).ravel()
    squares = (is_used / basis.num_views) @ jnp.square(residual).reshape(is_used.size, -1)
    # The curvature terms are mostly noise too, and on a small grid little else is left of it.
    aligned = lax.dynamic_slice_in_dim(aligned, top, len(disparity))
    curvature = jnp.square(aligned[..., 9:] @ jnp.kron(jnp.eye(3), basis.colours))
    squares = squares.reshape(residual.shape[2:]) + curvature @ jnp.tile(jnp.eye(3), (3, 1))
    variance = squares * basis.num_views / jnp.maximum(basis.num_views - 3, 1)
    return jnp.concatenate([aligned, projection.project(residual, basis), variance], axis=-1)
