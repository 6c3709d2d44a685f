"""Restoring by aligning the views first: the frame that the `fast` and `classic` models fill in.

1. Align the views to the centre and project them on a few polynomials in (s, t).
2. Project what those leave, unaligned, on more: occlusions, highlights, disparity errors.
3. The model denoises these terms, which are the same channels on any grid, and so every view.
4. Where they miss much, as with parallax beyond the search, the model mends each view alone.

Averaging is done in linear light, with black at 0 and white at 1.
"""

import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark import projection, wiener
from lfjax.dark.exposure import Exposure, measure, summarise, tone
from lfjax.dark.noisy_disparity import find_disparity, fit_size
from lfjax.dark.projection import ALIGNED_TERMS, RESIDUAL_TERMS, Basis
from lfjax.errors import InputError
from lfjax.nn.model import Model
from lfjax.nn.running import Runner

TERM_CHANNELS = 3 * (ALIGNED_TERMS + RESIDUAL_TERMS)
MULTIPLE = 8  # The models get sizes that are multiples of this, for their downsampling.
DENOISE_REACH, MEND_REACH = 56, 32
STEPS = 7  # how often `restore` goes through the rows

# A view with less of the usual light than this is a decoder's filler.
_LEAST_GAIN = 0.1
# Mending takes longer than all the rest, so it is skipped if it would take back less than this
# share of the squared difference between the capture and the result. Real noise alone gives up to
# 0.01, and failed alignment 0.2 or more.
_WORTH_MENDING = 0.02
# Over all views. Strips of this size stay in a CPU's cache, and in memory that is reused.
_STRIP_PIXELS = 500_000
_NETWORK_PIXELS = 1_000_000  # of one image: about 600 MB of activations


class AlignedRestorer(nn.Module):
    """Subclasses give `denoise` and `mend`."""

    def denoise(self, noisy: Float[Array, "B H W 51"], views: Array) -> Float[Array, "B H W 48"]:
        """The clean terms, aligned then residual, from `Analysis.noisy` and the count of views."""
        raise NotImplementedError

    def mend(
        self, rest: Float[Array, "B H W 3"], explained: Float[Array, "B H W 3"]
    ) -> Float[Array, "B H W 3"]:
        """Of a noisy view that is `explained + rest`, the part of `rest` that is not noise."""
        raise NotImplementedError

    @nn.nowrap
    def blurs_edges(self) -> bool:
        """Whether a Wiener pass should follow `mend`. It brings some coarse noise back too."""
        return True

    @nn.nowrap
    def check_shape(self, shape: tuple[int, ...]) -> None:
        rows, columns, height, width, _ = shape
        if rows * columns < 4:
            raise InputError(f"this model needs at least 4 views, not {rows}x{columns}")
        if min(height, width) < 4:
            raise InputError(f"this model needs views of at least 4x4 pixels, not {height}x{width}")

    def __call__(
        self, dark: Float[Array, "S T H W C"], histogram: Array | None = None
    ) -> Float[Array, "S T H W C"]:
        """A whole, upright light field. Its exposure is measured here, without the histogram."""
        model = Model(self.clone(), dict(self.variables.get("params", {})))
        return restore(model, dark, measure(summarise(dark)), 1.0, Runner())


class Analysis(NamedTuple):
    disparity: Float[Array, "H W 1"]
    noisy: Float[Array, "H W 51"]  # the terms, then the variance of one view in each colour


def analyse(dark: Any, exposure: Exposure, basis: Basis, runner: Runner) -> Analysis:
    """Steps 1 and 2."""
    by_rows = functools.partial(runner.by_rows, pixels=_STRIP_PIXELS // basis.gains.size)
    grey = by_rows(_small_grey, [dark[:, :, : dark.shape[2] // 2 * 2]], exposure, multiple=2)
    disparity = runner.once(_disparity, grey, basis, jnp.zeros((*dark.shape[2:4], 0)))
    partial = by_rows(_align_sideways, [dark, disparity], exposure, basis)
    aligned = by_rows(_align_upright, [disparity], partial, basis)
    del grey, partial
    return Analysis(disparity, by_rows(_add_residual, [dark, disparity], aligned, exposure, basis))


def restore(
    model: Model, dark: Any, exposure: Exposure, brightness: float, runner: Runner
) -> Float[Array, "S T H W C"]:
    """Every view of an upright light field, in [0, 1]."""
    model.network.check_shape(dark.shape)
    basis = runner.once(_basis, exposure)
    disparity, terms = analyse(dark, exposure, basis, runner)
    by_blocks = functools.partial(runner.by_rows, multiple=MULTIPLE)
    terms = by_blocks(_denoise, [terms], model, basis, pixels=_NETWORK_PIXELS, reach=DENOISE_REACH)
    images, shared = [dark, disparity], (terms, exposure, basis, brightness)

    # Half way out, where a view is neither the easiest nor likely to be black.
    s, t = (n // 4 for n in dark.shape[:2])
    # Only its mean counts, so the trial needs no overlap, and no compilation for the odd rows.
    rows = max(dark.shape[2] // MULTIPLE, 1) * MULTIPLE
    sample = [dark[s : s + 1, t : t + 1, :rows], disparity[:rows]]
    changes = by_blocks(
        _trial, sample, terms, exposure, basis, model, pixels=2 * MEND_REACH * dark.shape[3]
    )
    return runner.either(
        changes[0].mean() > _WORTH_MENDING * changes[1].mean(),
        lambda: runner.by_rows(
            _finish, images, *shared, model,
            pixels=6 * MEND_REACH * dark.shape[3], reach=MEND_REACH, multiple=MULTIPLE,
        ),
        lambda: runner.by_rows(_finish, images, *shared, pixels=_STRIP_PIXELS // basis.gains.size),
    )  # fmt: skip


def explain(
    top: Array | int, disparity: Float[Array, "h W 1"], terms: Float[Array, "H W 48"], basis: Basis
) -> Float[Array, "S T h W 3"]:
    """The views that the terms describe."""
    residual = lax.dynamic_slice_in_dim(terms, top, len(disparity))[..., 3 * ALIGNED_TERMS :]
    views = projection.render(terms, disparity[..., 0], basis, top)
    return views + projection.expand(residual, basis)


def linear(dark: Float[Array, "S T h W C"], exposure: Exposure) -> Float[Array, "S T h W 3"]:
    # Whole rows, because XLA vectorises the last axis only, where three colours are too few.
    rows = lax.collapse(jnp.broadcast_to(dark, (*dark.shape[:-1], 3)), 3)
    black = lax.optimization_barrier(jnp.tile(exposure.black, dark.shape[3]))
    scale = 1 / (exposure.white - exposure.black.mean())
    return lax.optimization_barrier((rows - black) * scale).reshape(*dark.shape[:-1], 3)


def _basis(exposure: Exposure) -> Basis:
    return projection.make_basis(exposure.view_gains * (exposure.view_gains > _LEAST_GAIN))


def _small_grey(top: Array, dark: Array, exposure: Exposure) -> Array:
    pairs = lax.optimization_barrier(lax.collapse(dark[:, :, ::2] + dark[:, :, 1::2], 3))
    run = 2 * dark.shape[-1]
    grey = sum(pairs[..., i : dark.shape[3] // 2 * run : run] for i in range(run)) / (2 * run)
    black = exposure.black.mean()
    lit = (exposure.view_gains > _LEAST_GAIN)[:, :, None, None]
    return ((grey - black) * lit / (exposure.white - black))[..., None]


def _disparity(grey: Array, basis: Basis, like: Array) -> Array:
    return fit_size(find_disparity(grey[..., 0], basis), like.shape[:2])[..., None]


def _align_sideways(
    top: Array, dark: Array, disparity: Array, exposure: Exposure, basis: Basis
) -> Array:
    return projection.align_sideways(linear(dark, exposure), disparity[..., 0], basis)


def _align_upright(top: Array, disparity: Array, partial: Array, basis: Basis) -> Array:
    return projection.align_upright(partial, disparity[..., 0], basis, top)


def _add_residual(
    top: Array, dark: Array, disparity: Array, aligned: Array, exposure: Exposure, basis: Basis
) -> Array:
    rest = linear(dark, exposure) - projection.render(aligned, disparity[..., 0], basis, top)
    lit = (basis.gains > 0).ravel()
    squares = (lit / lit.size) @ jnp.square(rest).reshape(lit.size, -1)
    # The curvature terms are mostly noise too, and on a small grid little else is left of it.
    aligned = lax.dynamic_slice_in_dim(aligned, top, len(disparity))
    curvature = jnp.square(aligned[..., 9:] @ jnp.kron(jnp.eye(3), basis.colours))
    squares = squares.reshape(rest.shape[2:]) + curvature @ jnp.tile(jnp.eye(3), (3, 1))
    variance = squares * lit.size / jnp.maximum(lit.sum() - 3, 1)
    return jnp.concatenate([aligned, projection.project(rest, basis), variance], axis=-1)


def _apply(model: Model, method: str, images: tuple[Array, ...], *rest: Array) -> Array:
    """A method of the model, on images [H, W, C] of any size."""
    height, width, _ = images[0].shape
    padding = ((0, -height % MULTIPLE), (0, -width % MULTIPLE), (0, 0))
    batches = [jnp.pad(image, padding, "edge")[None] for image in images]
    return model.apply(method, *batches, *rest)[0, :height, :width]


def _denoise(top: Array, noisy: Array, model: Model, basis: Basis) -> Array:
    return _apply(model, "denoise", (noisy,), (basis.gains > 0).sum())


def _mended(model: Model, noisy: Array, explained: Array) -> Array:
    def one_view(pair: tuple[Array, Array]) -> Array:
        noisy, explained = pair
        change = _apply(model, "mend", (noisy - explained, explained))
        if not model.network.blurs_edges():
            return explained + change
        left = noisy - explained - change
        # Where a view had to be denoised alone, a small model blurs edges that stand well above
        # the noise. Elsewhere, what is left is noise, even if it is too coarse to look like it.
        moved, unexplained = wiener.blur(jnp.square(jnp.stack([change, left])).mean(-1), 3)
        alone = (moved / (moved + 0.3 * unexplained + 1e-12))[..., None]
        return explained + change + alone * wiener.signal_in(left[None])[0]

    views = lax.map(one_view, (lax.collapse(noisy, 0, 2), lax.collapse(explained, 0, 2)))
    return views.reshape(noisy.shape)


def _trial(
    top: Array,
    dark: Array,
    disparity: Array,
    terms: Array,
    exposure: Exposure,
    basis: Basis,
    model: Model,
) -> Float[Array, "2 h 1 1"]:
    """For one view, by row: how far mending moves it, and how far from it the capture lies."""
    basis = basis.select(*(jnp.array([n // 4]) for n in basis.gains.shape))
    noisy, explained = linear(dark, exposure), explain(top, disparity, terms, basis)
    views = jnp.stack([explained, _mended(model, noisy, explained), noisy]).reshape(3, -1)
    views = tone(views.clip(0, 1), exposure.gamma)
    return jnp.square(views[1:] - views[0]).reshape(2, len(disparity), 1, -1).mean(-1)[..., None]


def _finish(
    top: Array,
    dark: Array,
    disparity: Array,
    terms: Array,
    exposure: Exposure,
    basis: Basis,
    brightness: Array,
    model: Model | None = None,
) -> Array:
    noisy, clean = linear(dark, exposure), explain(top, disparity, terms, basis)
    if model is not None:
        clean = _mended(model, noisy, clean)
    noisy, clean = lax.optimization_barrier((lax.collapse(noisy, 2), lax.collapse(clean, 2)))
    # A filler view stays as it was, which is black or nearly.
    clean = noisy + (exposure.strength * (basis.gains > 0))[..., None] * (clean - noisy)
    bright = lax.optimization_barrier((brightness * tone(clean, exposure.gamma)).clip(0, 1))
    bright = bright.reshape(*dark.shape[:-1], 3)
    return bright if dark.shape[-1] == 3 else bright.mean(-1, keepdims=True)
