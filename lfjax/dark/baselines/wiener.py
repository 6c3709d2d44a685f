"""Wiener gains on two spatial bands, from the local power. Nothing here is learned."""

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from lfjax.dark.fast.layers import blur_planes
from lfjax.ops.colour import OPPONENTS


def shrink(images: Float[Array, "B H W C"], variance: Float[Array, "B H W"]) -> Array:
    """Keep of each channel's spatial bands what stands above white noise of that variance."""

    def of_channel(planes: Float[Array, "B H W"]) -> Array:
        coarse, kept = blur_planes(planes, 1), jnp.zeros_like(planes)
        # The caution is higher where few independent samples fall in a window.
        for band, share, caution in ((planes - coarse, 8 / 9, 1.2), (coarse, 1 / 9, 2.2)):
            noise = caution * share * variance
            kept += band * (1 - noise / (blur_planes(band**2, 3) + 1e-12)).clip(0)
        return kept

    return jnp.moveaxis(lax.map(of_channel, jnp.moveaxis(images, -1, 0)), 0, -1)


def signal_in(rest: Float[Array, "B H W 3"]) -> Float[Array, "B H W 3"]:
    """Of what an estimate leaves of a noisy picture, the part that is not noise."""
    # What was missed is smoother than noise, so the finest detail measures the noise.
    rest = rest @ OPPONENTS.T
    planes = jnp.moveaxis(rest, -1, 1)
    variance = blur_planes(jnp.square(planes - blur_planes(planes, 1)).mean(1), 3) * 9 / 8
    return shrink(rest, variance) @ OPPONENTS
