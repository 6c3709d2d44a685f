"""A sensor's response and noise, and the paper's simulation of darkness.

Light fields are [S, T, H, W, 3] in [0, 1]. Sensor quantities are in 8-bit levels.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from lfjax.dark.noise import random

_PAPER_PHOTONS = 1000  # for a value of 1


class Sensor(NamedTuple):
    """What happens to each value alone: it becomes black + peak * value ** gamma, with noise."""

    peak: Float[Array, " 3"]
    gamma: Array
    black: Float[Array, " 3"]
    levels_per_photon: Array
    read_noise: Array

    def signal(self, clean: Float[Array, "... 3"]) -> Float[Array, "... 3"]:
        curve = jnp.exp(self.gamma * jnp.log(jnp.maximum(clean.ravel(), 1e-12)))
        return self.peak * jax.lax.optimization_barrier(curve).reshape(clean.shape)

    def measure(self, signal: Array, key: Array) -> Array:
        shot, read = jax.random.split(key)
        photons = random.poisson(shot, signal / self.levels_per_photon)
        return photons * self.levels_per_photon + self.read_noise * random.normal(
            read, signal.shape
        )

    def capture(self, lf: Float[Array, "... 3"], key: Array) -> Float[Array, "... 3"]:
        """With shot noise alone, stored in 8 bits."""
        photons = random.poisson(key, self.signal(lf) / self.levels_per_photon)
        return store(photons * self.levels_per_photon)

    def histogram(self, clean_histogram: Float[Array, " 256"], key: Array) -> Float[Array, " 256"]:
        """The green histogram that a whole scene would have, which a patch of it can't tell."""
        ranks = (np.arange(2048) + 0.5) / 2048
        clean = jnp.searchsorted(jnp.cumsum(clean_histogram), ranks, method="compare_all") / 255
        dark = self.measure(self.signal(clean[:, None])[:, 1], key) + self.black[1]
        return histogram(store(dark))


def histogram(values: Array) -> Float[Array, " 256"]:
    """The share of the values at each 8-bit level."""
    levels = jnp.round(values * 255).astype(jnp.int32).ravel()
    return jnp.bincount(levels, length=256) / levels.size


def store(levels: Array) -> Array:
    return jnp.round(levels).clip(0, 255) / 255


def paper_sensor(key: Array) -> Sensor:
    """Section 4.1: divide by 9 to 11, then apply a gamma of 1.5 to 2."""
    divisor, gamma = jax.random.uniform(key, (2,), minval=np.r_[9, 1.5], maxval=np.r_[11, 2])
    peak = jnp.full(3, 255 / divisor**gamma)
    return Sensor(peak, gamma, jnp.zeros(3), jnp.float32(255 / _PAPER_PHOTONS), jnp.float32(0))


def paper_noise(lf: Float[Array, "S T H W 3"], key: Array) -> tuple[Array, Sensor]:
    """The paper's simulation: darken, add Poisson noise, and store in 8 bits."""
    draw, shot = jax.random.split(key)
    sensor = paper_sensor(draw)
    return sensor.capture(lf, shot), sensor


def gaussian_noise(lf: Float[Array, "S T H W 3"], key: Array, sigma: Array) -> tuple[Array, Sensor]:
    """The benchmark of denoisers: no darkening, white noise of `sigma` levels, and 8 bits."""
    sensor = Sensor(jnp.full(3, 255.0), jnp.float32(1), jnp.zeros(3), jnp.float32(1e-3), sigma)
    return store(255 * lf + sigma * random.normal(key, lf.shape)), sensor
