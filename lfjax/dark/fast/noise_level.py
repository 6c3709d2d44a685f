"""Measuring the sensor's noise: its variance as a function of the level.

Aliasing, occlusion and gloss also make aligned views differ, but they follow the scene's edges and
have other spectra. So a small network guesses the noise in each 8x8 block, and says how sure it is.
One curve is then fitted through all the guesses: log variance = a + b x + c x², x = log(level + ε).
"""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark.fast.layers import CELL, CELL_DCT, fold
from lfjax.nn import Conv
from lfjax.ops.colour import OPPONENTS
from lfjax.ops.fitting import ridge_fit

BLOCK = 8
NO_NOISE = 2e-6  # the variance that stands for none
_EPSILON = 0.06
_WIDTH, _HEADS = 64, 4
# [48, 12]: by colour, the mean of the coefficients whose two frequencies add up to 1, 2, 3 or more.
_IN_BAND = np.add.outer(*[np.arange(CELL)] * 2).clip(max=4).reshape(-1, 1) == np.arange(1, 5)
_BANDS = np.kron(_IN_BAND / _IN_BAND.sum(0), np.eye(3)).astype(np.float32)
_RIDGE = np.array([1e-6, 0.02, 0.2], np.float32)


class NoiseCurve(NamedTuple):
    a: Array
    b: Array
    c: Array
    # x is measured from the middle of those that were seen, and kept between the extremes.
    least: Array
    middle: Array
    greatest: Array

    def variance(self, level: Array) -> Array:
        x = _log_level(level).clip(self.least, self.greatest) - self.middle
        return jnp.exp(jnp.minimum(self.a + x * (self.b + x * self.c), 6)) + NO_NOISE


def _log_level(level: Array) -> Array:
    return jnp.log(jnp.maximum(level, 0) + _EPSILON)


def block_means(image: Float[Array, "H W C"], size: int = BLOCK) -> Float[Array, "h w C"]:
    height, width, channels = image.shape
    rows = lax.optimization_barrier(image.reshape(height // size, size, -1).mean(1))
    return rows.reshape(height // size, width // size, size, channels).mean(2)


def block_statistics(
    view: Float[Array, "H W 3"], terms: Float[Array, "H W 51"]
) -> Float[Array, "h w 90"]:
    """Each block's level, and powers: by band of one view, of the views' mean and of their
    difference; then of each term; then between aligned views, which ends `terms`.
    """
    mean = terms[..., :3] @ OPPONENTS
    spectra = [fold(image, CELL) @ CELL_DCT for image in (view, mean)]
    bands = [jnp.square(x) @ _BANDS for x in (*spectra, spectra[0] - spectra[1])]
    is_variance = np.arange(terms.shape[-1]) >= terms.shape[-1] - 3
    return jnp.concatenate(
        [
            block_means(mean),
            block_means(jnp.concatenate(bands, -1), BLOCK // CELL),
            block_means(jnp.where(is_variance, terms, terms**2)),
        ],
        -1,
    )


def summary(statistics: Float[Array, "h w 90"]) -> tuple[Array, Array, Array]:
    """Each block's level, one view's variance inside a cell, and that between aligned views."""
    shares = np.repeat(_IN_BAND.sum(0), 3) / (3 * _IN_BAND.sum())
    return statistics[..., :3], statistics[..., 3:15] @ shares, statistics[..., -3:].mean(-1)


class NoiseLevel(nn.Module):
    @nn.compact
    def __call__(
        self, statistics: Float[Array, "h w 90"], count: Array, limits: tuple[Array, Array]
    ) -> NoiseCurve:
        """`count` is the number of views, and `limits` where the sensor clips."""
        level, powers = jnp.split(statistics, [3], -1)
        # The finer half of the view's spectrum is mostly noise, and the unit of all else.
        fine = powers[..., 6:12].mean(-1, keepdims=True) + NO_NOISE
        x = _log_level(level)
        features = [
            jnp.log(powers / fine + 0.003).clip(max=8) / 2,
            x / 2,
            jnp.log(fine) / 3 + 2,
            *(1 / (1 + jnp.square(level - limit) / fine) for limit in limits),
            jnp.broadcast_to(jnp.stack([jnp.log(count) / 2 - 1, 1 / count]), (*x.shape[:2], 2)),
        ]
        hidden = Conv(_WIDTH, size=1, gain=0.7)(jnp.concatenate(features, -1))
        for _ in range(3):
            own = Conv(_WIDTH, size=1, relu=True)(hidden)
            # What kind of noise this is, if any, shows better in the whole picture than in a block.
            weights = _confidence(Conv(_HEADS, size=1, gain=0.1)(hidden), axis=(0, 1))
            overall = (weights.repeat(_WIDTH // _HEADS, -1) * own).mean((0, 1), keepdims=True)
            hidden += Conv(_WIDTH, size=1, gain=0.3)(own) + Conv(_WIDTH, size=1, gain=0.3)(overall)
        ratio, sureness = jnp.split(Conv(6, size=1, gain=0)(nn.relu(hidden)), 2, -1)
        return _fit(x.ravel(), (jnp.log(fine) + 2 * ratio).ravel(), _confidence(sureness).ravel())


def _confidence(logits: Array, axis: tuple[int, ...] | None = None) -> Array:
    """Weights with a mean of 1. They are bounded, so that no odd block decides a large picture."""
    weights = jnp.exp(3 * jnp.tanh(logits))
    return weights / weights.mean(axis)


def _fit(x: Array, log_variance: Array, weights: Array) -> NoiseCurve:
    middle, root = (weights * x).mean(), jnp.sqrt(weights)[:, None]
    terms = jnp.stack([jnp.ones_like(x), x - middle, jnp.square(x - middle)], 1)
    a, b, c = ridge_fit(root * terms, root * log_variance[:, None], _RIDGE)[:, 0]
    return NoiseCurve(a, b, c, x.min(), middle, x.max())
