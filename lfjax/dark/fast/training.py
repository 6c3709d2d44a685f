"""How the denoising of `restorer` is trained: its own steps, on a few of each patch's views."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark.example import Example, encode_gamma
from lfjax.dark.fast import restorer
from lfjax.dark.fast.analysis import Analysis, analyse, sheared, synthesise_views
from lfjax.dark.fast.levels import Levels, measure_levels, sample_rows
from lfjax.dark.fast.noise_level import NO_NOISE, NoiseCurve, block_means
from lfjax.dark.fast.restorer import Sensing
from lfjax.errors import InputError
from lfjax.geometry.views import view_offsets
from lfjax.nn.batching import each
from lfjax.nn.model import Model
from lfjax.nn.running import Runner
from lfjax.ops.fitting import ridge_fit

_GREY_SHARE = 0.04
_MISALIGNED_SHARE = 0.07
_FEWER_VIEWS_SHARE = 0.3  # of patches of 3x3 views or fewer, which so stand for smaller grids too
_SIDE = 2  # The loss is taken on this many random rows and columns of views.


class _Inputs(NamedTuple):
    """A patch as the networks meet it in use, and the views that they are judged on."""

    analysis: Analysis
    levels: Levels
    statistics: Array
    noiseless: Float[Array, "n n H W 3"]
    block_levels: Float[Array, "h w 3"]
    block_noise: Float[Array, "h w 3"]


def training_pair(
    network: restorer.AlignedRestorer, example: Example, keys: Array
) -> tuple[Array, Array, Array]:
    """(result, truth) [B, views, H, W, 3] in the reference's tones, and the measured noise's error.

    The truth is the capture without its noise, so the networks learn to change no tone.
    """
    if any(side % restorer.MULTIPLE for side in example.dark.shape[3:5]):
        raise InputError(f"data.patch must be a multiple of {restorer.MULTIPLE} for this model")
    inputs = each(_inputs)(example, keys)
    views, _, disparity, basis, terms = inputs.analysis

    def sense(network: restorer.AlignedRestorer, statistics: Array, levels: Levels) -> Sensing:
        return restorer.sense(network.bound(), statistics, levels)

    of_each = nn.vmap(sense, variable_axes={"params": None}, split_rngs={"params": False})
    sensing = jax.tree.map(
        lambda x: x[:, None, None, None], of_each(network, inputs.statistics, inputs.levels)
    )
    noise_error = jnp.float32(0)
    if isinstance(sensing.noise, NoiseCurve):
        noise_error = jnp.abs(
            jnp.log(sensing.noise.variance(inputs.block_levels) / inputs.block_noise)
        ).mean()
    # The measurement learns from the true noise alone, so that it stays a measurement.
    sensing = lax.stop_gradient(sensing)

    # The steps of `restorer.denoise`, on one batch: under vmap, convolutions learn half as fast.
    terms, context = network.denoise_terms(terms, sensing)
    predicted = jax.vmap(synthesise_views, (None, 0, 0, 0))(0, disparity, terms, basis)
    noisy, count = jax.vmap(Levels.normalise)(inputs.levels, views), views.shape[1] * views.shape[2]
    context, sensing = jax.tree.map(lambda x: x.repeat(count, 0), (context, sensing))
    noisy, predicted = lax.collapse(noisy, 0, 3), lax.collapse(predicted, 0, 3)
    noise = network.view_noise(noisy, predicted, context, sensing)
    scale = inputs.levels.scale[:, None]
    # Not clipped as in use, which would hide a result that is too dark from the gradient.
    result = lax.collapse(views, 1) - scale * noise.reshape(len(views), -1)
    result, truth = (
        lax.collapse(jax.vmap(_as_reference)(x.reshape(views.shape), example), 1, 3)
        for x in (result, inputs.noiseless)
    )
    return result, truth, noise_error


def restore_as_exposed(model: Model, example: Example) -> Array:
    """One example in its reference's own tones, so that a score is of the denoising alone."""
    levels = measure_levels(sample_rows(example.dark))
    return _as_reference(restorer.denoise(model, example.dark, levels, Runner()), example)


def _as_reference(views: Float[Array, "*B H W 3"], example: Example) -> Array:
    black, white = (jnp.tile(x, views.shape[-2]) for x in (example.black, example.white))
    black, white, rows = lax.optimization_barrier((black, white, lax.collapse(views, -2)))
    toned = encode_gamma((rows - black) / (white - black), example.gamma)
    # Beyond black and white it rolls off, or a lamp's errors would be all that counts.
    beyond = toned - toned.clip(0, 1)
    toned = toned.clip(0, 1) + beyond / (1 + jnp.abs(beyond))
    return lax.optimization_barrier(toned).reshape(views.shape)


def _inputs(example: Example, key: Array) -> _Inputs:
    """At times the patch is grey, has fewer views, or has them out of order."""
    grid = np.array(example.dark.shape[:2])
    keys = jax.random.split(key, 4)
    draws = jax.random.uniform(keys[0], (3,))
    is_fewer = (draws[0] < _FEWER_VIEWS_SHARE) & (grid.max() <= 3)
    used = jnp.where(is_fewer, jax.random.randint(keys[1], (2,), 1, grid + 1), grid)
    gains = jnp.outer(*(jnp.arange(n) < m for n, m in zip(grid, used, strict=True))).astype("f")
    rows, columns = (
        ((jax.random.uniform(key) + np.arange(min(n, _SIDE)) / _SIDE) % 1 * m).astype(int)
        for key, n, m in zip(jax.random.split(keys[2]), grid, used, strict=True)
    )

    is_misaligned = draws[1] < _MISALIGNED_SHARE
    dark = lax.cond(is_misaligned, lambda: example.dark[:, ::-1], lambda: example.dark)
    clean = example.clean[rows[:, None], jnp.where(is_misaligned, grid[1] - 1 - columns, columns)]
    noiseless = _noiseless(clean, dark[rows[:, None], columns], example)
    dark, noiseless = lax.cond(
        draws[2] < _GREY_SHARE,
        lambda: tuple(lf[..., 1:2].repeat(3, -1) for lf in (dark, noiseless)),
        lambda: (dark, noiseless),
    )

    def by_blocks(views: Array) -> Array:
        return block_means(views.mean((0, 1)))

    variance = by_blocks(jnp.square(dark[rows[:, None], columns] - noiseless))
    variance = jnp.maximum(variance, example.read_noise**2)
    levels = _misjudged_levels(example, jnp.sqrt(variance.mean()), gains, keys[3])
    analysis = analyse(dark, levels, Runner())
    offsets = jnp.asarray(view_offsets(*grid))[rows[:, None], columns]
    return _Inputs(
        analysis._replace(
            views=analysis.views[rows[:, None], columns], basis=analysis.basis.select(rows, columns)
        ),
        levels,
        restorer.noise_statistics(analysis, levels, Runner()),
        sheared(noiseless, offsets, analysis.shear, Runner()),
        levels.normalise(by_blocks(noiseless)),
        variance / levels.scale**2 + NO_NOISE,
    )


def _noiseless(clean: Array, dark: Array, example: Example) -> Array:
    linear = jnp.exp(example.gamma * jnp.log(clean + 1e-12))

    def fitted() -> Array:
        """A real camera renders its two exposures differently, in colour too."""
        x = linear.reshape(-1, 3) - linear.mean((0, 1, 2, 3))
        terms = jnp.concatenate([x[:, :1] ** 0, x, x**2, x * jnp.roll(x, 1, 1), x**3], 1)
        return (terms @ ridge_fit(terms, dark.reshape(-1, 3), 1e-6)).reshape(dark.shape)

    def simulated() -> Array:
        return example.black + (example.white - example.black) * linear

    return lax.cond(example.is_photographed, fitted, simulated).clip(0, 1)


def _misjudged_levels(example: Example, sigma: Array, gains: Array, key: Array) -> Levels:
    """As `measure_levels` might find them in the whole scene, of which a patch tells too little."""
    draws = jax.random.uniform(key, (4,))
    span = (example.white - example.black).mean()
    black = (example.black.mean() + 0.2 * span * draws[0] ** 3 - 1.5 * sigma * draws[1]).clip(0)
    # In a scene that is mostly black, the rest lies far above the usual level.
    usual = jnp.where(draws[2] < 0.06, 0.04 * 10 ** draws[3], 0.2 * 7 ** draws[3])
    return Levels(black, usual * span + sigma, gains)
