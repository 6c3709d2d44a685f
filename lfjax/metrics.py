"""PSNR and SSIM of pictures [..., H, W, C] and of light fields [S, T, H, W, C], in [0, 1].

Published figures differ in the window, the border, the colour space and what is averaged, so
every score has a name of its own, which `PROTOCOLS` explains.
"""

from functools import partial
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float
from numpy.lib.stride_tricks import sliding_window_view

from lfjax.compiling import jit
from lfjax.errors import InputError

Pictures = Float[Array | np.ndarray, "... H W C"]
LightField = Float[Array | np.ndarray, "S T H W C"]

PROTOCOLS = {
    "psnr": "RGB, error pooled over the whole field",
    "psnr_y": "Y, error pooled over the whole field",
    "view_psnr": "RGB, mean of the views' PSNRs",
    "view_psnr_y": "Y, mean of the views' PSNRs",
    "ssim": "RGB, mean of views, Gaussian 11x11 window, no border (Wang et al.)",
    "ssim_y": "Y, mean of views, Gaussian 11x11 window, no border (Wang et al.)",
    "ssim_matlab": "RGB, mean of views, Gaussian 11x11 window, replicated border (MATLAB, SSC)",
    "ssim_matlab_3d": "RGB as a volume, mean of views, replicated border (MATLAB's default)",
    "ssim_y_matlab": "Y, mean of views, Gaussian 11x11 window, replicated border (MATLAB)",
    "ssim_uniform": "RGB, mean of views, uniform 7x7 window (scikit-image's default)",
    "epi_psnr": "RGB, mean over all horizontal and vertical EPIs",
    "epi_ssim": "RGB, mean over all horizontal and vertical EPIs, uniform 7x7 window",
    "paper_epi_psnr": "RGB, mean over 10 pixel rows, each stacked from all views",
    "paper_epi_ssim": "RGB, mean over 10 pixel rows, each stacked from all views, uniform 7x7",
}

_MSE_FLOOR = 1e-10  # equal pictures score 100 dB, which can be averaged and written as JSON
_GAUSSIAN_SIZE, _GAUSSIAN_SIGMA = 11, 1.5
_UNIFORM_SIZE = 7
_PAPER_EPI_ROWS = 10


class _Moments(NamedTuple):
    """Means [..., h, w, C] under the window, of a = result + truth - 1 and b = result - truth."""

    a: Array
    b: Array
    a_squared: Array
    b_squared: Array


def luma(pictures: Pictures) -> Float[Array, "... H W 1"]:
    """Y of ITU-R BT.601, from 16/255 to 235/255, as MATLAB's rgb2ycbcr. Grey stays as it is."""
    if pictures.shape[-1] == 1:
        return jnp.asarray(pictures)
    red, green, blue = jnp.split(pictures, 3, axis=-1)
    return (16 + 65.481 * red + 128.553 * green + 24.966 * blue) / 255


def mse(result: Pictures, truth: Pictures) -> Float[Array, "..."]:
    _check_shapes(result, truth)
    return _picture_mean(jnp.square(result - truth))


def psnr(result: Pictures, truth: Pictures) -> Float[Array, "..."]:
    """One figure for each picture, in dB, at most 100."""
    return _decibels(mse(result, truth))


def field_psnr(result: LightField, truth: LightField) -> Float[Array, "..."]:
    """PSNR of the error pooled over all views, so that one perfect view can't carry the rest."""
    return _decibels(jnp.mean(mse(result, truth), axis=(-2, -1)))


def ssim(
    result: Pictures,
    truth: Pictures,
    *,
    window: Literal["gaussian", "matlab", "matlab_3d", "uniform"] = "gaussian",
) -> Float[Array, "..."]:
    """One figure for each picture: the mean over its pixels and channels.

    "gaussian" is Wang et al.'s, over the windows that lie inside the picture. "matlab" replicates
    the border and counts every pixel. "matlab_3d" also blurs across the channels, as MATLAB's
    ssim(A, ref) does to a colour picture. "uniform" is scikit-image's default.
    """
    _check_shapes(result, truth)
    match window:
        case "gaussian":
            return _picture_mean(_similarity(_moments(result, truth, _gaussian_taps())))
        case "matlab":
            return _picture_mean(_similarity(_padded_moments(result, truth)))
        case "matlab_3d":
            return _picture_mean(_similarity(_across_channels(_padded_moments(result, truth))))
        case "uniform":
            return _uniform_ssim(result, truth, _UNIFORM_SIZE)
    raise InputError(
        f"the SSIM window must be gaussian, matlab, matlab_3d or uniform, not {window!r}"
    )


def score(result: LightField, truth: LightField, *, per_view: bool = False) -> dict[str, Any]:
    """Every score in `PROTOCOLS` whose window fits, as scalars.

    `per_view` adds the key "views": each view's PSNRs and SSIMs, as [S, T] arrays. NumPy fields
    reach the device one row or column of views at a time, so scoring needs little more memory.
    """
    _check_shapes(result, truth)
    if result.ndim != 5:
        raise InputError(f"expected light fields [S, T, H, W, C], not shape {result.shape}")
    rows, columns, height = result.shape[:3]

    def run(function: Any, index: Any) -> dict[str, Array]:
        # Waiting keeps the copies of all rows from being in flight at once.
        return jax.block_until_ready(function(result[index], truth[index]))

    views = [run(_view_scores, s) for s in range(rows)]
    epis = [run(_horizontal_epi_scores, s) for s in range(rows) if columns > 1]
    epis += [run(_vertical_epi_scores, np.s_[:, t]) for t in range(columns) if rows > 1]
    # Evenly spaced where the paper draws at random, so that the figure can be repeated.
    chosen = np.unique((2 * np.arange(_PAPER_EPI_ROWS) + 1) * height // (2 * _PAPER_EPI_ROWS))
    scores, of_views = _summarise(views, epis, run(_paper_epi_scores, np.s_[:, :, chosen]))

    named = {name: scores[name] for name in PROTOCOLS if name in scores}
    if per_view:
        named["views"] = {name: of_views[name] for name in PROTOCOLS if name in of_views}
    return named


@jit
def _summarise(
    view_rows: list[dict[str, Array]], epis: list[dict[str, Array]], paper_epis: dict[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    views = jax.tree.map(lambda *rows: jnp.stack(rows), *view_rows)
    errors = {colour: views.pop(f"mse{colour}") for colour in ("", "_y")}
    scores = {name: jnp.mean(values) for name, values in views.items()}
    for colour, error in errors.items():
        views[f"psnr{colour}"] = _decibels(error)
        scores[f"psnr{colour}"] = _decibels(jnp.mean(error))
        scores[f"view_psnr{colour}"] = jnp.mean(_decibels(error))
    for name in ("psnr", "ssim"):
        if values := [some[name] for some in epis if name in some]:
            scores[f"epi_{name}"] = jnp.mean(jnp.concatenate(values))
        if name in paper_epis:
            scores[f"paper_epi_{name}"] = jnp.mean(paper_epis[name])
    return scores, views


@jit
def _view_scores(results: Float[Array, "N H W C"], truths: Array) -> dict[str, Array]:
    side, radius = min(results.shape[1:3]), _GAUSSIAN_SIZE // 2

    def of_view(pair: tuple[Array, Array]) -> dict[str, Array]:
        scores = {}
        for colour, (result, truth) in {"": pair, "_y": (luma(pair[0]), luma(pair[1]))}.items():
            scores[f"mse{colour}"] = mse(result, truth)
            moments = _padded_moments(result, truth)
            if not colour:
                scores["ssim_matlab_3d"] = _picture_mean(_similarity(_across_channels(moments)))
            similarity = lax.optimization_barrier(_similarity(moments))
            scores[f"ssim{colour}_matlab"] = _picture_mean(similarity)
            if side >= _GAUSSIAN_SIZE:
                scores[f"ssim{colour}"] = _picture_mean(similarity[radius:-radius, radius:-radius])
        if side >= _UNIFORM_SIZE:
            scores["ssim_uniform"] = _uniform_ssim(*pair, _UNIFORM_SIZE)
        return scores

    return lax.map(of_view, (results, truths))


def _epi_scores(order: tuple[int, ...], results: Array, truths: Array) -> dict[str, Array]:
    """Scores of the EPIs [views, pixels, C] that `order` brings behind one batch axis."""
    results, truths = results.transpose(order), truths.transpose(order)
    side = min(*results.shape[1:3], _UNIFORM_SIZE)

    def of_epi(pair: tuple[Array, Array]) -> dict[str, Array]:
        scores = {"psnr": psnr(*pair)}
        if side >= 3:  # the window shrinks to the largest odd size that a small grid holds
            scores["ssim"] = _uniform_ssim(*pair, side - 1 + side % 2)
        return scores

    return lax.map(of_epi, (results, truths))  # one at a time, they stay in the cache


_horizontal_epi_scores = jit(partial(_epi_scores, (1, 0, 2, 3)))
_vertical_epi_scores = jit(partial(_epi_scores, (2, 0, 1, 3)))


@jit
def _paper_epi_scores(result: LightField, truth: LightField) -> dict[str, Array]:
    return _horizontal_epi_scores(*(lf.reshape(-1, *lf.shape[2:]) for lf in (result, truth)))


def _uniform_ssim(result: Pictures, truth: Pictures, size: int) -> Float[Array, "..."]:
    unbiased = size**2 / (size**2 - 1)
    return _picture_mean(_similarity(_moments(result, truth, np.full(size, 1 / size)), unbiased))


def _padded_moments(result: Pictures, truth: Pictures) -> _Moments:
    border = (_GAUSSIAN_SIZE // 2,) * 2
    widths = [(0, 0)] * (result.ndim - 3) + [border, border, (0, 0)]
    result, truth = (jnp.pad(pictures, widths, mode="edge") for pictures in (result, truth))
    return _moments(result, truth, _gaussian_taps())


def _across_channels(moments: _Moments) -> _Moments:
    """The Gaussian window's third pass, along the channels, with the outer ones replicated."""
    channels = moments.a.shape[-1]
    padded = np.pad(np.eye(channels), [(_GAUSSIAN_SIZE // 2,) * 2, (0, 0)], mode="edge")
    weights = sliding_window_view(padded, _GAUSSIAN_SIZE, axis=0) @ _gaussian_taps()

    def mix(values: Array) -> Array:
        terms = [values[..., c, None] * weights[:, c].astype(np.float32) for c in range(channels)]
        return sum(terms[1:], terms[0])

    return jax.tree.map(mix, moments)


def _moments(result: Pictures, truth: Pictures, taps: np.ndarray) -> _Moments:
    *batch, height, width, channels = result.shape
    if min(height, width) < len(taps):
        raise InputError(f"SSIM needs at least {len(taps)} pixels a side, not {height}x{width}")

    def blur(values: Array) -> Array:
        # Columns and channels share an axis, so that the compiler's loops are long.
        values = values.reshape(*batch, height, width * channels)
        values = _filter(_filter(values, taps, axis=-2, step=1), taps, axis=-1, step=channels)
        return values.reshape(*values.shape[:-1], -1, channels)

    # Centring the sum keeps the digits of its variance.
    a, b = lax.optimization_barrier((jnp.add(result, truth) - 1, jnp.subtract(result, truth)))
    return _Moments(blur(a), blur(b), blur(a * a), blur(b * b))


def _similarity(moments: _Moments, variance_scale: float = 1.0) -> Float[Array, "... h w C"]:
    """SSIM at each place of the window.

    In terms of x + y and x - y it takes four blurs rather than five, and is exactly 1 for equal
    pictures: (μ₊² - μ₋² + 2 c1) / (μ₊² + μ₋² + 2 c1), times the same of the variances.
    """

    def agreement(of_sum: Array, of_difference: Array, constant: float) -> Array:
        return (of_sum - of_difference + 2 * constant) / (of_sum + of_difference + 2 * constant)

    variance_a = variance_scale * (moments.a_squared - moments.a**2)
    variance_b = variance_scale * (moments.b_squared - moments.b**2)
    brightness = agreement((moments.a + 1) ** 2, moments.b**2, 0.01**2)
    return brightness * agreement(variance_a, variance_b, 0.03**2)


def _filter(values: Array, taps: np.ndarray, axis: int, step: int) -> Array:
    length = values.shape[axis] - step * (len(taps) - 1)
    terms = [
        float(tap) * lax.slice_in_dim(values, step * i, step * i + length, axis=axis)
        for i, tap in enumerate(taps)
    ]
    # Without the barrier, XLA computes each value again for every tap of the next pass.
    return lax.optimization_barrier(sum(terms[1:], terms[0]))


def _gaussian_taps() -> np.ndarray:
    taps = np.exp(-0.5 * ((np.arange(_GAUSSIAN_SIZE) - _GAUSSIAN_SIZE // 2) / _GAUSSIAN_SIGMA) ** 2)
    return taps / taps.sum()


def _picture_mean(values: Float[Array, "... H W C"]) -> Float[Array, "..."]:
    """Rows first: one long float32 sum would lose digits."""
    rows = lax.optimization_barrier(values.reshape(*values.shape[:-2], -1))
    return jnp.mean(jnp.mean(rows, axis=-1), axis=-1)


def _decibels(error: Array) -> Array:
    return -10 * jnp.log10(jnp.maximum(error, _MSE_FLOOR))


def _check_shapes(result: Pictures, truth: Pictures) -> None:
    if result.shape != truth.shape:
        raise InputError(f"the result has shape {result.shape} but the truth {truth.shape}")
    if result.ndim < 3:
        raise InputError(f"expected pictures [..., H, W, C], not shape {result.shape}")
    for pictures in (result, truth):
        if not jnp.issubdtype(pictures.dtype, jnp.floating):
            raise InputError(f"scores need floats in [0, 1], not {pictures.dtype}")
