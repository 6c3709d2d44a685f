"""What the networks of this package are built from. Channels come last."""

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float

from lfjax.geometry.filters import local_mean, neighbours
from lfjax.nn import Conv
from lfjax.ops.colour import OPPONENTS
from lfjax.ops.dct import dct_matrix

# The networks that work in units of the noise take it to be at least this.
LEAST_VARIANCE = 1e-4

CELL = 4
# [48, 48], orthonormal: from a folded cell to its DCT, by frequency and then by opponent colour.
CELL_DCT = np.kron(np.kron(dct_matrix(CELL), dct_matrix(CELL)), OPPONENTS).T


def fold(x: Float[Array, "*B H W C"], factor: int) -> Array:
    """Like `pixel_unshuffle`, but with whole pixels kept together, which is quicker to copy."""
    *batch, height, width, channels = x.shape
    x = x.reshape(*batch, height // factor, factor, width // factor, factor * channels)
    return x.swapaxes(-3, -2).reshape(*batch, height // factor, width // factor, -1)


def unfold(x: Float[Array, "*B h w c"], factor: int) -> Array:
    *batch, height, width, _ = x.shape
    x = x.reshape(*batch, height, width, factor, -1)
    return x.swapaxes(-3, -2).reshape(*batch, height * factor, width * factor, -1)


def squash(x: Array) -> Array:
    """Linear over the noise's range, and a square root beyond, so edges don't swamp the rest."""
    return x * lax.rsqrt(1 + jnp.abs(x) / 2)


def soft_sigmoid(x: Array) -> Array:
    """From 0 to 1 like a sigmoid, but cheaper, and with a slope that lasts."""
    return 0.5 + 0.5 * x * lax.rsqrt(1 + x**2)


def blur_planes(planes: Float[Array, "*B H W"], radius: int) -> Array:
    return lax.optimization_barrier(local_mean(lax.optimization_barrier(planes), radius))


def blur(image: Float[Array, "B H W C"], radius: int) -> Array:
    if image.shape[-1] >= 16:  # With fewer channels, XLA vectorises planes better.
        for axis in (1, 2):
            image = jnp.asarray(sum(neighbours(lax.optimization_barrier(image), radius, axis)))
        return lax.optimization_barrier(image / (2 * radius + 1) ** 2)
    return jnp.moveaxis(blur_planes(jnp.moveaxis(image, -1, 1), radius), 1, -1)


def brightness(colour: Array) -> Array:
    return 4 * jnp.sqrt(colour.clip(0, 3) + 0.01) - 2


class Residual(nn.Module):
    @nn.compact
    def __call__(self, x: Array) -> Array:
        width = x.shape[-1]
        return x + Conv(width, gain=0.2)(Conv(width, relu=True)(x))


class Gate(nn.Module):
    """noisy * gate + unit * correction, both read from the features.

    `evidence` for signal is what the gate goes by before training: 0 opens it half way.
    """

    @nn.compact
    def __call__(self, features: Array, noisy: Array, unit: Array, evidence: ArrayLike) -> Array:
        gate, correction = (Conv(noisy.shape[-1], size=1, gain=0)(features) for _ in range(2))
        return noisy * soft_sigmoid(gate / 2 + evidence) + unit * correction / 4
